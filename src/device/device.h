/* Devices: the one interface behind which the CPU and CUDA differ.
 *
 * Work is enqueued on streams, under the graph lock, and runs in order. Each seat has one stream on
 * each device. */
#pragma once

#include <jitweld.h>

#include "base/bytes.h"
#include "base/lock.h"
#include "device/memory.h"
#include "kernels/contract.h"
#include "kernels/routine.h"

/* The CPU is device 0, and GPU n is device n + 1. */
enum { CPU_DEVICE = 0, MAX_DEVICES = 17 };

typedef struct {
    kernel_form form;
    void *kernel;       /* from `load`; NULL to interpret the script */
    const tape *script; /* it outlives the launch */
    u64 *words;         /* room for MAX_WORDS; the device fills in WORD_ACROSS */
    u32 word_count;
    u64 after; /* in a replay: the launches that it must follow, as bits */
} launch;

enum { MAX_REPLAYED = 64 };

/* A product too large for a fused kernel. The words are those of SKELETON_PRODUCT. */
typedef struct {
    jw_dtype dtype;
    void *result;
    const u64 *words;
    u32 word_count;
} library_product;

/* What a stream must load before it can do work that has no program. */
enum { LIBRARY_BLAS = 1, LIBRARY_ROUTINES = 2 };
typedef unsigned library_set;

typedef struct {
    /* Under the lock. None of these waits for a kernel, but `release` may. */
    jw_status (*open_stream)(stream *self);
    void *(*allocate)(struct device *self, size_t bytes); /* NULL if it is full; raises no error */
    void (*release)(stream *after, void *memory);
    jw_status (*follow)(stream *self, stream *other); /* all that `other` has been given so far */
    jw_status (*launch)(stream *self, const launch *work);
    jw_status (*multiply)(stream *self, const library_product *work);
    jw_status (*measure_scratch)(stream *self, routine *sort_or_scan);
    jw_status (*run_routine)(stream *self, const routine *one_pass);
    jw_status (*copy)(stream *self, void *to, const void *from, size_t bytes);
    bool (*is_idle)(stream *self);

    /* Optional: launches compiled kernels all at once. The first call makes *recording; later ones
     * pass the same kernels and domains, with other addresses and scalars. */
    jw_status (*replay)(stream *self, void **recording, const launch *work, u32 count);
    void (*forget)(void *recording);

    /* Without the lock. These may wait. */
    jw_status (*load)(struct device *self, byte_view binary, const char *name, void **kernel);
    jw_status (*prepare)(stream *self, library_set libraries);
    jw_status (*upload)(stream *self, void *to, const void *from, size_t bytes);
    jw_status (*download)(stream *self, void *to, const void *from, size_t bytes);
    jw_status (*wait)(stream *self);

    /* For a device that other code has streams on too; else null. Only the last one waits. */
    void *(*native_stream)(stream *self);
    jw_status (*check_address)(struct device *self, const void *address);
    jw_status (*lead)(stream *self, void *native_follower);
    jw_status (*wait_for_everyone)(struct device *self);
} backend;

struct stream {
    struct device *device;
    int seat;
    library_set libraries;       /* those that `prepare` has loaded */
    volatile index_fault *fault; /* both the host and kernels reach it at this address */
    void *state;                 /* the backend's */
};

struct device {
    const backend *backend;
    int number;
    char name[96];
    char target[24]; /* what its kernels are compiled for: "sm_90", "x86-64-v3" */
    pool pool;
    stream streams[SEATS];
    void *state; /* the backend's */
};

int gpu_count(void);

typedef enum { INTERPRET_32, INTERPRET_64, INTERPRET_MAPS, GPU_INTERPRETERS } interpreter_kind;

/* Gives a GPU its interpreter's code, which the caller frees. */
typedef jw_status interpreter_finder(const char *target, interpreter_kind kind, byte_buffer *cubin);

/* Opens the device on first use, for which it drops the lock. */
jw_status open_device(int number, interpreter_finder *find, struct device **opened);
struct device *opened_device(int number); /* NULL if it is not open */

/* The "device" setting, else the first GPU, else the CPU. */
int default_device(void);

/* This thread's stream. */
jw_status stream_on(struct device *self, stream **found);

/* Waits for the stream, for which it drops the lock, and reports a bad index. */
jw_status stream_wait(stream *self);

/* The CPU has no engine of its own: a thread runs what it enqueued, once it has dropped the lock.
 */
void run_enqueued_cpu_work(void);

/* Whether this process was forked from one that had opened a device. */
bool is_forked_child(void);
