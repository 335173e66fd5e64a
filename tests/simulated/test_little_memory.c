/* A GPU of 8 MiB, with no memory_limit to warn of it. */
#include "simulator/simulator.h"
#include "support/assertions.h"

enum { SCANS = 24, PASSES = 6 };

/* Returns how many graphs it launched. */
static long scan_in_a_loop(int side, int passes)
{
    long before = simulator_calls("cuGraphLaunch");
    jw_array x = jw_zeros(JW_F64, jw_dims(side, side));
    for (int pass = 0; pass < passes; pass++) {
        jw_scope scope = jw_begin();
        jw_array sums = jw_with_slice(x, pass, jw_at(-1));
        for (int i = 0; i < SCANS; i++)
            sums = jw_cumsum(sums, 0);
        assert_near(jw_item(jw_end_with(scope, jw_sum(sums, JW_ALL))), pass * side, 0);
    }
    return simulator_calls("cuGraphLaunch") - before;
}

/* It has room for a few of the sums, but not for all those of a batch. */
TEST(a_loop_that_fits_the_gpu_still_fits_when_it_is_hot)
{
    assert_int_equal(scan_in_a_loop(256, PASSES), 0);
}

TEST(a_loop_is_replayed_once_there_is_room)
{
    jw_array crowd = jw_uniform(JW_F64, jw_dims(6, 1024, 128), jw_seed(1));
    assert_ok(jw_eval(crowd));
    assert_int_equal(scan_in_a_loop(128, PASSES), 0);
    jw_release(crowd);
    assert_true(scan_in_a_loop(128, 3 * PASSES) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_loop_that_fits_the_gpu_still_fits_when_it_is_hot),
        CASE(a_loop_is_replayed_once_there_is_room),
    };
    return RUN_TESTS(tests);
}
