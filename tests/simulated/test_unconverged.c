/* An iteration that does not converge. No known matrix causes that, so the simulator has to. */
#include <jitweld_linalg.h>

#include "simulator/simulator.h"
#include "support/assertions.h"

enum { ORDER = 40 }; /* too large for our own kernels */

static void check_that_it_fails_once(jw_array (*decompose)(jw_array), const char *message)
{
    jw_array matrix = jw_eye(JW_F64, ORDER, ORDER, 0);
    simulator_stall_iterations(true);
    assert_ok(jw_eval(decompose(matrix)));
    assert_fails(jw_sync(), JW_ERR_MATRIX, message);
    simulator_stall_iterations(false);
    assert_values(jw_sum(jw_abs(decompose(matrix)), jw_all_axes()), JW_F64, ORDER);
}

TEST(each_iteration_is_named_at_the_next_wait)
{
    check_that_it_fails_once(jw_eigvalsh, "did not converge in jw_eigvalsh");
    check_that_it_fails_once(jw_eigvals, "did not converge in jw_eigvals");
    check_that_it_fails_once(jw_svdvals, "did not converge in jw_svdvals");
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(each_iteration_is_named_at_the_next_wait)};
    return RUN_TESTS(tests);
}
