/* Tasks and their loads. Times are faked, so that nothing depends on the machine's speed. */
#include "gate.h"

#include <math.h>

enum { TASKS = 6 };

static jw_group team;
static jw_task tasks[TASKS];

/* The second array starts as none. */
static jw_status advance(jw_array *arrays, void *on)
{
    if (on)
        jw_use_stream(*(jw_stream *)on);
    jw_set(&arrays[1], arrays[0]);
    return jw_set(&arrays[0], jw_add(jw_mul(arrays[0], 2), 1));
}

static void start_tasks(jw_device other, jw_stream *on)
{
    team = jw_group_new(2, (jw_device[]){jw_current_device(), other});
    for (int i = 0; i < TASKS; i++)
        tasks[i] = jw_task_new(team, 0, advance, on, 2, (jw_array[]){floats((float)i), {0}});
    assert_ok(jw_error());
}

static void check_after_rounds(int rounds)
{
    assert_ok(jw_group_sync(team));
    for (int i = 0; i < TASKS; i++) {
        assert_floats(jw_task_array(tasks[i], 0), (float)((i + 1) << rounds) - 1);
        assert_floats(jw_task_array(tasks[i], 1), (float)((i + 1) << (rounds - 1)) - 1);
        assert_int_equal(jw_device_of(jw_task_array(tasks[i], 0)).id,
                         jw_worker_device(team, jw_task_rank(tasks[i])).id);
        assert_ok(jw_task_free(tasks[i]));
    }
    assert_ok(jw_group_free(team));
}

TEST(given_loads_are_evened_with_few_moves)
{
    start_tasks(jw_cpu(), NULL);
    for (int i = 0; i < TASKS; i++)
        assert_ok(jw_task_set_load(tasks[i], i == 2 ? 5 : 1));
    assert_ok(jw_group_run_tasks(team));
    assert_true(jw_group_imbalance(team) == 2 && jw_worker_load(team, 0) == 10);
    assert_int_equal(jw_group_rebalance(team), 1);
    assert_true(jw_task_rank(tasks[2]) == 1 && jw_group_imbalance(team) == 1);
    assert_int_equal(jw_group_rebalance(team), 0);
    assert_ok(jw_task_move(tasks[0], 1));
    assert_fails(jw_task_move(tasks[0], 2), JW_ERR_ARG, "no rank 2");
    assert_true(jw_worker_load(team, 1) == 6);
    assert_ok(jw_group_run_tasks(team));
    check_after_rounds(2);
}

TEST(tasks_move_with_their_work_in_flight_and_nothing_waits)
{
    start_tasks(jw_current_device(), &first);
    for (int round = 0; round < 2; round++) /* so that the pool has what it needs */
        assert_ok(jw_group_run_tasks(team));
    for (int i = 0; i < TASKS; i++)
        jw_task_set_load(tasks[i], 1);
    shut_gate(first);
    assert_ok(jw_group_run_tasks(team));
    int64_t downloaded = jw_counter("downloaded_bytes");
    assert_int_equal(jw_group_rebalance(team), TASKS / 2);
    assert_ok(jw_group_run_tasks(team));
    assert_false(jw_stream_done(first));
    assert_int_equal(jw_counter("downloaded_bytes"), downloaded);
    open_gate();
    check_after_rounds(4);
}

static double lap_seconds;

static jw_status fake_time(const mark *from, const mark *to, time_kind kind, double *seconds)
{
    (void)from, (void)to, (void)kind;
    *seconds = lap_seconds;
    return JW_OK;
}

static double load_after_round(double seconds)
{
    lap_seconds = seconds;
    assert_ok(jw_group_run_tasks(team));
    assert_ok(jw_group_sync(team));
    jw_group_imbalance(team); /* reads every task's laps while they take this long */
    return jw_task_load(tasks[0]);
}

TEST(a_load_is_the_median_of_the_rounds_that_were_measured)
{
    changed_backend()->time_between = fake_time;
    start_tasks(jw_current_device(), NULL);
    assert_ok(jw_group_measure_every(team, 5));
    assert_true(jw_task_load(tasks[0]) == 0);
    assert_true(load_after_round(9) == 9);
    assert_true(load_after_round(1) == 1);
    assert_true(load_after_round(2) == 2);
    assert_true(load_after_round(0.5) == 2); /* not measured */
    assert_true(load_after_round(0.5) == 1);
    jw_task_set_load(tasks[0], 7);
    assert_true(jw_task_load(tasks[0]) == 7 && jw_worker_load(team, 0) == 12);
    jw_task_set_load(tasks[0], -1);
    assert_true(jw_task_load(tasks[0]) == 1);
    check_after_rounds(5);
}

TEST(a_load_appears_once_the_work_is_done)
{
    start_tasks(jw_current_device(), &first);
    assert_ok(jw_group_measure_every(team, 0));
    for (int round = 0; round < 2; round++)
        assert_ok(jw_group_run_tasks(team));
    assert_ok(jw_group_measure_every(team, 1));
    shut_gate(first);
    assert_ok(jw_group_run_tasks(team));
    assert_true(jw_worker_load(team, 0) == 0);
    open_gate();
    assert_ok(jw_group_sync(team));
    assert_true(jw_task_load(tasks[0]) > 0);
    check_after_rounds(3);
}

TEST(tasks_of_unknown_load_are_spread_by_number)
{
    start_tasks(jw_current_device(), NULL);
    assert_int_equal(jw_group_rebalance(team), TASKS / 2);
    assert_ok(jw_group_run_tasks(team));
    check_after_rounds(1);
}

static jw_status meddle(jw_array *arrays, void *context)
{
    (void)arrays;
    return context ? jw_task_free(tasks[0]) : jw_group_rebalance(team) < 0 ? jw_error() : JW_OK;
}

TEST(a_failing_task_is_named_and_stops_no_other)
{
    start_tasks(jw_current_device(), NULL);
    for (int frees = 0; frees < 2; frees++) {
        jw_task meddler = jw_task_new(team, 1, meddle, frees ? &team : NULL, 0, NULL);
        assert_fails(jw_group_run_tasks(team), JW_ERR_BUSY, "worker 1 of 2: task ",
                     "group is running");
        assert_ok(jw_task_free(meddler));
    }
    assert_fails(jw_group_free(team), JW_ERR_BUSY, "a task");
    assert_fails(jw_task_set_load(tasks[0], NAN), JW_ERR_ARG, "nan");
    assert_fails(jw_group_measure_every(team, -1), JW_ERR_ARG, "-1");
    jw_task_array(tasks[0], 2);
    assert_fails(jw_error(), JW_ERR_ARG, "none at 2");
    assert_int_equal(jw_task_new(team, 2, advance, NULL, 0, NULL).id, 0);
    assert_fails(jw_error(), JW_ERR_ARG, "no rank 2");
    assert_int_equal(jw_task_new(team, 0, advance, NULL, 2, (jw_array[]){floats(1), {99}}).id, 0);
    assert_fails(jw_error(), JW_ERR_HANDLE, "jw_task_new");
    assert_int_equal(jw_task_new(team, 0, advance, NULL, (1 << 20) + 1, &(jw_array){0}).id, 0);
    assert_fails(jw_error(), JW_ERR_LIMIT, "1048576");
    assert_int_equal(jw_group_new(1025, NULL).id, 0);
    assert_fails(jw_error(), JW_ERR_LIMIT, "1024");
    check_after_rounds(2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_CASE(given_loads_are_evened_with_few_moves),
        STREAM_CASE(tasks_move_with_their_work_in_flight_and_nothing_waits),
        STREAM_CASE(a_load_is_the_median_of_the_rounds_that_were_measured),
        STREAM_CASE(a_load_appears_once_the_work_is_done),
        STREAM_CASE(tasks_of_unknown_load_are_spread_by_number),
        STREAM_CASE(a_failing_task_is_named_and_stops_no_other),
    };
    return RUN_TESTS(tests);
}
