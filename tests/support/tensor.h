/* Dense arrays on the host, on which the reference computes. They last until the test ends. */
#pragma once

#include "support/numbers.h"
#include "support/rng.h"

typedef struct {
    jw_dtype dtype;
    jw_shape shape;
    int64_t size;
    number *at; /* row-major; each is a value of the dtype */
} tensor;

/* clang-format off */
/* Unlike jw_dims, these can initialise a table. */
#define SHAPE(...) {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}
#define NO_AXES {0, {0}}
/* clang-format on */

#define SCALAR_SHAPE ((jw_shape)NO_AXES)
#define NUMBERS(...) sizeof((number[]){__VA_ARGS__}) / sizeof(number), ((number[]){__VA_ARGS__})
#define VECTOR(dtype, ...) upload(tensor_of(dtype, NUMBERS(__VA_ARGS__)))

int64_t shape_size(jw_shape shape);
bool same_shape(jw_shape a, jw_shape b);
const char *shape_text(jw_shape shape);

tensor tensor_zeros(jw_dtype dtype, jw_shape shape);
tensor tensor_of(jw_dtype dtype, size_t count, const number *values);
tensor tensor_counting(jw_dtype dtype, jw_shape shape); /* 0, 1, 2, ... */
tensor tensor_reals(rng *random, jw_dtype dtype, jw_shape shape, double low, double high);

/* Sums of small integers are exact in any order, so tests that use them need no tolerance. */
tensor tensor_integers(rng *random, jw_dtype dtype, jw_shape shape, int64_t low, int64_t high);

tensor host_cast(tensor x, jw_dtype dtype);

jw_array upload(tensor x);
tensor download(jw_array x); /* fails the test if the library reports an error */
