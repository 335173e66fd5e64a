/* Assertions on arrays and errors. Everywhere, a NaN matches any NaN. */
#pragma once

#include "support/harness.h"
#include "support/tensor.h"

/* An array against a tensor: the dtype, the shape, and the values down to the sign of zero. */
#define assert_same(got, want) check_same(HERE, download(got), want)

/* Likewise, but each value may be off by tolerance * (1 + |want|). */
#define assert_close(got, want, tolerance) check_close(HERE, download(got), want, tolerance)

/* Likewise, with no tolerance except for the sign of zero, which a sum need not preserve. */
#define assert_equal(got, want) assert_close(got, want, 0)

/* The dtype and the elements in row-major order, whatever the shape. */
#define assert_values(got, dtype, ...) \
    check_values(HERE, download(got), tensor_of(dtype, NUMBERS(__VA_ARGS__)))

#define assert_shape(got, ...) check_shape(HERE, jw_shape_of(got), jw_dims(__VA_ARGS__))
#define assert_near(got, want, margin) check_near(HERE, #got, got, want, margin)
#define assert_at_most(got, limit) check_at_most(HERE, #got, got, limit)

/* The thread has this error, and its message holds each of the given strings. Clears it. */
#define assert_error(status, ...) check_error(HERE, status, (const char *[]){__VA_ARGS__, NULL})

/* Likewise, for a call that gives an error value or that returns the status. */
#define assert_refused(array, status, ...) \
    (assert_int_equal(jw_size(array), -1), assert_error(status, __VA_ARGS__))
#define assert_fails(call, status, ...) \
    (assert_int_equal(call, status), assert_error(status, __VA_ARGS__))

#define assert_ok(call) check_ok(HERE, call)

void check_same(const char *where, tensor got, tensor want);
void check_close(const char *where, tensor got, tensor want, number tolerance);
void check_values(const char *where, tensor got, tensor want);
void check_shape(const char *where, jw_shape got, jw_shape want);
void check_dtype(const char *where, jw_dtype got, jw_dtype want);
void check_near(const char *where, const char *what, number got, number want, number margin);
void check_at_most(const char *where, const char *what, number got, number limit);
void check_error(const char *where, jw_status status, const char *const *fragments);
void check_ok(const char *where, jw_status status);
