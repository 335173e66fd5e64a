#include "faults.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>

#include "scratch.h"

bool lacks_unnamed_files;

static struct {
    fault_kind kind;
    int calls_left;
    const char *failed;
} fault;

void arm_fault(fault_kind kind, int nth)
{
    fault.kind = kind;
    fault.calls_left = nth;
    fault.failed = NULL;
}

const char *disarm_fault(void)
{
    fault.calls_left = 0;
    return fault.failed;
}

static bool is_due(fault_kind kind, const char *function)
{
    if (kind != fault.kind || fault.calls_left == 0 || --fault.calls_left > 0)
        return false;
    fault.failed = function;
    errno = kind == ALLOCATION ? ENOMEM : ENOSPC;
    return true;
}

#define FALLIBLE(kind, result, failure, name, parameters, arguments)              \
    result __real_##name parameters;                                              \
    result __wrap_##name parameters;                                              \
    result __wrap_##name parameters                                               \
    {                                                                             \
        return is_due(kind, #name) ? (result)(failure) : __real_##name arguments; \
    }
#define ALLOCATES(...) FALLIBLE(ALLOCATION, void *, NULL, __VA_ARGS__)
#define OPERATES(result, ...) FALLIBLE(FILE_OPERATION, result, -1, __VA_ARGS__)

/* clang-format off */
ALLOCATES(malloc, (size_t size), (size))
ALLOCATES(calloc, (size_t count, size_t size), (count, size))
ALLOCATES(realloc, (void *old, size_t size), (old, size))
ALLOCATES(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
ALLOCATES(strdup, (const char *text), (text))
ALLOCATES(fdopen, (int file, const char *mode), (file, mode))
ALLOCATES(newlocale, (int mask, const char *name, locale_t base), (mask, name, base))
FALLIBLE(ALLOCATION, iconv_t, -1, iconv_open, (const char *to, const char *from), (to, from))

OPERATES(ssize_t, write, (int file, const void *data, size_t size), (file, data, size))
OPERATES(int, fflush, (FILE *file), (file))
OPERATES(int, fseeko, (FILE *file, off_t offset, int whence), (file, offset, whence))
OPERATES(int, ftruncate, (int file, off_t size), (file, size))
OPERATES(int, fchmod, (int file, mode_t mode), (file, mode))
OPERATES(int, mkdir, (const char *path, mode_t mode), (path, mode))
OPERATES(int, renameat, (int a, const char *from, int b, const char *to), (a, from, b, to))
OPERATES(int, linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags))
OPERATES(int, getentropy, (void *out, size_t size), (out, size))
OPERATES(ssize_t, getrandom, (void *out, size_t size, unsigned flags), (out, size, flags))
FALLIBLE(FILE_OPERATION, size_t, 0, fwrite_unlocked, (const void *data, size_t size, size_t count, FILE *file), (data, size, count, file))
/* clang-format on */

int __real_openat(int folder, const char *path, int flags, ...);
int __wrap_openat(int folder, const char *path, int flags, mode_t mode);
int __wrap_openat(int folder, const char *path, int flags, mode_t mode)
{
    if (lacks_unnamed_files && (flags & O_TMPFILE) == O_TMPFILE) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return is_due(FILE_OPERATION, "openat") ? -1 : __real_openat(folder, path, flags, mode);
}

/* Only a power cut would show that nothing is flushed, and a sweep saves thousands of times. */
int __wrap_fsync(int file);
int __wrap_fsync(int file)
{
    (void)file;
    return is_due(FILE_OPERATION, "fsync") ? -1 : 0;
}

/* A close that fails still gives up the descriptor. */
int __real_close(int file);
int __wrap_close(int file);
int __wrap_close(int file)
{
    int result = __real_close(file);
    return is_due(FILE_OPERATION, "close") ? -1 : result;
}

holdings take_stock(void)
{
    int descriptors = count_files("/proc/self/fd");
    struct mallinfo2 heap = mallinfo2();
    return (holdings){heap.uordblks + heap.hblkhd, descriptors};
}

void assert_no_leak_since(holdings before)
{
    holdings now = take_stock();
    assert_int_equal(now.descriptors, before.descriptors);
    assert_in_range(now.heap_bytes, 0, before.heap_bytes);
}
