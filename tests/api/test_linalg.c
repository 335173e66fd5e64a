/* Linear algebra: errors, gradients and costs. tests/python/test_linalg.py has its values. */
#include <jitweld_linalg.h>
#include <math.h>
#include <pthread.h>

#include "costs.h"
#include "differences.h"

/* Our own kernels take the first, and a library the second. */
static const int64_t orders[] = {3, 40};

static jw_array eye(int64_t order) { return jw_eye(JW_F64, order, order, 0); }
static jw_array ones(int64_t length) { return jw_ones(JW_F64, jw_dims(length)); }

#define MATRIX(order, ...) jw_reshape(VECTOR(JW_F64, __VA_ARGS__), jw_dims(order, order))

/* Identities of shape (2, 3), of which number 4 ends with another value. */
static jw_array spoilt_batch(int64_t order, double last)
{
    jw_array batch = jw_broadcast(eye(order), jw_dims(2, 3, order, order));
    return jw_with_slice(batch, last, jw_at(1), jw_at(1), jw_at(-1), jw_at(-1));
}

/* ---- Errors ---- */

static void check_failure(jw_array result, const char *message)
{
    assert_ok(jw_eval(result));
    assert_fails(jw_sync(), JW_ERR_MATRIX, message);
    assert_ok(jw_sync());
}

TEST(a_matrix_that_fails_is_named_at_the_next_wait)
{
    for (size_t i = 0; i < COUNT(orders); i++) {
        int64_t n = orders[i];
        describe("order %d", (int)n);
        check_failure(jw_solve(spoilt_batch(n, 0), ones(n)),
                      "matrix 4 of a batch of 6 was singular in jw_solve");
        check_failure(jw_inv(jw_ones(JW_F32, jw_dims(n, n))), "the matrix was singular in jw_inv");
        check_failure(jw_solve_triangular(spoilt_batch(n, 0), eye(n), JW_LOWER),
                      "matrix 4 of a batch of 6 was singular in jw_solve_triangular");
        const double bad[] = {0, -1, NAN};
        for (size_t k = 0; k < COUNT(bad); k++)
            check_failure(jw_cholesky(spoilt_batch(n, bad[k]), JW_UPPER),
                          "matrix 4 of a batch of 6 was not positive definite in jw_cholesky");
        assert_ok(jw_eval(jw_take(ones(2), VECTOR(JW_I32, 5), 0)));
        assert_fails(jw_sync(), JW_ERR_INDEX, "index 5");
    }
}

TEST(a_singular_matrix_has_a_determinant_and_factors)
{
    for (size_t i = 0; i < COUNT(orders); i++) {
        jw_array batch = spoilt_batch(orders[i], 0), sign, log, upper;
        assert_values(jw_det(batch), JW_F64, 1, 1, 1, 1, 0, 1);
        assert_ok(jw_slogdet(batch, &sign, &log));
        assert_values(sign, JW_F64, 1, 1, 1, 1, 0, 1);
        assert_values(log, JW_F64, 0, 0, 0, 0, -INFINITY, 0);
        assert_ok(jw_lu(batch, NULL, NULL, &upper));
        assert_equal(upper, download(batch));
        assert_equal(jw_solve_triangular(batch, ones(orders[i]), JW_UNIT_UPPER),
                     download(jw_ones(JW_F64, jw_dims(2, 3, orders[i]))));
    }
}

TEST(a_determinant_survives_a_product_that_leaves_the_range)
{
    jw_array x = jw_from_diagonal(VECTOR(JW_F64, 1e200, 1e200, -1e-300), 0);
    assert_near(jw_item(jw_det(x)) / 1e100, -1, 1e-12);
}

TEST(bad_arguments_are_refused)
{
    jw_array square = eye(3), wide = jw_ones(JW_F64, jw_dims(2, 3)), first, second;
    assert_refused(jw_inv(wide), JW_ERR_SHAPE, "jw_inv", "square", "(2, 3)");
    assert_refused(jw_det(ones(3)), JW_ERR_SHAPE, "jw_det", "(3,)");
    assert_refused(jw_matrix_power(wide, 0), JW_ERR_SHAPE, "square");
    assert_refused(jw_solve(square, wide), JW_ERR_SHAPE, "3 rows", "(2, 3)");
    assert_refused(jw_solve(square, jw_float(1)), JW_ERR_SHAPE, "3 rows");
    assert_refused(jw_lstsq(wide, ones(3), JW_NONE), JW_ERR_SHAPE, "2 rows");
    assert_refused(jw_solve(spoilt_batch(3, 1), jw_ones(JW_F64, jw_dims(2, 3, 1))), JW_ERR_SHAPE,
                   "do not broadcast");
    assert_refused(jw_solve_triangular(square, square, 0), JW_ERR_ARG, "jw_triangle");
    assert_refused(jw_cholesky(square, JW_UNIT_LOWER), JW_ERR_ARG, "no unit diagonal");
    assert_refused(jw_lu_solve(VECTOR(JW_I64, 0, 1), square, square, ones(3)), JW_ERR_SHAPE,
                   "not from one jw_lu");
    assert_refused(jw_pinv(square, ones(2)), JW_ERR_SHAPE, "(2,)");
    assert_refused(jw_matrix_rank(square, jw_ones(JW_C64, JW_SCALAR)), JW_ERR_DTYPE, "c64");
    assert_refused(jw_vector_norm(square, JW_ALL, NAN), JW_ERR_ARG, "NaN");
    assert_refused(jw_matrix_norm(square, 2), JW_ERR_ARG, "jw_norm");
    assert_refused(jw_cross(wide, wide, 0), JW_ERR_SHAPE, "3 elements along axis 0");
    assert_refused(jw_svdvals(jw_ones(JW_F32, jw_dims(1 << 16, 1 << 15))), JW_ERR_LIMIT, "2^31");
    assert_fails(jw_qr(jw_ones(JW_F32, jw_dims(1 << 16, 1)), JW_COMPLETE, &first, NULL),
                 JW_ERR_LIMIT, "(65536, 65536)");
    assert_fails(jw_qr(square, 1, &first, &second), JW_ERR_ARG, "jw_basis");
    assert_true(jw_status_of(first) == JW_ERR_ARG && jw_status_of(second) == JW_ERR_ARG);
}

TEST(an_array_that_is_none_is_refused_by_all)
{
    jw_array (*const unary[])(jw_array) = {jw_inv, jw_det, jw_svdvals, jw_eigvalsh, jw_eigvals};
    jw_status (*const paired[])(jw_array, jw_array *, jw_array *) = {jw_slogdet, jw_eigh, jw_eig};
    jw_array none = JW_NONE, x = eye(2), out;
    for (size_t i = 0; i < COUNT(unary); i++)
        assert_refused(unary[i](none), JW_ERR_HANDLE, "none");
    for (size_t i = 0; i < COUNT(paired); i++)
        assert_fails(paired[i](none, NULL, &out), JW_ERR_HANDLE, "none");
    for (int side = 0; side < 2; side++) {
        jw_array a = side ? x : none, b = side ? none : x;
        assert_refused(jw_solve(a, b), JW_ERR_HANDLE, "none");
        assert_refused(jw_solve_triangular(a, b, JW_LOWER), JW_ERR_HANDLE, "none");
        assert_refused(jw_cholesky_solve(a, b, JW_LOWER), JW_ERR_HANDLE, "none");
        assert_refused(jw_lu_solve(VECTOR(JW_I64, 0, 1), a, b, x), JW_ERR_HANDLE, "none");
        assert_refused(jw_lstsq(a, b, none), JW_ERR_HANDLE, "none");
    }
    assert_fails(jw_lu(none, NULL, NULL, NULL), JW_ERR_HANDLE, "none");
    assert_fails(jw_qr(none, JW_REDUCED, &out, NULL), JW_ERR_HANDLE, "none");
    assert_fails(jw_svd(none, JW_REDUCED, &out, NULL, NULL), JW_ERR_HANDLE, "none");
    assert_refused(jw_cholesky(none, JW_LOWER), JW_ERR_HANDLE, "none");
    assert_refused(jw_pinv(none, none), JW_ERR_HANDLE, "none");
    assert_refused(jw_matrix_rank(none, none), JW_ERR_HANDLE, "none");
    assert_refused(jw_matrix_power(none, 2), JW_ERR_HANDLE, "none");
    assert_refused(jw_matrix_norm(none, JW_NORM_2), JW_ERR_HANDLE, "none");
    assert_refused(jw_cross(ones(3), none, 0), JW_ERR_HANDLE, "none");
}

/* ---- Gradients ---- */

static jw_array dominant(jw_array x) { return jw_add(x, jw_mul(eye(jw_dim(x, -1)), 6)); }
static jw_array symmetric(jw_array x) { return jw_add(x, jw_transpose(x)); }

static jw_array log_determinant(jw_array x)
{
    jw_array sign, log;
    assert_ok(jw_slogdet(x, &sign, &log));
    return jw_mul(sign, log);
}

static jw_array values_beside_vectors(jw_array x)
{
    jw_array eigenvalues, singular_values, unused;
    assert_ok(jw_eigh(symmetric(x), &eigenvalues, &unused));
    assert_ok(jw_svd(x, JW_REDUCED, &unused, &singular_values, NULL));
    return jw_add(eigenvalues, singular_values);
}

FUNCTION(solve, jw_solve(a, b))
FUNCTION(lower_solve, jw_solve_triangular(dominant(a), b, JW_LOWER))
FUNCTION(unit_upper_solve, jw_solve_triangular(a, b, JW_UNIT_UPPER))
FUNCTION(cholesky, jw_add(jw_cholesky(dominant(symmetric(a)), JW_LOWER),
                          jw_cholesky(dominant(symmetric(jw_sin(a))), JW_UPPER)))
FUNCTION(cholesky_solve, jw_cholesky_solve(dominant(a), b, JW_UPPER))
FUNCTION(inverse_square, jw_matrix_power(dominant(a), -2))
FUNCTION(det, jw_det(a))
FUNCTION(slogdet, log_determinant(a))
FUNCTION(pinv, jw_pinv(a, JW_NONE))
FUNCTION(lstsq, jw_lstsq(a, b, JW_NONE))
FUNCTION(norm_2, jw_vector_norm(a, jw_along(0), 2))
FUNCTION(norm_3, jw_vector_norm(a, jw_along_keep(1), 3))
FUNCTION(norm_minus_1, jw_vector_norm(a, JW_ALL, -1))
FUNCTION(norm_inf, jw_matrix_norm(a, JW_NORM_INF))
FUNCTION(cross, jw_cross(a, b, -1))
FUNCTION(eigvalsh, jw_eigvalsh(symmetric(a)))
FUNCTION(svdvals, jw_svdvals(a))
FUNCTION(spectra, values_beside_vectors(a))
FUNCTION(nuclear_norm, jw_matrix_norm(a, JW_NORM_NUCLEAR))

TEST(gradients_agree_with_differences_twice_over)
{
    const jw_shape batch = jw_dims(2, 3, 3), square = jw_dims(3, 3), tall = jw_dims(3, 2);
    const function functions[] = {OF(solve, batch, jw_dims(3)),
                                  OF(solve, square, jw_dims(2, 3, 1)),
                                  OF(lower_solve, square, tall),
                                  OF(unit_upper_solve, square, tall),
                                  OF(cholesky, square),
                                  OF(cholesky_solve, square, jw_dims(3)),
                                  OF(inverse_square, square),
                                  OF(det, batch),
                                  OF(slogdet, square),
                                  OF(pinv, tall),
                                  OF(pinv, jw_dims(2, 3)),
                                  OF(lstsq, tall, jw_dims(3)),
                                  OF(lstsq, jw_dims(2, 3), jw_dims(2, 2)),
                                  OF(norm_2, tall),
                                  OF(norm_3, tall),
                                  OF(norm_minus_1, tall),
                                  OF(norm_inf, tall),
                                  OF(cross, square, jw_dims(3))};
    check_all(functions, COUNT(functions));
    if (!on_simulator())
        check_second_derivatives(functions, COUNT(functions));
}

TEST(spectra_have_gradients)
{
    const function functions[] = {OF(eigvalsh, jw_dims(2, 3, 3)), OF(svdvals, jw_dims(2, 4)),
                                  OF(spectra, jw_dims(3, 3)), OF(nuclear_norm, jw_dims(4, 2))};
    check_all(functions, COUNT(functions));
}

static jw_array gradient_of(jw_array y, jw_array x)
{
    jw_array gradient;
    jw_grad(jw_sum(y, JW_ALL), 1, &x, &gradient);
    return gradient;
}

TEST(norms_of_zero_have_gradients_of_zero)
{
    const double powers[] = {2, 1, 3, 1.5, 0.5, -1, INFINITY, -INFINITY};
    jw_array x = jw_zeros(JW_F64, jw_dims(2, 2));
    jw_scope scope = jw_begin_grad();
    for (size_t i = 0; i < COUNT(powers); i++)
        assert_equal(gradient_of(jw_vector_norm(x, JW_ALL, powers[i]), x), download(x));
    for (jw_norm norm = JW_NORM_FROBENIUS; norm <= JW_NORM_MINUS_INF; norm++)
        assert_equal(gradient_of(jw_matrix_norm(x, norm), x), download(x));
    jw_end(scope);
}

TEST(the_gradient_of_a_singular_determinant_is_its_cofactors)
{
    jw_array x = MATRIX(2, 1, 2, 3, 6), zeros = jw_zeros(JW_F64, jw_dims(3, 3));
    jw_scope scope = jw_begin_grad();
    assert_close(gradient_of(jw_det(x), x), download(MATRIX(2, 6, -3, -2, 1)), 1e-14);
    assert_close(gradient_of(jw_det(zeros), zeros), download(zeros), 1e-14);
    x = jw_from_diagonal(VECTOR(JW_F32, 0x1p13, 0x1p-13, 0), 0);
    assert_close(gradient_of(jw_det(x), x), download(jw_from_diagonal(VECTOR(JW_F32, 0, 0, 1), 0)),
                 1e-6);
    x = jw_from_diagonal(VECTOR(JW_F32, 1e25, 0), 0);
    assert_close(gradient_of(jw_det(x), x), download(jw_from_diagonal(VECTOR(JW_F32, 0, 1e25), 0)),
                 1e-6);
    x = jw_cast(MATRIX(2, 0x1p-54, 1, 0, 0), JW_F32);
    assert_close(gradient_of(jw_det(x), x), download(jw_cast(MATRIX(2, 0, 0, -1, 0), JW_F32)),
                 1e-6);
    jw_end(scope);
}

TEST(the_second_derivative_of_a_singular_determinant_is_nan_where_it_matters)
{
    jw_array x = MATRIX(2, 1, 2, 3, 6);
    jw_scope scope = jw_begin_grad();
    jw_array second = gradient_of(gradient_of(jw_det(x), x), x);
    assert_true(jw_item(jw_all(jw_isnan(second), JW_ALL)));
    jw_array of_square = gradient_of(jw_mul(jw_det(x), jw_det(x)), x);
    assert_close(gradient_of(jw_slice(of_square, jw_at(0), jw_at(0)), x),
                 download(MATRIX(2, 72, -36, -24, 12)), 1e-14);
    jw_end(scope);
}

TEST(a_determinant_out_of_range_spoils_no_derivative_of_zero)
{
    jw_array huge = jw_from_diagonal(VECTOR(JW_F32, 1e20, 1e20, 0, 0), 0);
    jw_array tiny = jw_from_diagonal(VECTOR(JW_F32, 1e-30, 1e-30, 1e-30, 1e-30), 0);
    jw_scope scope = jw_begin_grad();
    assert_false(jw_item(jw_any(gradient_of(jw_det(huge), huge), JW_ALL)));
    assert_false(jw_item(jw_any(gradient_of(gradient_of(jw_det(tiny), tiny), tiny), JW_ALL)));
    jw_end(scope);
}

TEST(what_has_no_gradient_says_so)
{
    jw_array x = MATRIX(2, 2, 1, 1, 3), part;
    jw_scope scope = jw_begin_grad();
    assert_ok(jw_lu(x, NULL, NULL, &part));
    assert_refused(gradient_of(part, x), JW_ERR_ARG, "jw_lu has no gradient");
    assert_ok(jw_qr(x, JW_REDUCED, NULL, &part));
    assert_refused(gradient_of(part, x), JW_ERR_ARG, "jw_qr has no gradient");
    assert_ok(jw_eigh(x, NULL, &part));
    assert_refused(gradient_of(part, x), JW_ERR_ARG, "eigenvectors have no gradient");
    assert_ok(jw_svd(x, JW_REDUCED, &part, NULL, NULL));
    assert_refused(gradient_of(part, x), JW_ERR_ARG, "singular vectors have no gradient");
    assert_refused(gradient_of(jw_abs(jw_eigvals(x)), x), JW_ERR_ARG,
                   "jw_eigvals have no gradient");
    assert_refused(gradient_of(gradient_of(jw_eigvalsh(x), x), x), JW_ERR_ARG,
                   "no second derivative");
    jw_end(scope);
}

/* ---- Loops and threads ---- */

/* Each pass halves x, and has launches enough for a GPU to replay them. */
static void halve(jw_array *x, jw_array twice)
{
    jw_scope scope = jw_begin();
    jw_set(x, jw_solve(twice, jw_solve(twice, jw_mul(*x, 2))));
    assert_ok(jw_eval(*x));
    jw_end(scope);
}

TEST(a_loop_of_solves_settles_and_still_reports_failures)
{
    for (size_t i = 0; i < COUNT(orders); i++) {
        jw_array twice = jw_mul(eye(orders[i]), 2), zeros = jw_mul(twice, 0), x = ones(orders[i]);
        assert_ok(jw_eval(twice, zeros, x));
        halve(&x, twice);
        cost start = begin_counting();
        for (int pass = 0; pass < 11; pass++)
            halve(&x, twice);
        assert_int_equal(cost_since(start).plans, 0);
        assert_at_most(cost_since(start).launches, 11 * 8);
        assert_equal(jw_mul(x, 4096), download(ones(orders[i])));
        halve(&x, zeros);
        assert_fails(jw_sync(), JW_ERR_MATRIX, "singular");
    }
}

static void *find_determinant(void *result)
{
    jw_scope scope = jw_begin();
    *(double *)result = jw_item(jw_det(jw_flip(eye(on_gpu() ? 42 : 402), jw_along(0))));
    jw_end(scope);
    return NULL;
}

/* OpenBLAS's parallel LU takes megabytes. */
TEST(a_thread_with_a_small_stack_can_factorise)
{
    pthread_attr_t attributes;
    pthread_t thread;
    double determinant = 0;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    assert_int_equal(pthread_create(&thread, &attributes, find_determinant, &determinant), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_near(determinant, -1, 0);
}

TEST(norms_of_low_orders_stay_in_range)
{
    jw_array x = VECTOR(JW_F32, 0x1p60, 0x1p-100), y = VECTOR(JW_F32, 0x1p100, 0x1p-100);
    jw_array tiny = jw_full(JW_F32, jw_dims(4), 0x1p-100);
    assert_near(jw_item(jw_vector_norm(tiny, JW_ALL, 0x1p-6)), 0x1p28, 0x1p8);
    assert_near(jw_item(jw_vector_norm(x, JW_ALL, 0x1p-5)) / 0x1p60, pow(1 + 0x1p-5, 32), 1e-6);
    jw_scope scope = jw_begin_grad();
    assert_close(gradient_of(jw_vector_norm(x, JW_ALL, 0.5), x),
                 download(VECTOR(JW_F32, 1, 0x1p80)), 1e-6);
    x = VECTOR(JW_F32, 1, 0x1p-100);
    assert_close(gradient_of(jw_vector_norm(x, JW_ALL, 0.5), x),
                 download(VECTOR(JW_F32, 1, 0x1p50)), 1e-6);
    assert_close(gradient_of(jw_vector_norm(y, JW_ALL, -2), y), download(VECTOR(JW_F32, 0, 1)),
                 1e-6);
    jw_end(scope);
}

/* Some builds of LAPACK multiply by a pivot's reciprocal, which is then infinite. */
TEST(a_subnormal_pivot_spoils_no_determinant_on_the_cpu)
{
    const jw_dtype types[] = {JW_F32, JW_F64, JW_C64, JW_C128};
    if (on_gpu())
        skip();
    for (size_t i = 0; i < COUNT(types); i++) {
        double pivot = i % 2 ? 0x1p-1030 : 0x1p-130;
        jw_array batch =
            jw_with_slice(spoilt_batch(40, 1), pivot, jw_at(1), jw_at(1), jw_at(0), jw_at(0));
        assert_values(jw_cast(jw_real(jw_det(jw_cast(batch, types[i]))), JW_F64), JW_F64, 1, 1, 1,
                      1, pivot, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_matrix_that_fails_is_named_at_the_next_wait),
        CASE(a_singular_matrix_has_a_determinant_and_factors),
        CASE(a_determinant_survives_a_product_that_leaves_the_range),
        CASE(bad_arguments_are_refused),
        CASE(an_array_that_is_none_is_refused_by_all),
        CASE(gradients_agree_with_differences_twice_over),
        CASE(spectra_have_gradients),
        CASE(norms_of_zero_have_gradients_of_zero),
        CASE(the_gradient_of_a_singular_determinant_is_its_cofactors),
        CASE(the_second_derivative_of_a_singular_determinant_is_nan_where_it_matters),
        CASE(a_determinant_out_of_range_spoils_no_derivative_of_zero),
        CASE(what_has_no_gradient_says_so),
        CASE(a_loop_of_solves_settles_and_still_reports_failures),
        CASE(a_thread_with_a_small_stack_can_factorise),
        CASE(norms_of_low_orders_stay_in_range),
        CASE(a_subnormal_pivot_spoils_no_determinant_on_the_cpu),
    };
    return RUN_TESTS(tests);
}
