#include "scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { OPEN_FOLDERS = 16 };

static char scratch_path[PATH_MAX];

int scratch_enter(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(scratch_path, sizeof scratch_path, "%s/jitweld-test-XXXXXX", parent ? parent : "/tmp");
    umask(S_IWGRP | S_IWOTH); /* the cache refuses folders that a laxer mask would make */
    return mkdtemp(scratch_path) ? chdir(scratch_path) : -1;
}

static int make_writable(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)place;
    return kind == FTW_D ? chmod(path, S_IRWXU) : 0;
}

static int remove_path(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int scratch_leave(void **state)
{
    (void)state;
    return chdir("/") || nftw(scratch_path, make_writable, OPEN_FOLDERS, FTW_PHYS) ||
           nftw(scratch_path, remove_path, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH);
}

void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_gzip_file(const char *path, const void *data, size_t size)
{
    gzFile file = gzopen(path, "wb1");
    assert_non_null(file);
    assert_int_equal(gzfwrite(data, 1, size, file), size);
    assert_int_equal(gzclose(file), Z_OK);
}

char *read_text(const char *path)
{
    size_t size = file_size(path);
    char *text = calloc(size + 1, 1);
    FILE *file = fopen(path, "rb");
    assert_true(text && file);
    assert_int_equal(fread(text, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return text;
}

size_t file_size(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

bool file_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

int count_files(const char *folder)
{
    int count = -2; /* . and .. */
    DIR *listing = opendir(folder);
    while (listing && readdir(listing))
        count++;
    assert_true(listing && closedir(listing) == 0);
    return count;
}

void cut_file(const char *path, size_t size) { assert_int_equal(truncate(path, (off_t)size), 0); }

void flip_byte(const char *path, size_t position)
{
    int file = open(path, O_RDWR);
    uint8_t byte = 0;
    assert_int_equal(pread(file, &byte, 1, (off_t)position), 1);
    byte ^= 0xFF;
    assert_int_equal(pwrite(file, &byte, 1, (off_t)position), 1);
    assert_int_equal(close(file), 0);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is missing from \"%s\"", part, text);
}

void assert_holds(const char *path, const char *text)
{
    char *found = read_text(path);
    assert_string_equal(found, text);
    free(found);
}
