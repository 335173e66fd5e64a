/* Scopes, handles and variables. */
#include "support/assertions.h"

static void assert_stale(jw_array x) { assert_refused(jw_neg(x), JW_ERR_HANDLE, "jw_neg"); }

TEST(a_handle_ends_with_its_scope_but_its_readers_do_not)
{
    jw_scope scope = jw_begin();
    jw_array x = VECTOR(JW_I32, 1, 2), y = jw_end_with(scope, jw_mul(x, 2));
    assert_refused(jw_neg(x), JW_ERR_HANDLE, "jw_neg", "is stale", "its scope ended");
    assert_fails(jw_eval(x), JW_ERR_HANDLE, "jw_eval");
    assert_values(y, JW_I32, 2, 4);
}

TEST(a_stale_handle_stays_stale_when_its_slot_is_reused)
{
    jw_array x = VECTOR(JW_I32, 1);
    jw_release(x);
    for (int i = 0; i < 70000; i++) {
        jw_array next = jw_zeros(JW_I32, SCALAR_SHAPE);
        assert_int_not_equal(next.id, x.id);
        jw_release(next);
    }
    jw_array live = VECTOR(JW_I32, 2);
    assert_stale(x);
    jw_release(x);
    assert_error(JW_ERR_HANDLE, "jw_release");
    assert_values(live, JW_I32, 2);
}

TEST(none_is_no_array_but_may_be_released)
{
    jw_release((jw_array){0});
    assert_ok(jw_error());
    assert_stale((jw_array){0});
    assert_stale((jw_array){UINT64_C(0x0012345600123456)});
}

TEST(ending_a_scope_ends_those_inside_it)
{
    jw_scope outer = jw_begin(), inner = jw_begin();
    jw_array x = VECTOR(JW_I32, 1);
    jw_end(outer);
    assert_stale(x);

    jw_begin();
    jw_array y = VECTOR(JW_I32, 2);
    jw_end(inner);
    assert_error(JW_ERR_HANDLE, "jw_end");
    jw_end(outer);
    assert_error(JW_ERR_HANDLE, "jw_end");
    assert_values(y, JW_I32, 2);
}

TEST(end_with_moves_a_handle_out_by_one_scope)
{
    jw_scope outer = jw_begin(), inner = jw_begin();
    jw_array x = jw_end_with(inner, VECTOR(JW_I32, 1));
    assert_values(x, JW_I32, 1);
    jw_end(outer);
    assert_stale(x);
}

TEST(end_with_ends_the_scope_of_an_error_value_too)
{
    jw_scope scope = jw_begin();
    jw_array x = VECTOR(JW_F32, 1);
    assert_refused(jw_end_with(scope, jw_bitwise_invert(x)), JW_ERR_DTYPE, "jw_bitwise_invert");
    assert_stale(x);
}

TEST(a_copy_shares_the_data_and_outlives_the_original)
{
    jw_array x = VECTOR(JW_I32, 1, 2);
    int64_t bytes = jw_counter("live_bytes"), handles = jw_counter("live_handles");
    jw_array copy = jw_copy(x);
    assert_int_equal(jw_counter("live_bytes"), bytes);
    assert_int_equal(jw_counter("live_handles"), handles + 1);
    jw_release(x);
    assert_values(copy, JW_I32, 1, 2);
}

TEST(a_kept_handle_lives_until_it_is_released)
{
    jw_scope scope = jw_begin();
    jw_array kept = jw_keep(jw_neg(VECTOR(JW_I32, 1)));
    jw_end(scope);
    assert_values(kept, JW_I32, -1);
    jw_release(kept);
    assert_stale(kept);
}

TEST(set_replaces_a_handle_in_its_own_scope)
{
    jw_scope outer = jw_begin();
    jw_array x = VECTOR(JW_I32, 1), old = x;
    jw_scope inner = jw_begin();
    assert_ok(jw_set(&x, VECTOR(JW_F32, 2, 3)));
    assert_ok(jw_set(&x, x));
    jw_end(inner);
    assert_stale(old);
    assert_values(x, JW_F32, 2, 3);
    jw_end(outer);
    assert_stale(x);
}

TEST(set_keeps_a_variable_that_was_none_or_kept)
{
    jw_array x = {0};
    for (int value = 1; value <= 2; value++) {
        jw_scope scope = jw_begin();
        assert_ok(jw_set(&x, VECTOR(JW_I32, value)));
        jw_end(scope);
        assert_values(x, JW_I32, value);
    }
    jw_release(x);
}

TEST(set_gives_a_weak_scalar_the_shape_and_dtype_of_the_variable)
{
    jw_array x = jw_zeros(JW_F16, jw_dims(1, 2));
    assert_ok(jw_set(&x, 3));
    assert_shape(x, 1, 2);
    assert_values(x, JW_F16, 3, 3);
}

TEST(set_refuses_a_stale_variable)
{
    jw_array x = VECTOR(JW_I32, 1), stale = jw_copy(x);
    jw_release(stale);
    assert_fails(jw_set(&stale, x), JW_ERR_HANDLE, "jw_set");
    assert_fails(jw_set(&x, stale), JW_ERR_HANDLE, "jw_set");
    assert_values(x, JW_I32, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_handle_ends_with_its_scope_but_its_readers_do_not),
        CASE(a_stale_handle_stays_stale_when_its_slot_is_reused),
        CASE(none_is_no_array_but_may_be_released),
        CASE(ending_a_scope_ends_those_inside_it),
        CASE(end_with_moves_a_handle_out_by_one_scope),
        CASE(end_with_ends_the_scope_of_an_error_value_too),
        CASE(a_copy_shares_the_data_and_outlives_the_original),
        CASE(a_kept_handle_lives_until_it_is_released),
        CASE(set_replaces_a_handle_in_its_own_scope),
        CASE(set_keeps_a_variable_that_was_none_or_kept),
        CASE(set_gives_a_weak_scalar_the_shape_and_dtype_of_the_variable),
        CASE(set_refuses_a_stale_variable),
    };
    return RUN_TESTS(tests);
}
