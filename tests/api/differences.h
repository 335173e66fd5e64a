/* Gradients of whole functions against central differences of the library's own values, in f64. */
#pragma once

#include "support/assertions.h"
#include "support/host_reductions.h"

#define STEP 1e-6
#define TOLERANCE 1e-6

typedef struct function function;
struct function {
    const char *name;
    jw_array (*apply)(const function *f, jw_array a, jw_array b);
    jw_shape shapes[2];
    uint64_t zeros; /* bit i makes element i of the first operand 0 */
    reduction_kind reduction;
    axis_set axes;
    const function *inner;
};

/* clang-format off */
#define FUNCTION(name, expression) \
    static jw_array name(const function *f, jw_array a, jw_array b) \
    { \
        (void)f, (void)b; \
        return expression; \
    }

#define OF(f, ...) {.name = #f, .apply = (f), .shapes = {__VA_ARGS__}}
/* clang-format on */

/* The weights make each element's cotangent different, which a plain sum would not. */
jw_array weighted_sum(jw_array y, jw_array weights);

void check_gradients(const function *f);
void check_all(const function *functions, size_t count);
void check_second_derivatives(const function *functions, size_t count);
