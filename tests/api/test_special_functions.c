/* Functions that libraries get wrong at the ends of the range, and the derivatives of jw_lgamma. */
#include "support/host_ops.h"
#include "support/tiers.h"
#include "whole_range.h"

/* Half are anywhere, and half are where lgamma has its poles and zeros, and erfc its tail. */
static tensor points(jw_dtype dtype)
{
    rng random = {dtype};
    tensor x = tensor_reals(&random, dtype, jw_dims(under_racecheck() ? 256 : 8192), -28, 28);
    for (int64_t i = 0; i < x.size; i += 2)
        x.at[i] = any_float(&random, dtype);
    return x;
}

static jw_array derivative(jw_array y, jw_array x) { return pulled_back(y, jw_int(1), x); }

TEST(the_values_are_right_over_the_whole_range)
{
    const op *functions[] = {op_named("erfc"), op_named("lgamma"), op_named("log1p"),
                             op_named("sinh"), op_named("cosh"),   op_named("asinh"),
                             op_named("acosh")};
    for (size_t d = 0; d < COUNT(float_dtypes); d++) {
        tensor x = points(float_dtypes[d]);
        for (size_t i = 0; i < COUNT(functions); i++)
            check_op(HERE, functions[i], &x, download(functions[i]->call((jw_array[]){upload(x)})));
    }
}

TEST(hyperbolic_functions_are_finite_as_long_as_their_values_are)
{
    const op *functions[] = {op_named("sinh"), op_named("cosh")};
    tensor ends[] = {tensor_of(JW_F32, NUMBERS(88.5, 88.75, 89.25, -89.25, 89.5)),
                     tensor_of(JW_F64, NUMBERS(709.5, 710, 710.25, -710.25, 710.5))};
    for (const tensor *x = ends; x < ends + COUNT(ends); x++)
        for (size_t i = 0; i < COUNT(functions); i++)
            check_op(HERE, functions[i], x, download(functions[i]->call((jw_array[]){upload(*x)})));
}

TEST(lgamma_is_finite_as_long_as_its_value_is)
{
    tensor ends[] = {tensor_of(JW_F32, NUMBERS(4e36, 4.1e36)),
                     tensor_of(JW_F64, NUMBERS(2.55e305, 2.56e305))};
    for (size_t i = 0; i < COUNT(ends); i++)
        assert_values(jw_isfinite(jw_lgamma(upload(ends[i]))), JW_BOOL, 1, 0);
}

TEST(lgamma_leaves_signgam_alone)
{
    if (on_simulator()) /* whose GPU calls the host's lgamma */
        skip();
    signgam = 7;
    assert_ok(jw_eval(jw_lgamma(VECTOR(JW_F32, -0.5)), jw_lgamma(VECTOR(JW_F64, -0.5))));
    assert_near(jw_item(jw_lgamma(jw_float(-0.5))), logl(2 * sqrtl(M_PIl)), 1e-6);
    assert_int_equal(signgam, 7);
}

TEST(the_gradient_of_lgamma_keeps_its_digits_beside_its_root)
{
    jw_array single = VECTOR(JW_F32, 0x1.762d86p0), twice = VECTOR(JW_F64, 0x1.762d86356be3fp0);
    number want = polygamma(0, 0x1.762d86p0);
    jw_begin_grad();
    assert_near(jw_item(derivative(jw_lgamma(single), single)), want, 4 * ulp_at(JW_F32, want));
    assert_near(jw_item(derivative(jw_lgamma(twice), twice)), -9.2412655217294275e-17, 1e-31);
}

TEST(the_gradient_of_lgamma_at_its_poles_and_ends)
{
    for (size_t d = 0; d < COUNT(float_dtypes); d++) {
        jw_array x = VECTOR(float_dtypes[d], 0, -0.0, -1, -4096, INFINITY, -INFINITY, NAN);
        jw_begin_grad();
        assert_values(derivative(jw_lgamma(x), x), float_dtypes[d], -INFINITY, INFINITY, NAN, NAN,
                      INFINITY, NAN, NAN);
    }
}

/* The third derivative's terms cancel below 0, where they are about as large as 2 pi^3. */
static void check_derivative(int order, tensor x, tensor got)
{
    for (int64_t i = 0; i < x.size; i++) {
        number want = polygamma(order, x.at[i]), size = fabsl(want);
        if (!is_representable(x.dtype, want) || size < smallest_normal(x.dtype))
            continue;
        describe("order %d at %s %La", order, jw_dtype_name(x.dtype), x.at[i]);
        size += order == 2 && x.at[i] < 0 ? 62 : 0;
        assert_rounds_to(got.at[i], want, x.dtype, 12 * order * ulp_at(x.dtype, size));
    }
}

TEST(lgamma_has_further_derivatives)
{
    for (jw_dtype dtype = JW_F32; dtype <= JW_F64; dtype++) {
        tensor host = points(dtype);
        jw_array x = upload(host);
        jw_begin_grad();
        jw_array second = derivative(derivative(jw_lgamma(x), x), x);
        check_derivative(1, host, download(second));
        check_derivative(2, host, download(derivative(second, x)));
    }
}

static size_t gradient_of_lgamma(const void *host, jw_array *results)
{
    jw_array x = upload(*(const tensor *)host);
    jw_scope scope = jw_begin_grad();
    results[0] = jw_end_with(scope, derivative(jw_lgamma(x), x));
    assert_ok(jw_eval(results[0]));
    return 1;
}

TEST(the_gradient_of_lgamma_has_the_same_bits_on_every_tier)
{
    skip_unless_compiling();
    for (jw_dtype dtype = JW_F32; dtype <= JW_F64; dtype++) {
        tensor x = points(dtype);
        assert_tiers_agree(gradient_of_lgamma, &x);
    }
}

TEST(the_least_subnormal_is_its_own_log1p_and_asinh)
{
    const jw_dtype types[] = {JW_F32, JW_F64};
    if (on_gpu()) /* whose library promises only an ulp or more */
        skip();
    for (size_t i = 0; i < COUNT(types); i++) {
        tensor x = tensor_of(types[i], NUMBERS(ulp_at(types[i], 0), -ulp_at(types[i], 0)));
        assert_same(jw_log1p(upload(x)), x);
        assert_same(jw_asinh(upload(x)), x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_gradient_of_lgamma_has_the_same_bits_on_every_tier),
        CASE(the_values_are_right_over_the_whole_range),
        CASE(hyperbolic_functions_are_finite_as_long_as_their_values_are),
        CASE(lgamma_is_finite_as_long_as_its_value_is),
        CASE(lgamma_leaves_signgam_alone),
        CASE(the_gradient_of_lgamma_keeps_its_digits_beside_its_root),
        CASE(the_gradient_of_lgamma_at_its_poles_and_ends),
        CASE(lgamma_has_further_derivatives),
        CASE(the_least_subnormal_is_its_own_log1p_and_asinh),
    };
    return RUN_TESTS(tests);
}
