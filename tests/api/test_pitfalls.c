/* Small inputs with known answers, each for a kind of fault that fusing libraries have had. */
#include "support/assertions.h"
#include "support/host_views.h"

/* ---- Kernels that must not be mistaken for each other -------------------------------------- */

/* The expressions come in pairs with the same ops in the same order, wired differently. */
static void check_wiring(int which)
{
    jw_array a = VECTOR(JW_F32, 1, 2), b = VECTOR(JW_F32, 3, 4), c = VECTOR(JW_F32, 10, 20);
    jw_array p = jw_add(a, b), q = jw_add(a, c);
    switch (which) {
    case 0: assert_values(jw_sub(jw_mul(p, q), q), JW_F32, 33, 110); break;
    case 1: assert_values(jw_sub(jw_mul(p, q), p), JW_F32, 40, 126); break;
    case 2: assert_values(jw_mul(a, a), JW_F32, 1, 4); break;
    default: assert_values(jw_mul(a, b), JW_F32, 3, 8);
    }
}

TEST(kernels_differ_by_their_edges)
{
    for (int which = 0; which < 4; which++)
        check_wiring(which);
    for (int which = 3; which >= 0; which--)
        check_wiring(which);
}

TEST(kernels_differ_by_their_dtypes)
{
    assert_values(jw_mul(jw_cast(VECTOR(JW_U16, 1, 2, 300, 4), JW_F32), 2), JW_F32, 2, 4, 600, 8);
    assert_values(jw_mul(jw_cast(VECTOR(JW_I8, -1, 2, -3, 4), JW_F32), 2), JW_F32, -2, 4, -6, 8);
}

static jw_array twice_plus_one(jw_array v) { return jw_add(jw_mul(2, v), 1); }

TEST(kernels_differ_by_their_layouts)
{
    jw_array dense = upload(tensor_counting(JW_F32, jw_dims(2, 2)));
    jw_array repeated = jw_broadcast(VECTOR(JW_F32, 5, 6), jw_dims(2, 2));
    assert_values(twice_plus_one(dense), JW_F32, 1, 3, 5, 7);
    assert_values(twice_plus_one(repeated), JW_F32, 11, 13, 11, 13);
    assert_values(twice_plus_one(jw_transpose(dense)), JW_F32, 1, 5, 3, 7);
}

TEST(scalars_keep_their_exact_bits)
{
    jw_array one = VECTOR(JW_F32, 1);
    assert_values(jw_div(1, jw_mul(one, 0.0)), JW_F32, INFINITY);
    assert_values(jw_div(1, jw_mul(one, -0.0)), JW_F32, -INFINITY);
    assert_values(jw_div(1, jw_mul(one, NAN)), JW_F32, NAN);

    uint32_t third = 0;
    assert_ok(jw_to_host(jw_mul(one, 1 / 3.), JW_F32, &third, sizeof third));
    assert_int_equal(third, 0x3EAAAAAB);
}

/* ---- Buffers that must not be reused ------------------------------------------------------- */

TEST(a_write_leaves_a_lazy_reader_alone)
{
    jw_array x = VECTOR(JW_I32, 5, 6, 7), y = jw_mul(2, x);
    jw_scope write = jw_begin();
    jw_set(&x, jw_with_slice(x, 100, jw_span(1, 2)));
    jw_end(write);
    assert_values(x, JW_I32, 5, 100, 7);
    assert_values(y, JW_I32, 10, 12, 14);
}

TEST(adding_a_matrix_to_its_transpose_reads_only_old_values)
{
    enum { N = 1024 };
    tensor want = tensor_zeros(JW_I32, jw_dims(N, N));
    for (int64_t i = 0; i < N; i++)
        for (int64_t j = 0; j < N; j++)
            want.at[i * N + j] = (N + 1) * (i + j);

    jw_array m = upload(tensor_counting(JW_I32, want.shape));
    jw_scope update = jw_begin();
    jw_set(&m, jw_add(m, jw_transpose(m)));
    jw_end(update);
    assert_same(m, want);
}

static jw_array add_left_neighbours(jw_array x)
{
    jw_scope update = jw_begin();
    jw_range tail = jw_span(1, JW_END), head = jw_span(0, -1);
    jw_set(&x, jw_with_slice(x, jw_add(jw_slice(x, tail), jw_slice(x, head)), tail));
    jw_end(update);
    return x;
}

TEST(overlapping_slices_read_only_old_values)
{
    assert_values(add_left_neighbours(VECTOR(JW_I32, 1, 2, 3, 4)), JW_I32, 1, 3, 5, 7);

    /* Four elements fit in one vector load, which could hide the fault. */
    tensor x = tensor_counting(JW_I32, jw_dims(100000)), want = tensor_zeros(JW_I32, x.shape);
    for (int64_t i = 1; i < x.size; i++)
        want.at[i] = 2 * i - 1;
    assert_same(add_left_neighbours(upload(x)), want);
}

/* ---- Edges -------------------------------------------------------------------------------- */

TEST(empty_arrays_reduce_and_multiply)
{
    jw_array empty = jw_zeros(JW_F32, jw_dims(0, 3));
    assert_same(jw_max(empty, jw_along(1)), tensor_zeros(JW_F32, jw_dims(0)));
    assert_refused(jw_max(empty, jw_along(0)), JW_ERR_SHAPE, "jw_max");
    assert_values(jw_sum(empty, jw_along(0)), JW_F32, 0, 0, 0);
    assert_values(jw_prod(empty, jw_along(0)), JW_F32, 1, 1, 1);
    assert_values(jw_mean(empty, jw_along(0)), JW_F32, NAN, NAN, NAN);
    assert_values(jw_any(empty, JW_ALL), JW_BOOL, 0);
    assert_values(jw_all(empty, JW_ALL), JW_BOOL, 1);
    assert_equal(jw_matmul(jw_ones(JW_F32, jw_dims(2, 0)), empty),
                 tensor_zeros(JW_F32, jw_dims(2, 3)));
}

TEST(the_first_nan_or_tie_wins)
{
    jw_array x = VECTOR(JW_F32, 2, NAN, 9, NAN);
    assert_values(jw_max(x, JW_ALL), JW_F32, NAN);
    assert_values(jw_argmax(x, JW_ALL), JW_I64, 1);
    assert_values(jw_argmax(VECTOR(JW_F32, 4, 9, 9), JW_ALL), JW_I64, 1);
}

TEST(nans_of_either_sign_sort_last)
{
    jw_array x = VECTOR(JW_F32, 3, NAN, -INFINITY, 1, INFINITY, -NAN);
    assert_values(jw_sort(x, 0, JW_ASCENDING), JW_F32, -INFINITY, 1, 3, INFINITY, NAN, NAN);
}

TEST(a_stacked_c_scalar_is_rounded_once)
{
    jw_array half = jw_reshape(VECTOR(JW_F64, 0.5), SCALAR_SHAPE);
    assert_values(jw_stack(0, half, jw_float(0.1)), JW_F64, 0.5, 0.1);
}

TEST(integer_division_floors_and_never_traps)
{
    jw_array a = VECTOR(JW_I32, -9, 9, -9, 9, 5, INT32_MIN),
             b = VECTOR(JW_I32, 4, -4, -4, 4, 0, -1);
    assert_values(jw_floor_div(a, b), JW_I32, -3, -3, 2, 2, 0, INT32_MIN);
    assert_values(jw_remainder(a, b), JW_I32, 3, -3, -1, 1, 0, 0);
}

TEST(casts_to_integers_truncate_and_saturate)
{
    jw_array x = VECTOR(JW_F32, 2.9, -2.9, NAN, INFINITY, 3e9);
    assert_values(jw_cast(x, JW_I32), JW_I32, 2, -2, 0, INT32_MAX, INT32_MAX);
    assert_values(jw_cast(VECTOR(JW_F32, -1.5, 300), JW_U8), JW_U8, 0, 255);
}

/* ---- Rounding ----------------------------------------------------------------------------- */

static jw_array by_way_of(jw_dtype dtype, jw_array x) { return jw_cast(jw_cast(x, dtype), JW_F32); }

TEST(fusion_keeps_every_rounding)
{
    assert_values(by_way_of(JW_F16, VECTOR(JW_F32, 2049, 70000)), JW_F32, 2048, INFINITY);
    assert_values(by_way_of(JW_BF16, VECTOR(JW_F32, 257, 259)), JW_F32, 256, 260);

    jw_array t = VECTOR(JW_F32, 1 + 0x1p-12);
    assert_values(jw_sub(jw_mul(t, t), 1 + 0x1p-11), JW_F32, 0);
    assert_values(jw_fma(t, t, -(1 + 0x1p-11)), JW_F32, 0x1p-24);
}

/* Stored, or the library could count the ones without reading them. */
static jw_array stored_ones(jw_dtype dtype, jw_shape shape)
{
    jw_array ones = jw_cast(jw_ge(jw_arange(JW_I32, shape_size(shape)), 0), dtype);
    assert_ok(jw_eval(ones));
    return jw_reshape(ones, shape);
}

TEST(long_sums_do_not_stall)
{
    static const struct {
        jw_dtype dtype;
        int64_t count;
    } cases[] = {{JW_F16, 4096}, {JW_BF16, 4096}, {JW_F32, 1 << 25}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        jw_dtype dtype = cases[i].dtype;
        int64_t n = cases[i].count;
        describe("%lld ones of %s", (long long)n, jw_dtype_name(dtype));
        jw_array columns = stored_ones(dtype, jw_dims(n, 2));
        assert_values(jw_sum(columns, jw_along(0)), dtype, n, n);
        assert_values(jw_sum(jw_reshape(columns, jw_dims(2, n)), jw_along(1)), dtype, n, n);
        start_afresh();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(kernels_differ_by_their_edges),
        CASE(kernels_differ_by_their_dtypes),
        CASE(kernels_differ_by_their_layouts),
        CASE(scalars_keep_their_exact_bits),
        CASE(a_write_leaves_a_lazy_reader_alone),
        CASE(adding_a_matrix_to_its_transpose_reads_only_old_values),
        CASE(overlapping_slices_read_only_old_values),
        CASE(empty_arrays_reduce_and_multiply),
        CASE(the_first_nan_or_tie_wins),
        CASE(nans_of_either_sign_sort_last),
        CASE(a_stacked_c_scalar_is_rounded_once),
        CASE(integer_division_floors_and_never_traps),
        CASE(casts_to_integers_truncate_and_saturate),
        CASE(fusion_keeps_every_rounding),
        CASE(long_sums_do_not_stall),
    };
    return RUN_TESTS(tests);
}
