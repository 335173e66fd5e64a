/* Devices: the one interface behind which the CPU and CUDA differ.
 *
 * Work is enqueued on streams, and runs in order. */
#pragma once

#include <jitweld.h>
#include <stdatomic.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/lock.h"
#include "device/lease.h"
#include "device/mark.h"
#include "device/memory.h"
#include "device/sharing.h"
#include "kernels/contract.h"
#include "kernels/routine.h"

struct solver_task; /* see device/solvers/task.h */
struct attention;   /* see kernels/attention.h */
struct convolution; /* see device/convolution.h */

/* The CPU is device 0, and GPU n is device n + 1. */
enum { CPU_DEVICE = 0, MAX_DEVICES = 17 };

typedef struct {
    kernel_form form;
    void *kernel;       /* from `load`; NULL to interpret the script */
    const tape *script; /* it outlives the launch */
    u64 *words;         /* room for MAX_WORDS; the device fills in WORD_ACROSS */
    u32 word_count;
    bool backwards; /* a hint to take the domain from its end, which changes no result */
    u64 after;      /* in a replay: the launches that it must follow, as bits */
    u64 addresses;  /* in a replay: a hash of those that it uses */

    /* In a replay, a call in the place of a kernel. */
    jw_status (*enqueue)(stream *on, const void *call);
    const void *call;
} launch;

enum { MAX_REPLAYED = 64 };

static inline u64 mix_address(u64 hash, u64 address)
{
    return XXH3_64bits_withSeed(&address, sizeof address, hash);
}

/* A product of this many multiplications or more needs cuBLAS on a GPU. */
#define LARGE_PRODUCT 0x1p29

/* A product too large for a fused kernel. The words are those of SKELETON_PRODUCT. */
typedef struct {
    jw_dtype dtype, result_dtype; /* they differ if halves give f32 */
    bool allows_tf32;
    void *result;
    const u64 *words;
    u32 word_count;
    void *tables; /* room for three addresses a matrix, if the batch has several digits */
} library_product;

static inline const product_words *product_in(const library_product *work)
{
    return (const product_words *)(work->words + HEADER_WORDS);
}

static inline u64 matrices_in(const library_product *work)
{
    return work->words[WORD_ROWS] / work->words[WORD_SPAN];
}

/* Between two timed marks: all the time, or what the device spent on work that was on the clock. */
typedef enum { TIME_PASSED, TIME_WORKED } time_kind;

typedef struct {
    bool needs_pinned_memory; /* to copy without waiting */
    bool streams_compete;     /* so the time that one spends waiting for another looks like work */

    /* With the commons, but the launching of kernels and calls, and their replay, needs only the
     * stream's `launching`. None of these waits for a kernel, but `release` may. */
    jw_status (*open_stream)(stream *self);
    void *(*allocate)(struct device *self, jw_pool kind, size_t bytes); /* or NULL, and no error */
    void (*release)(stream *after, jw_pool kind, void *memory);
    jw_status (*follow)(stream *self, stream *other); /* all that `other` has been given so far */
    jw_status (*launch)(stream *self, const launch *work);
    jw_status (*multiply)(stream *self, const library_product *work);
    jw_status (*measure_scratch)(stream *self, routine *work);
    jw_status (*run_routine)(stream *self, const routine *one_pass);
    jw_status (*measure_solver)(stream *self, const struct solver_task *task, size_t *bytes);
    jw_status (*solve)(stream *self, const struct solver_task *task);
    jw_status (*attend)(stream *self, const struct attention *work);
    jw_status (*convolve)(stream *self, const struct convolution *work);
    jw_status (*copy)(stream *self, void *to, const void *from, size_t bytes);
    jw_status (*call_on_host)(stream *self, void (*call)(void *), void *context);
    bool (*is_idle)(stream *self);

    /* The first use of a shape may wait for a library to load its kernels. */
    jw_status (*measure_convolution)(stream *self, const struct convolution *work,
                                     size_t *workspace_bytes);

    const struct fourier_engine *fourier; /* see device/fourier.h */

    /* Optional: begins to load in the background what `prepare` will be asked for. */
    void (*anticipate)(library_set libraries);

    /* Order between processes, by a count in pinned memory that they share. Await only a signal
     * that is enqueued already: then no order of the hardware's queues can deadlock. */
    jw_status (*signal)(stream *self, atomic_uint *count, u32 value);
    jw_status (*await_signal)(stream *self, atomic_uint *count, u32 value);

    jw_status (*place_mark)(mark *self);
    jw_status (*follow_mark)(stream *self, const mark *leader);
    jw_status (*time_between)(const mark *from, const mark *to, time_kind kind, double *seconds);

    /* Optional: launches kernels and calls all at once, and sets *has_launched, or else launches
     * none. The first use makes *recording; later ones pass the same work, with other addresses and
     * scalars, and perhaps in another tier.
     */
    jw_status (*replay)(stream *self, void **recording, const launch *work, u32 count,
                        bool *has_launched);
    void (*forget)(void *recording);

    /* Without the lock. These may wait. */
    jw_status (*load)(struct device *self, byte_view binary, const char *name, void **kernel);
    void (*unload)(struct device *self, void *kernel); /* which no work or recording still names */
    jw_status (*prepare)(stream *self,
                         library_set one); /* until it has succeeded for that stream */
    jw_status (*upload)(stream *self, void *to, const void *from, size_t bytes);
    jw_status (*download)(stream *self, void *to, const void *from, size_t bytes);
    jw_status (*wait)(stream *self);
    bool (*wait_until)(stream *self, int64_t deadline); /* whether its work has ended by then */
    jw_status (*query_mark)(const mark *self, bool *reached); /* it leaves *reached on failure */
    jw_status (*await_mark)(const mark *self);

    /* For a device that other code has streams on too; else null. */
    void *(*native_stream)(stream *self);
    jw_status (*check_address)(struct device *self, const void *address);
    jw_status (*lead)(stream *self, void *native_follower);
    jw_status (*follow_everyone)(stream *self); /* without the lock: an old driver waits instead */
    void *(*current_context)(void);             /* the thread's, which any call above may change */
    void (*restore_context)(void *context);
    const sharing *sharing;
} backend;

/* Counts wrap round. */
static inline bool has_reached(u32 count, u32 value) { return (i32)(count - value) >= 0; }

struct device {
    const backend *backend;
    int number;
    char name[96];
    char target[24]; /* what its kernels are compiled for: "sm_90", "x86-64-v3" */
    char uuid[16];   /* of a GPU, which each process may number differently */
    pool pools[2];   /* by jw_pool */
    stream streams[STREAMS];
    lease *strangers;    /* its stream stands for those of other code; see device/foreign.h */
    stream *last_timed;  /* see device/stopwatch.h */
    index_fault *faults; /* not yet handed out */
    int faults_left;
    void *state; /* the backend's */
};

int gpu_count(void);

typedef enum { INTERPRET_32, INTERPRET_64, INTERPRET_MAPS, GPU_INTERPRETERS } interpreter_kind;

/* Gives a GPU its interpreter's code, which the caller frees. */
typedef jw_status interpreter_finder(const char *target, interpreter_kind kind, byte_buffer *cubin);

/* Opens the device on first use, for which it drops the lock. */
jw_status open_device(int number, interpreter_finder *find, struct device **opened);
struct device *opened_device(int number); /* NULL if it is not open */

/* A thread runs what it enqueued on a CPU stream, once it has dropped the lock. Only an unattended
 * stream has an engine of its own. */
void run_enqueued_cpu_work(void);
