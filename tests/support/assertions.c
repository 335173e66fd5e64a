#include "support/assertions.h"

#include <string.h>

void check_shape(const char *where, jw_shape got, jw_shape want)
{
    if (!same_shape(got, want))
        fail_at(where, "the shape is %s, not %s", shape_text(got), shape_text(want));
}

void check_dtype(const char *where, jw_dtype got, jw_dtype want)
{
    if (got != want)
        fail_at(where, "the dtype is %s, not %s", jw_dtype_name(got), jw_dtype_name(want));
}

static _Noreturn void fail_at_element(const char *where, tensor got, tensor want, int64_t i)
{
    fail_at(where, "element %lld of %s %s is %.20Lg, not %.20Lg", (long long)i,
            jw_dtype_name(got.dtype), shape_text(got.shape), got.at[i], want.at[i]);
}

void check_same(const char *where, tensor got, tensor want)
{
    check_dtype(where, got.dtype, want.dtype);
    check_shape(where, got.shape, want.shape);
    for (int64_t i = 0; i < want.size; i++)
        if (!identical(got.at[i], want.at[i]))
            fail_at_element(where, got, want, i);
}

static bool is_close(number got, number want, number tolerance)
{
    if (!isfinite(want))
        return identical(got, want);
    return fabsl(got - want) <= tolerance * (1 + fabsl(want));
}

void check_close(const char *where, tensor got, tensor want, number tolerance)
{
    check_dtype(where, got.dtype, want.dtype);
    check_shape(where, got.shape, want.shape);
    for (int64_t i = 0; i < want.size; i++)
        if (!is_close(got.at[i], want.at[i], tolerance))
            fail_at_element(where, got, want, i);
}

void check_values(const char *where, tensor got, tensor want)
{
    got.shape = (jw_shape){1, {got.size}};
    check_close(where, got, want, 0);
}

void check_near(const char *where, const char *what, number got, number want, number margin)
{
    if (!(fabsl(got - want) <= margin))
        fail_at(where, "%s is %.12Lg, not within %Lg of %.12Lg", what, got, margin, want);
}

void check_at_most(const char *where, const char *what, number got, number limit)
{
    if (!(got <= limit))
        fail_at(where, "%s is %.12Lg, more than %.12Lg", what, got, limit);
}

void check_error(const char *where, jw_status status, const char *const *fragments)
{
    const char *message = jw_error_message();
    if (jw_error() != status)
        fail_at(where, "the status is %d, not %d: \"%s\"", jw_error(), status, message);
    for (; *fragments; fragments++)
        if (!strstr(message, *fragments))
            fail_at(where, "\"%s\" does not mention \"%s\"", message, *fragments);
    jw_error_clear();
}

void check_ok(const char *where, jw_status status)
{
    if (status != JW_OK)
        fail_at(where, "status %d: %s", status, jw_error_message());
}
