/* The cases here run on every rank of a new communicator: a group's workers in one program, and
 * MPI's ranks in the other. cmocka cannot fail off its own thread, so they have their own checks.
 */
#pragma once

#include "support/harness.h"

typedef struct {
    jw_comm comm;
    int rank, size, next, previous;
} place;

typedef struct {
    const char *name;
    bool (*passes)(place me);
    int least_size;
} rank_case;

#define RANK_CASE(name, ...)     \
    {                            \
#name, name, __VA_ARGS__ \
    }

/* Each list ends with a null name. */
extern const rank_case message_cases[], collective_cases[], fault_cases[], huge_cases[];

/* A program defines this. It fails the test unless the case passes on every rank. */
void run_on_every_rank(const rank_case *which);

/* For it to call on each rank, which also checks that no error is left. */
bool passes_on(jw_comm comm, const rank_case *which);

/* Runs the cases that suit so many ranks: "usual" ones or "huge" ones. Returns the exit status. */
int run_rank_cases(const char *kind, int size, const char *transport);

#define EXPECT(condition)                              \
    do {                                               \
        if (!(condition))                              \
            return report_unmet(HERE ": " #condition); \
    } while (0)
bool report_unmet(const char *what);

/* The dtype, the shape and the bytes. */
bool same(jw_array got, jw_array want);

/* Whether the thread's error is this one, with all these strings in its message. Clears it. */
#define failed_with(status, ...) has_error(status, (const char *[]){__VA_ARGS__, NULL})
bool has_error(jw_status status, const char *const *parts);

#define floats(...)                                                                        \
    jw_from_host(JW_F32, jw_dims(COUNT(((float[]){__VA_ARGS__}))), (float[]){__VA_ARGS__}, \
                 sizeof((float[]){__VA_ARGS__}))

/* Lazy values that any rank can make for itself, given the sender's rank as the seed. */
jw_array pattern(jw_dtype dtype, jw_shape shape, int seed);

/* x, as the last of some kernels that take a while. */
jw_array after_slow_work(jw_array x);
