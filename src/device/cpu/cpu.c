#include "device/cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cores.h"
#include "base/error.h"
#include "base/settings.h"
#include "device/cpu/convolution.h"
#include "device/cpu/fourier.h"
#include "device/cpu/isa.h"
#include "device/cpu/lapack.h"
#include "device/cpu/loader.h"
#include "device/cpu/routines.h"
#include "device/cpu/solver.h"
#include "device/cpu/streams.h"
#include "device/cpu/team.h"
#include "device/cpu/tile.h"
#include "device/grid.h"
#include "device/toolchain.h"
#include "device/types.h"

static const instruction_set *isa;
static int cores;

/* ---- What jobs do ---- */

static void run_block(const void *context, u64 block)
{
    const job *self = context;
    self->kernel.code(
        self->words,
        &(cpu_context){.block = block, .math = isa->math, .script = self->kernel.script});
}

static tile_space *own_space(const queue *owner)
{
    return members_tile_space ? members_tile_space : owner->space;
}

static void run_tile(const void *context, u64 block)
{
    const job *self = context;
    tile_space *space = own_space(self->owner);
    const tile *product = &space->product;
    multiply_tile(space, self->kernel.factors, self->words, block);
    if (self->kernel.result)
        store_tile(self->kernel.result, product, self->kernel.dtype, self->words, block);
    for (u32 thread = 0; self->kernel.code && thread < CPU_TILE_COLUMNS / CPU_WIDTH; thread++)
        self->kernel.code(self->words,
                          &(cpu_context){block, thread, product, isa->math, self->kernel.script});
}

static void run_kernel(const job *self)
{
    run_blocks(self->kernel.factors[0] ? run_tile : run_block, self, self->kernel.blocks,
               self->threads);
}

static void run_tour(const void *context, u64 number)
{
    const job *self = context;
    const attention *work = &self->tours;
    isa->attend[work->type == HEADS_OF_F64](own_space(self->owner), work, number);
}

static void run_tours(const job *self)
{
    run_blocks(run_tour, self, tours_in(&self->tours, CPU_TILE_ROWS), self->threads);
}

typedef struct {
    window_product product;
    const queue *owner;
} window_tiles;

static void run_window_tile(const void *context, u64 block)
{
    const window_tiles *self = context;
    convolve_tile(own_space(self->owner), &self->product, block);
}

static void run_convolution(const job *self)
{
    window_tiles tiles = {cpu_window_product(&self->windows), self->owner};
    run_blocks(run_window_tile, &tiles, blocks_in(&tiles.product), self->threads);
    if (is_split(&tiles.product))
        add_partial_sums(&tiles.product);
}

static void run_transform(const job *self)
{
    cpu_fourier(self->transform.plan, &self->transform.work, self->threads);
}

static void run_solver(const job *self) { cpu_solve_batch(&self->solver, self->threads); }

static void run_pass(const job *self) { cpu_routine(&self->pass, self->threads); }
static void run_copy(const job *self) { memcpy(self->copy.to, self->copy.from, self->copy.bytes); }

/* ---- Enqueueing them ---- */

/* Waking a thread takes about as long as this many elements do. */
static int threads_for(u64 elements)
{
    const u64 elements_a_thread = 32768;
    u64 allowed = (u64)(settings.threads ? settings.threads : cores);
    u64 useful = 1 + elements / elements_a_thread;
    return (int)(useful < allowed ? useful : allowed);
}

static void size_up(job *work, u64 elements)
{
    work->may_take_long = elements >= 1 << 20;
    work->threads = threads_for(elements);
}

static bool repeats(const tape *script)
{
    for (int i = 0; i < script->length; i++)
        if (script->code[i].op == OP_repeat)
            return true;
    return false;
}

static u64 elements_in(const u64 *word, bool product)
{
    u64 depth = product ? ((const product_words *)(word + HEADER_WORDS))->depth : 0;
    return word[WORD_ROWS] * word[WORD_COLUMNS] * (1 + depth / 32);
}

/* A job cannot fail, so what it will need is allocated when it is enqueued. */
static job *equipped_job(queue *jobs, skeleton kind)
{
    if ((!jobs->stack && !(jobs->stack = spare_stack_new(KERNEL_STACK_BYTES))) ||
        (kind == SKELETON_PRODUCT && !jobs->space && !(jobs->space = tile_space_new())))
        return NULL;
    job *work = queue_job(jobs);
    if (work)
        work->stack = jobs->stack;
    return work;
}

/* Bands are as broad as they can be while each thread gets the same number. */
static u64 strips_in_a_band(const u64 *word)
{
    const u64 fewest = 4;
    u64 threads = (u64)threads_for(elements_in(word, false)), columns = word[WORD_COLUMNS];
    u64 strips = pieces(columns, CPU_WIDTH * threads * pieces(columns, CPU_BAND_COLUMNS * threads));
    return strips > fewest ? strips : fewest;
}

/* How many columns a block takes, if it walks down them. */
static u64 breadth_of_block(const launch *what)
{
    if (!what->kernel)
        return CPU_WIDTH;
    u64 strips = is_streaming(what->form) ? strips_in_a_band(what->words) : 1;
    return strips * (u64)cpu_width(what->form);
}

static job *kernel_job(stream *self, skeleton kind, u64 breadth, const u64 *words, u32 word_count)
{
    block_shape block = {1, 1, breadth, CPU_MAP_SPAN, CPU_TILE_ROWS};
    job *work = equipped_job(self->state, kind);
    if (work) {
        memcpy(work->words, words, word_count * sizeof *words);
        memset(&work->kernel, 0, sizeof work->kernel);
        work->kernel.blocks = count_blocks(kind, block, work->words);
        size_up(work, elements_in(words, kind == SKELETON_PRODUCT));
    }
    return work;
}

static jw_status cpu_launch(stream *self, const launch *what)
{
    job *work = kernel_job(self, what->form.skeleton, breadth_of_block(what), what->words,
                           what->word_count);
    if (!work)
        return fail_no_memory();
    work->kernel.code = isa->interpreters[what->form.wide];
    if (what->kernel)
        memcpy(&work->kernel.code, &what->kernel, sizeof what->kernel);
    work->kernel.script = what->script;
    work->may_take_long |= can_be_interrupted() && repeats(what->script);
    for (int side = 0; side < 2 && what->form.skeleton == SKELETON_PRODUCT; side++)
        work->kernel.factors[side] = dtype_of_factor(what->script->code[0], side);
    return push_work(self, work, run_kernel);
}

static jw_status cpu_multiply(stream *self, const library_product *what)
{
    job *work = kernel_job(self, SKELETON_PRODUCT, CPU_WIDTH, what->words, what->word_count);
    if (!work)
        return fail_no_memory();
    work->kernel.result = what->result;
    work->kernel.dtype = what->result_dtype;
    work->kernel.factors[0] = work->kernel.factors[1] = what->dtype;
    return push_work(self, work, run_kernel);
}

static jw_status cpu_measure_scratch(stream *self, routine *what)
{
    (void)self;
    what->scratch_bytes = cpu_routine_scratch(what);
    return JW_OK;
}

static jw_status cpu_run_routine(stream *self, const routine *what)
{
    job *work = queue_job(self->state);
    if (!work)
        return fail_no_memory();
    work->pass = *what;
    size_up(work, what->outer * what->count * what->inner);
    return push_work(self, work, run_pass);
}

/* A CPU's stream starts with all the others. */
static jw_status cpu_prepare(stream *self, library_set solver)
{
    queue *jobs = self->state;
    (void)solver;
    TRY(find_lapack(&(const char *){0}));
    jobs->deep_stack = spare_stack_new(LAPACK_STACK_BYTES);
    return jobs->deep_stack ? JW_OK : fail_no_memory();
}

static jw_status cpu_measure_solver(stream *self, const solver_task *what, size_t *bytes)
{
    (void)self;
    return what->shape.is_small ? JW_OK : lapack_measure(what, bytes);
}

/* For large matrices our threads only copy the input; LAPACK has its own. */
static jw_status cpu_solve(stream *self, const solver_task *what)
{
    const solver_shape *shape = &what->shape;
    queue *jobs = self->state;
    job *work = queue_job(jobs);
    if (!work)
        return fail_no_memory();
    u64 elements = shape->count * (u64)shape->rows * (u64)shape->columns;
    work->solver = *what;
    work->stack = shape->is_small ? NULL : jobs->deep_stack;
    size_up(work, elements * (shape->is_small ? (u64)shape->rows : 1));
    return push_work(self, work, run_solver);
}

static jw_status cpu_attend(stream *self, const attention *what)
{
    job *work = equipped_job(self->state, SKELETON_PRODUCT);
    if (!work)
        return fail_no_memory();
    u64 queries = (u64)what->batch * (u64)what->heads[QUERY_SIDE] * (u64)what->lines[QUERY_SIDE];
    work->tours = *what;
    size_up(work, queries * (u64)what->lines[KEY_SIDE] * 8);
    return push_work(self, work, run_tours);
}

static jw_status cpu_measure_convolution(stream *self, const convolution *what, size_t *bytes)
{
    window_product product = cpu_window_product(what);
    (void)self;
    *bytes = partial_sum_bytes(&product);
    return JW_OK;
}

static jw_status cpu_convolve(stream *self, const convolution *what)
{
    job *work = equipped_job(self->state, SKELETON_PRODUCT);
    if (!work)
        return fail_no_memory();
    work->windows = *what;
    size_up(work, (u64)(multiplications_in(&what->shape) / 32));
    return push_work(self, work, run_convolution);
}

static size_t cpu_measure_transform(const void *plan, const fourier *what)
{
    return cpu_fourier_scratch(plan, threads_for((u64)points_in(&what->shape)));
}

static jw_status cpu_transform(stream *self, const void *plan, const fourier *what)
{
    job *work = equipped_job(self->state, SKELETON_MAP);
    if (!work)
        return fail_no_memory();
    work->transform.work = *what;
    work->transform.plan = plan;
    size_up(work, (u64)points_in(&what->shape));
    return push_work(self, work, run_transform);
}

static jw_status cpu_copy(stream *self, void *to, const void *from, size_t bytes)
{
    job *work = queue_job(self->state);
    if (!work)
        return fail_no_memory();
    work->copy.to = to;
    work->copy.from = from;
    work->copy.bytes = bytes;
    return push_work(self, work, run_copy);
}

/* ---- Memory ---- */

/* OpenBLAS 0.3.21 reads the element after the end of a complex matrix's row. That lies past the
 * matrix, by less than its shorter side. A build for AddressSanitizer wants no such slack. */
#ifndef LAPACK_SLACK
#define LAPACK_SLACK 4 /* times the root of a block's bytes, rounded up */
#endif

static void *cpu_allocate(struct device *self, jw_pool kind, size_t bytes)
{
    const size_t huge_page = (size_t)2 << 20;
    void *memory;
    (void)self, (void)kind;
    size_t slack = (size_t)LAPACK_SLACK << (65 - __builtin_clzl(bytes | 1)) / 2;
    size_t alignment = bytes >= 2 * huge_page ? huge_page : 64;
    if (posix_memalign(&memory, alignment, bytes + slack) != 0)
        return NULL;
    if (bytes >= 2 * huge_page)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void free_after(stream *after, void (*free_it)(void *), void *memory)
{
    error_mute();
    if (cpu_is_idle(after) || cpu_call_on_host(after, free_it, memory) != JW_OK) {
        cpu_wait(after);
        free_it(memory);
    }
    error_unmute();
}

static void cpu_release(stream *after, jw_pool kind, void *memory)
{
    (void)kind;
    free_after(after, free, memory);
}

static void cpu_drop_plan(stream *self, void *plan)
{
    free_after(self, cpu_free_fourier_plan, plan);
}

static jw_status cpu_transfer(stream *self, void *to, const void *from, size_t bytes)
{
    cpu_wait(self);
    memcpy(to, from, bytes);
    return JW_OK;
}

static const fourier_engine cpu_fourier_engine = {cpu_fourier_plan, cpu_drop_plan,
                                                  cpu_measure_transform, cpu_transform};

static const backend cpu_backend = {
    .open_stream = cpu_open_stream,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .follow = cpu_follow,
    .launch = cpu_launch,
    .multiply = cpu_multiply,
    .measure_scratch = cpu_measure_scratch,
    .run_routine = cpu_run_routine,
    .measure_solver = cpu_measure_solver,
    .solve = cpu_solve,
    .attend = cpu_attend,
    .measure_convolution = cpu_measure_convolution,
    .convolve = cpu_convolve,
    .fourier = &cpu_fourier_engine,
    .copy = cpu_copy,
    .call_on_host = cpu_call_on_host,
    .is_idle = cpu_is_idle,
    .signal = cpu_signal,
    .await_signal = cpu_await_signal,
    .place_mark = cpu_place_mark,
    .follow_mark = cpu_follow_mark,
    .time_between = cpu_time_between,
    .load = cpu_load,
    .unload = cpu_unload,
    .prepare = cpu_prepare,
    .upload = cpu_transfer,
    .download = cpu_transfer,
    .wait = cpu_wait,
    .wait_until = cpu_wait_until,
    .query_mark = cpu_query_mark,
    .await_mark = cpu_await_mark,
};

jw_status cpu_open(struct device *self)
{
    isa = best_instruction_set();
    cores = count_given_cores();
    self->backend = &cpu_backend;
    (void)snprintf(self->name, sizeof self->name, "cpu");
    (void)snprintf(self->target, sizeof self->target, "%s", isa->target);
    return toolchain_for(self->target) ? JW_OK : fail_no_memory();
}
