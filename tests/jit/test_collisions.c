/* This program's tables of plans and programs give every key the same hash. */
#include "fixture.h"

static void check_two_graphs(void)
{
    jw_array x = floats(1, 2, 3);
    for (int pass = 0; pass < 2; pass++) {
        assert_floats(jw_mul(x, 3), 3, 6, 9);
        assert_floats(jw_sub(x, 7), -6, -5, -4);
    }
    const program *first = first_program(), *second = first->hh.next;
    assert_non_null(second);
    assert_int_equal(first->hh.hashv, second->hh.hashv);
    assert_int_equal(jw_counter("programs"), 2);
    assert_int_equal(jw_counter("plans"), 2);
}

TEST(colliding_keys_interpret_their_own_programs) { check_two_graphs(); }

TEST(colliding_keys_run_their_own_kernels)
{
    configure("jit", "sync");
    check_two_graphs();
    assert_int_equal(jw_counter("compiles"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JIT_CASE(colliding_keys_interpret_their_own_programs),
        JIT_CASE(colliding_keys_run_their_own_kernels),
    };
    return RUN_TESTS(tests);
}
