#include "device/cpu/routines.h"

#include <string.h>

#include "device/cpu/team.h"
#include "device/grid.h"
#include "kernels/workers.h"

/* ---- A radix sort, least significant digit first. Each thread counts and moves one part. ---- */

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, MOST_PARTS = 64 };

typedef struct {
    const u64 *from;
    u64 *to;
    u64 count, part_length;
    u32 shift, mask;
    u32 (*places)[DIGITS]; /* by part: first how many have each digit, then where the next goes */
} radix_pass;

static u64 end_of_part(const radix_pass *pass, u64 part)
{
    u64 end = (part + 1) * pass->part_length;
    return end < pass->count ? end : pass->count;
}

static void count_digits(const void *context, u64 part)
{
    const radix_pass pass = *(const radix_pass *)context;
    memset(pass.places[part], 0, sizeof *pass.places);
    for (u64 i = part * pass.part_length, end = end_of_part(&pass, part); i < end; i++)
        pass.places[part][pass.from[i] >> pass.shift & pass.mask]++;
}

static void move_by_digit(const void *context, u64 part)
{
    const radix_pass pass = *(const radix_pass *)context;
    for (u64 i = part * pass.part_length, end = end_of_part(&pass, part); i < end; i++)
        pass.to[pass.places[part][pass.from[i] >> pass.shift & pass.mask]++] = pass.from[i];
}

static void turn_counts_into_places(const radix_pass *pass, u64 parts)
{
    for (u32 digit = 0, next = 0; digit < DIGITS; digit++)
        for (u64 part = 0; part < parts; part++) {
            u32 count = pass->places[part][digit];
            pass->places[part][digit] = next;
            next += count;
        }
}

static void sort_records(const routine *work, int threads)
{
    u64 parts = threads < MOST_PARTS ? (u64)threads : MOST_PARTS;
    radix_pass pass = {work->input, .count = work->count, .part_length = pieces(work->count, parts),
                       .places = (void *)((u64 *)work->scratch + work->count)};
    for (u32 done = 0; done < work->bits; done += DIGIT_BITS, pass.from = pass.to) {
        u32 left = work->bits - done;
        pass.to = pieces(left, DIGIT_BITS) % 2 ? work->output : work->scratch;
        pass.shift = 32 + done;
        pass.mask = left < DIGIT_BITS ? (1U << left) - 1 : DIGITS - 1;
        run_blocks(count_digits, &pass, parts, threads);
        turn_counts_into_places(&pass, parts);
        run_blocks(move_by_digit, &pass, parts, threads);
    }
}

/* ---- The others are their workers. ---- */

#define WORKER(T, unused)                                    \
    static void work_on_##T(const void *context, u64 worker) \
    {                                                        \
        const routine *work = context;                       \
        run_worker(*work, worker, work->kind, TYPE_##T);     \
    }
TYPES_ANY(WORKER, )

u64 cpu_routine_scratch(const routine *work)
{
    return work->kind == ROUTINE_SORT ? work->count * sizeof(u64) + sizeof(u32[MOST_PARTS][DIGITS])
                                      : 0;
}

void cpu_routine(const routine *work, int threads)
{
#define BY_TYPE(T, unused) [TYPE_##T] = work_on_##T,
    static block_task *const workers[TYPE_COUNT] = {TYPES_ANY(BY_TYPE, )};
    if (work->kind == ROUTINE_SORT)
        sort_records(work, threads);
    else
        run_blocks(workers[work->type], work, workers_for(work), threads);
}
