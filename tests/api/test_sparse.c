/* Sparse matrices: their rules and costs. tests/python/test_sparse.py compares them with SciPy. */
#include <jitweld_sparse.h>
#include <math.h>

#include "costs.h"

#define VECTOR_OF(dtype, T, ...)                                                  \
    jw_from_host(dtype, jw_dims(COUNT(((T[]){__VA_ARGS__}))), (T[]){__VA_ARGS__}, \
                 sizeof((T[]){__VA_ARGS__}))
#define INTS(...) VECTOR_OF(JW_I64, int64_t, __VA_ARGS__)
#define REALS(...) VECTOR_OF(JW_F32, float, __VA_ARGS__)

/*     1 0 2 0
 *     0 0 0 0
 *     0 3 0 4 */
static jw_sparse small(void)
{
    return jw_sparse_from_csr(3, 4, INTS(0, 2, 2, 4), INTS(0, 2, 1, 3), REALS(1, 2, 3, 4));
}

static jw_sparse scattered(int64_t size, int64_t entries)
{
    jw_shape shape = jw_dims(entries);
    return jw_sparse_from_triplets(size, size, jw_randint(JW_I32, shape, 0, size, jw_seed(1)),
                                   jw_randint(JW_I32, shape, 0, size, jw_seed(2)),
                                   stored_normal(shape, 0.3, 3));
}

TEST(triplets_are_sorted_and_repeats_summed)
{
    jw_sparse a = jw_sparse_from_triplets(3, 4, INTS(2, 0, 2, 0, 2), INTS(3, 2, 1, 2, 3),
                                          REALS(1, 2, 3, -2, 5));
    assert_values(a.values, JW_F32, 0, 3, 6);
    assert_values(a.row_indices, JW_I32, 0, 2, 2);
    assert_values(a.column_indices, JW_I32, 2, 1, 3);
    assert_values(a.row_offsets, JW_I32, 0, 1, 1, 3);
    assert_values(jw_sparse_to_dense(jw_sparse_transpose(a)), JW_F32, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0,
                  0, 6);
}

TEST(only_stored_entries_meet_an_infinity)
{
    assert_values(jw_sparse_matmul(small(), REALS(INFINITY, 1, 1, 1)), JW_F32, INFINITY, 0, 7);
    assert_values(jw_sparse_from_dense(jw_reshape(REALS(-0.0F, NAN), jw_dims(1, 2))).values, JW_F32,
                  NAN);
}

TEST(gradients_reach_the_triplets_and_the_dense_factor)
{
    jw_array values = REALS(1, 2, 3), x = REALS(5, 7), gradients[2];
    jw_scope scope = jw_begin_grad();
    jw_sparse a = jw_sparse_from_triplets(2, 2, INTS(1, 0, 1), INTS(0, 1, 0), values);
    jw_array loss = jw_vecdot(jw_sparse_matmul(a, x), REALS(10, 100), 0);
    assert_ok(jw_grad(loss, 2, (jw_array[]){values, x}, gradients));
    assert_values(gradients[0], JW_F32, 500, 70, 500);
    assert_values(gradients[1], JW_F32, 400, 20);
    jw_end(scope);
}

TEST(a_bad_index_is_named)
{
    jw_array two = REALS(1, 2), huge = VECTOR_OF(JW_U64, uint64_t, 0, UINT64_MAX);
    assert_refused(jw_sparse_from_triplets(3, 4, INTS(0, 3), INTS(0, 0), two).values, JW_ERR_INDEX,
                   "jw_sparse_from_triplets", "row index 3, of entry 1", "3 rows");
    assert_refused(jw_sparse_from_triplets(3, 4, INTS(0, 0), INTS(-1, 9), two).row_offsets,
                   JW_ERR_INDEX, "column index -1, of entry 0");
    assert_refused(jw_sparse_from_triplets(3, 4, huge, INTS(0, 0), two).values, JW_ERR_INDEX,
                   "18446744073709551615");
    assert_refused(jw_sparse_from_csr(2, 2, INTS(0, 1, 2), INTS(0, 1LL << 32), two).values,
                   JW_ERR_INDEX, "column index 4294967296");
    assert_refused(jw_sparse_from_csr(2, 2, INTS(0, 3, 2), INTS(0, 1), two).values, JW_ERR_INDEX,
                   "fall from 3 to 2 at row 1");
    assert_refused(jw_sparse_from_csr(2, 2, INTS(1, 2, 3), INTS(0, 1), two).values, JW_ERR_INDEX,
                   "go from 1 to 3");
    assert_refused(jw_sparse_from_csr(2, 2, INTS(0, 1, 1), INTS(0, 1), two).values, JW_ERR_INDEX,
                   "the 2 entries");
}

TEST(bad_arguments_are_refused)
{
    jw_array one = REALS(1), zero = INTS(0);
    assert_refused(jw_sparse_from_triplets(-1, 1, zero, zero, one).values, JW_ERR_SHAPE, "rows");
    assert_refused(jw_sparse_from_triplets(1, 1LL << 31, zero, zero, one).values, JW_ERR_LIMIT,
                   "columns");
    assert_refused(jw_sparse_from_triplets(1, 1, one, zero, one).values, JW_ERR_DTYPE,
                   "row indices");
    assert_refused(jw_sparse_from_triplets(1, 1, zero, INTS(0, 0), one).values, JW_ERR_SHAPE,
                   "column indices");
    assert_refused(jw_sparse_from_csr(1, 1, zero, zero, one).values, JW_ERR_SHAPE, "row offsets");
    assert_refused(jw_sparse_matmul(small(), one), JW_ERR_SHAPE, "(3, 4)", "(1,)");
    assert_refused(jw_sparse_matmul(jw_sparse_transpose(jw_sparse_from_dense(one)), one),
                   JW_ERR_SHAPE, "jw_sparse_from_dense");
    assert_refused(jw_sparse_load(NULL).values, JW_ERR_ARG, "NULL");
    assert_fails(jw_sparse_save("a.csv", small()), JW_ERR_ARG, ".mtx or .npz");
}

TEST(a_struct_that_was_changed_by_hand_is_checked)
{
    jw_sparse a = small(),
              partial = {3, 4, a.values, a.column_indices, .row_offsets = a.row_offsets};
    jw_array x = REALS(1, 1, 1, 1);
    assert_refused(jw_sparse_matmul(partial, x), JW_ERR_ARG, "jw_sparse_from_csr");
    assert_refused(jw_sparse_to_dense((jw_sparse){0}), JW_ERR_HANDLE, "none");
    a.values = REALS(1, 2);
    assert_refused(jw_sparse_matmul(a, x), JW_ERR_SHAPE, "values", "(4,)");
    a.values = x;
    assert_values(jw_sparse_matmul(a, x), JW_F32, 2, 0, 2);
    jw_sparse bad_columns = a, bad_offsets = a;
    bad_columns.column_indices = jw_sub(a.column_indices, 100);
    bad_offsets.row_offsets = jw_add(a.row_offsets, 100);
    a.row_indices = jw_add(a.row_indices, 100);
    jw_array uses[] = {jw_sparse_matmul(bad_columns, x),
                       jw_sparse_matmul(bad_offsets, jw_ones(JW_F32, jw_dims(4, 2))),
                       jw_sparse_to_dense(a)};
    for (size_t i = 0; i < COUNT(uses); i++) {
        jw_eval(uses[i]);
        jw_sync();
        assert_error(JW_ERR_INDEX, "out of range");
    }
}

TEST(a_matrix_has_handles_of_its_own)
{
    jw_array values = REALS(2), index = jw_zeros(JW_I32, jw_dims(1));
    int64_t handles = jw_counter("live_handles");
    jw_scope scope = jw_begin();
    jw_sparse made = jw_sparse_from_triplets(1, 1, index, index, values);
    assert_int_equal(jw_counter("live_handles"), handles + 4);
    jw_sparse kept = jw_sparse_keep(jw_sparse_to_device(made, jw_cpu()));
    jw_sparse_release(made);
    jw_end(scope);
    assert_values(kept.values, JW_F32, 2);
    jw_sparse_release(kept);
    assert_int_equal(jw_counter("live_handles"), handles);
    assert_values(values, JW_F32, 2);
}

static void multiply_repeatedly(jw_sparse a, jw_array *x, int passes)
{
    for (int pass = 0; pass < passes; pass++) {
        jw_scope scope = jw_begin();
        jw_set(x, jw_sparse_matmul(a, *x));
        jw_eval(*x);
        jw_end(scope);
    }
}

static void check_loop(jw_sparse a, jw_shape shape)
{
    enum { PASSES = 4 };
    jw_array x = stored_normal(shape, 1, 4), again = jw_copy(x);
    multiply_repeatedly(a, &x, PASSES);
    int64_t downloaded = jw_counter("downloaded_bytes");
    cost start = begin_counting();
    multiply_repeatedly(a, &again, PASSES);
    assert_int_equal(cost_since(start).plans, 0);
    assert_int_equal(cost_since(start).programs, 0);
    assert_int_equal(cost_since(start).launches, PASSES);
    assert_int_equal(jw_counter("downloaded_bytes"), downloaded);
    assert_same(again, download(x));
}

/* One row and one column are full, and the other rows have two entries. */
TEST(a_row_far_longer_than_the_others_is_summed_whole)
{
    enum { SIDE = 700 };
    static const jw_dtype dtypes[] = {JW_F32, JW_F64, JW_I32, JW_I64};
    jw_array index = jw_arange(JW_I32, SIDE), down = jw_expand_dims(index, 1);
    jw_array arrow =
        jw_logical_or(jw_eq(index, down), jw_logical_or(jw_eq(index, 5), jw_eq(down, 300)));
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        jw_array dense =
            jw_cast(jw_mul(arrow, jw_sub(jw_remainder(jw_add(index, down), 7), 3)), dtypes[i]);
        jw_array x =
            jw_cast(jw_randint(JW_I32, i % 2 ? jw_dims(SIDE) : jw_dims(SIDE, 9), -5, 5, jw_seed(i)),
                    dtypes[i]);
        assert_equal(jw_sparse_matmul(jw_sparse_from_dense(dense), x),
                     download(jw_matmul(dense, x)));
    }
}

TEST(rows_of_many_entries_are_shared_by_threads)
{
    for (int64_t columns = 3; columns < 400; columns *= 3) {
        jw_array dense =
            jw_cast(jw_randint(JW_I32, jw_dims(37, columns), -1, 3, jw_seed(1)), JW_F32);
        jw_array x = jw_arange(JW_F32, columns);
        assert_equal(jw_sparse_matmul(jw_sparse_from_dense(dense), x),
                     download(jw_matmul(dense, x)));
    }
}

TEST(a_loop_of_products_settles_and_never_sorts_or_waits)
{
    jw_sparse a = jw_sparse_transpose(scattered(300, 2000));
    check_loop(a, jw_dims(300));
    check_loop(a, jw_dims(300, 3));
}

TEST(indices_may_have_a_dtype_that_cannot_hold_the_length)
{
    jw_array ends = VECTOR(JW_U8, 0, 255);
    jw_sparse a = jw_sparse_from_triplets(256, 70000, ends, ends, REALS(1, 2));
    assert_values(a.row_indices, JW_I32, 0, 255);
    a = jw_sparse_from_csr(2, 300, VECTOR(JW_I8, 0, 0, 2), ends, REALS(1, 2));
    assert_values(a.row_indices, JW_I32, 1, 1);
    assert_values(a.column_indices, JW_I32, 0, 255);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(triplets_are_sorted_and_repeats_summed),
        CASE(only_stored_entries_meet_an_infinity),
        CASE(gradients_reach_the_triplets_and_the_dense_factor),
        CASE(a_bad_index_is_named),
        CASE(bad_arguments_are_refused),
        CASE(a_struct_that_was_changed_by_hand_is_checked),
        CASE(a_matrix_has_handles_of_its_own),
        CASE(a_row_far_longer_than_the_others_is_summed_whole),
        CASE(rows_of_many_entries_are_shared_by_threads),
        CASE(a_loop_of_products_settles_and_never_sorts_or_waits),
        CASE(indices_may_have_a_dtype_that_cannot_hold_the_length),
    };
    return RUN_TESTS(tests);
}
