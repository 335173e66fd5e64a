/* What a GPU can still multiply where cuBLAS is missing. */
#include "support/assertions.h"
#include "support/host_reductions.h"
#include "support/host_views.h"

TEST(a_layer_of_halves_needs_no_library)
{
    enum { ROWS = 5, INPUTS = 710, OUTPUTS = 750 };
    rng random = {1};
    tensor x = tensor_integers(&random, JW_BF16, jw_dims(ROWS, INPUTS), -1, 1);
    tensor weights = tensor_integers(&random, JW_BF16, jw_dims(INPUTS, OUTPUTS), -1, 1);
    tensor want = host_matmul(x, weights);
    const jw_matmul_options wider = {sizeof wider, .dtype = JW_F32};
    assert_equal(jw_matmul(upload(x), upload(weights)), want);
    assert_equal(jw_matmul_with(jw_cast(upload(x), JW_F16),
                                jw_transpose(upload(host_cast(host_transpose(weights), JW_F16))),
                                &wider),
                 host_cast(want, JW_F32));
}

TEST(a_product_of_many_multiplications_names_what_it_lacks)
{
    jw_array x = jw_ones(JW_F32, jw_dims(832, 832));
    assert_fails(jw_eval(jw_matmul(x, x)), JW_ERR_DEVICE, "large products need cuBLAS");
}

/* The plan runs often enough to be replayed, and its first kernel overwrites the old x. */
TEST(an_update_before_a_call_that_fails_is_made_once)
{
    jw_array weights = jw_ones(JW_F32, jw_dims(832, 832)), x = JW_NONE;
    assert_ok(jw_set(&x, jw_zeros_like(weights)));
    assert_ok(jw_eval(x, weights));
    for (int pass = 1; pass <= 6; pass++) {
        jw_scope scope = jw_begin();
        assert_ok(jw_set(&x, jw_add(x, 1)));
        jw_array total = jw_sum(jw_cumsum(jw_mul(jw_matmul(x, weights), 2), 0), JW_ALL);
        assert_fails(jw_eval(x, total), JW_ERR_DEVICE, "need cuBLAS");
        jw_end(scope);
        assert_values(jw_slice(x, jw_at(0), jw_at(0)), JW_F32, pass);
    }
    jw_release(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_layer_of_halves_needs_no_library),
        CASE(a_product_of_many_multiplications_names_what_it_lacks),
        CASE(an_update_before_a_call_that_fails_is_made_once),
    };
    return RUN_TESTS(tests);
}
