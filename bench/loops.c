/* Workloads where the library's own overhead counts: tiny kernels, and kernels never seen before.
 */
#include <math.h>

#include "workload.h"

/* ---- seed_loop: two 10 x 10 variables, and a scalar that changes at each pass -------------- */

static void seed_loop_prepare(trial *run)
{
    add_input(run, 0, jw_dims(10, 10));
    add_input(run, 1, jw_dims(10, 10));
}

/* Near 1, and as often below as above, so that b neither vanishes nor overflows. */
static double factor_at(uint64_t step) { return 1 + ((double)((step + 1) % 100) - 49.5) * 1e-4; }

static outputs seed_loop_step(trial *run)
{
    jw_array *a = &run->in[0].array, *b = &run->in[1].array;
    jw_scope pass = jw_begin();
    jw_set(a, jw_add(*a, jw_div(*b, 4)));
    jw_set(b, jw_mul(*b, factor_at(run->steps)));
    jw_end(pass);
    return (outputs){2, {*a, *b}};
}

static void seed_loop_check(trial *run)
{
    host_copy a = download(run->in[0].array), b = download(run->in[1].array);
    double factor = factor_at(run->steps);
    outputs next = take_step(run);
    host_copy next_a = download(next.array[0]), next_b = download(next.array[1]);
    for (int64_t i = 0; i < a.count; i++) {
        expect_near(&next_a, i, copy_at(&a, i) + copy_at(&b, i) / 4, 0);
        expect_near(&next_b, i, copy_at(&b, i) * factor, 0);
    }
    discard(a), discard(b), discard(next_a), discard(next_b);
}

const workload seed_loop_workload = {
    .name = "seed_loop",
    .heeds = BY_DTYPE,
    .prepare = seed_loop_prepare,
    .step = seed_loop_step,
    .check = seed_loop_check,
};

/* ---- novel: a new expression at every step ------------------------------------------------ */

enum { NOVEL_LENGTH = 16 };
typedef enum { ADD_X, MUL_Y, SUB_Y, TANH, SIN, MAX_X } move;
enum { MOVES = MAX_X + 1 };

/* A linear congruential generator. peers.py has the same, so all run the same expressions. */
static move next_move(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (move)((*state >> 33) % MOVES);
}

static void novel_prepare(trial *run)
{
    add_input(run, 0, jw_dims(run->variant.size));
    add_input(run, 1, jw_dims(run->variant.size));
}

static outputs novel_step(trial *run)
{
    jw_array x = run->in[0].array, y = run->in[1].array, h = x;
    uint64_t state = run->steps;
    for (int n = 0; n < NOVEL_LENGTH; n++) {
        switch (next_move(&state)) {
        case ADD_X: h = jw_add(h, x); break;
        case MUL_Y: h = jw_mul(h, y); break;
        case SUB_Y: h = jw_sub(h, y); break;
        case TANH: h = jw_tanh(h); break;
        case SIN: h = jw_sin(h); break;
        case MAX_X: h = jw_maximum(h, x); break;
        }
    }
    return (outputs){1, {h}};
}

/* Of the step just taken. */
static double novel_at(const trial *run, int64_t i)
{
    double x = input_at(&run->in[0], i), y = input_at(&run->in[1], i), h = x;
    uint64_t state = run->steps - 1;
    for (int n = 0; n < NOVEL_LENGTH; n++) {
        switch (next_move(&state)) {
        case ADD_X: h += x; break;
        case MUL_Y: h *= y; break;
        case SUB_Y: h -= y; break;
        case TANH: h = tanh(h); break;
        case SIN: h = sin(h); break;
        case MAX_X: h = fmax(h, x); break;
        }
    }
    return h;
}

static void novel_check(trial *run) { check_step(run, 1, novel_at); }

const workload novel_workload = {
    .name = "novel",
    VECTOR_OF(1 << 22),
    .never_repeats = true,
    .prepare = novel_prepare,
    .step = novel_step,
    .check = novel_check,
};
