/* A GPU of 8 MiB, with no memory_limit to warn of it. */
#include "support/assertions.h"

/* It has room for a few of the sums, but not for all those of a batch. */
TEST(a_loop_that_fits_the_gpu_still_fits_when_it_is_hot)
{
    enum { SIDE = 256, SCANS = 24, PASSES = 6 };
    jw_array x = jw_zeros(JW_F64, jw_dims(SIDE, SIDE));
    for (int pass = 0; pass < PASSES; pass++) {
        jw_scope scope = jw_begin();
        jw_array sums = jw_with_slice(x, pass, jw_at(-1));
        for (int i = 0; i < SCANS; i++)
            sums = jw_cumsum(sums, 0);
        assert_near(jw_item(jw_end_with(scope, jw_sum(sums, JW_ALL))), pass * SIDE, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_loop_that_fits_the_gpu_still_fits_when_it_is_hot),
    };
    return RUN_TESTS(tests);
}
