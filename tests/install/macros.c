/* Uses every public macro, in what C11 and C++17 share. test_headers.sh only compiles it. */
#include <jitweld.h>
#include <jitweld_linalg.h>
#include <jitweld_nn.h>
#include <jitweld_signal.h>

#if JW_VERSION_MAJOR < 1 || JW_VERSION_MINOR < 0 || JW_VERSION_PATCH < 0 || JW_MAX_RANK < 1
#error "these must be numbers that the preprocessor can compare"
#endif

void use_each_kind_of_number(jw_array x)
{
    jw_add(x, (bool)1);
    jw_add(x, (char)1);
    jw_add(x, (signed char)1);
    jw_add(x, (unsigned char)1);
    jw_add(x, (short)1);
    jw_add(x, (unsigned short)1);
    jw_add(x, (int)1);
    jw_add(x, (unsigned)1);
    jw_add(x, (long)1);
    jw_add(x, (unsigned long)1);
    jw_add(x, (long long)1);
    jw_add(x, (unsigned long long)1);
    jw_add(x, (float)1);
    jw_add(x, (double)1);
    jw_add(x, (long double)1);
#ifndef __cplusplus
    jw_add(x, (float _Complex)1);
    jw_add(x, (double _Complex)1);
    jw_add(x, (long double _Complex)1);
#endif
}

void use_lists(jw_array x, jw_region region, int axis, int64_t length)
{
    jw_zeros(JW_F32, jw_dims(length, axis, 3));
    jw_sum(jw_sum(jw_sum(x, jw_along(axis, 1)), jw_along_keep(-1)), JW_ALL);
    jw_eval(x, jw_concat(0, x, x), jw_stack(0, x, jw_permute(x, 1, axis)));
    jw_einsum("ij,jk", x, x);
    jw_explain(stdout, JW_STYLE_TEXT,
               jw_slice(x, JW_WHOLE, jw_span(0, JW_END), jw_span(1, length)));
    jw_with_slice(x, 1, jw_span(0, 1));
    jw_region_set_slice(region, 1, jw_span(0, 1));
}

void use_values(jw_array x, jw_region region)
{
    jw_region_set(region, 1);
    jw_set(&x, jw_full(JW_F32, jw_dims(1), 0.5));
    jw_where(x, jw_clip(x, 0, 1), jw_fma(2, x, jw_full_like(x, 1)));
    jw_bernoulli(jw_dims(1), 0.5F, jw_seed(1));
    jw_repeat(x, 2, 0);
    jw_with_mask(x, x, 0);
    jw_searchsorted(x, 1, JW_SIDE_LEFT);
    jw_pad(x, 0, 1, 1, 0);
    jw_scatter(x, x, 0, JW_COMBINE_ADD, 1);
    jw_scatter_along_axis(x, x, 0, JW_COMBINE_ADD, 1);
    jw_scatter_at(x, 0, JW_COMBINE_ADD, 1, x, jw_take_at(x, 0, x, x));
    jw_quantile(x, JW_ALL, 0.5);
    jw_inbox_poll(JW_NO_INBOX, 0);
    jw_bincount(jw_zeros(JW_I32, JW_SCALAR), 1, JW_NONE);
}

void use_tolerances(jw_array x)
{
    jw_lstsq(jw_pinv(x, 1e-6), x, JW_NONE);
    jw_matrix_rank(x, 0);
}

void use_layers(jw_array x)
{
    jw_rotary(jw_rotary(x, 1, JW_PAIR_HALVES, 1e4), x, JW_PAIR_INTERLEAVED, 1e4);
    jw_cross_entropy(x, x, JW_IGNORED_LABEL);
}

void use_binary_functions(jw_array x)
{
    jw_add(jw_sub(x, 2), 0.5);
    jw_mul(jw_floor_div(x, 2), 0.5);
    jw_remainder(jw_pow(x, 2), 0.5);
    jw_div(jw_atan2(x, 2), 0.5);
    jw_hypot(jw_logaddexp(x, 2), 0.5);
    jw_complex(jw_complex(x, 2), 0.5);
    jw_copysign(jw_nextafter(x, 2), 0.5);
    jw_maximum(jw_minimum(x, 2), 0.5);
    jw_eq(jw_ne(x, 2), 0.5);
    jw_lt(jw_le(x, 2), 0.5);
    jw_gt(jw_ge(x, 2), 0.5);
    jw_logical_and(jw_logical_or(x, 2), 0.5);
    jw_logical_xor(jw_bitwise_and(x, 2), 0.5);
    jw_bitwise_or(jw_bitwise_xor(x, 2), 0.5);
    jw_shift_left(jw_shift_right(x, 2), 0.5);
}
