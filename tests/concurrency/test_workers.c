/* Groups and composites. */
#include "gate.h"

enum { WORKERS = 3 };

static jw_group team;

static int team_setup(void **state)
{
    harness_setup(state);
    team = jw_group_new(WORKERS, NULL);
    return team.id ? 0 : -1;
}

static int team_teardown(void **state)
{
    jw_group_free(team);
    return harness_teardown(state);
}

#define TEAM_CASE(name) cmocka_unit_test_setup_teardown(name, team_setup, team_teardown)

typedef struct {
    pthread_barrier_t all_here;
    pthread_t threads[WORKERS];
    jw_device devices[WORKERS];
    int sizes[WORKERS];
} roll_call;

static jw_status answer(int rank, int size, void *context)
{
    roll_call *roll = context;
    pthread_barrier_wait(&roll->all_here);
    roll->threads[rank] = pthread_self();
    roll->devices[rank] = jw_current_device();
    roll->sizes[rank] = size;
    return jw_use(jw_cpu());
}

TEST(the_same_threads_run_side_by_side_each_time_on_their_devices)
{
    roll_call rolls[2];
    for (int run = 0; run < 2; run++) {
        pthread_barrier_init(&rolls[run].all_here, NULL, WORKERS);
        assert_ok(jw_group_run(team, answer, &rolls[run]));
    }
    assert_int_equal(jw_group_size(team), WORKERS);
    for (int rank = 0; rank < WORKERS; rank++) {
        assert_true(pthread_equal(rolls[0].threads[rank], rolls[1].threads[rank]));
        assert_int_equal(rolls[1].devices[rank].id, jw_worker_device(team, rank).id);
        assert_int_equal(rolls[1].sizes[rank], WORKERS);
    }
}

static jw_status add_rank(int rank, int size, void *context)
{
    jw_composite parts = *(jw_composite *)context;
    (void)size;
    return jw_composite_set_part(parts, rank, jw_add(jw_composite_part(parts, rank), rank));
}

TEST(a_composite_stays_where_it_is_and_is_updated_in_place)
{
    jw_composite parts = jw_composite_split(team, floats(0, 1, 2, 3, 4, 5, 6), 0);
    assert_ok(jw_group_run(team, add_rank, &parts));
    int64_t moved = jw_counter("uploaded_bytes") + jw_counter("downloaded_bytes");
    int64_t requests = jw_pool_counter(jw_current_device(), JW_POOL_DEVICE, "requests");
    int64_t programs = jw_counter("programs");
    for (int run = 1; run < 100; run++)
        assert_ok(jw_group_run(team, add_rank, &parts));
    assert_int_equal(jw_counter("uploaded_bytes") + jw_counter("downloaded_bytes"), moved);
    assert_int_equal(jw_pool_counter(jw_current_device(), JW_POOL_DEVICE, "requests"), requests);
    assert_int_equal(jw_counter("programs"), programs);
    assert_floats(jw_composite_join(parts, 0), 0, 1, 2, 103, 104, 205, 206);
    assert_ok(jw_composite_free(parts));
}

TEST(parts_are_read_and_replaced)
{
    jw_composite parts =
        jw_composite_split(team, jw_reshape(floats(1, 2, 3, 4), jw_dims(2, 2)), -1);
    jw_array old = jw_composite_part(parts, 1);
    assert_int_equal(jw_dim(jw_composite_part(parts, 2), 1), 0);
    assert_ok(jw_composite_set_part(parts, 1, jw_neg(old)));
    assert_ok(jw_group_run(team, add_rank, &parts));
    assert_floats(old, 2, 4);
    assert_floats(jw_composite_join(parts, 1), 1, -1, 3, -3);
    assert_ok(jw_composite_free(parts));

    jw_array shared = floats(10);
    parts = jw_composite_replicate(team, shared);
    assert_ok(jw_group_run(team, add_rank, &parts));
    assert_floats(jw_composite_join(parts, 0), 10, 11, 12);
    assert_floats(shared, 10);
    assert_ok(jw_composite_free(parts));
}

TEST(workers_may_be_on_different_devices)
{
    jw_group mixed = jw_group_new(2, (jw_device[]){jw_current_device(), jw_cpu()});
    jw_composite parts = jw_composite_split(mixed, floats(1, 2, 3), 0);
    assert_int_equal(jw_device_of(jw_composite_part(parts, 1)).id, jw_cpu().id);
    assert_ok(jw_group_run(mixed, add_rank, &parts));
    assert_floats(jw_composite_join(parts, 0), 1, 2, 4);
    assert_ok(jw_composite_free(parts));
    assert_ok(jw_group_free(mixed));
}

static jw_status take_a_tangent(int rank, int size, void *x)
{
    (void)size;
    jw_item(jw_tan(jw_add(*(jw_array *)x, rank)));
    return JW_OK;
}

TEST(workers_compile_each_kernel_once)
{
    jw_array x = floats(1);
    int64_t programs = jw_counter("programs");
    int64_t kernels = jw_counter("compiles") + jw_counter("disk_hits");
    assert_ok(jw_group_run(team, take_a_tangent, &x));
    assert_int_equal(jw_counter("programs"), programs + 1);
    assert_int_equal(jw_counter("compiles") + jw_counter("disk_hits"),
                     kernels + compiles_every_kernel());
}

typedef enum { BAD_SHAPE, BAD_INDEX, OWN_STATUS, RUNS_AGAIN, FREES_GROUP, NO_MISTAKE } mistake;

static jw_status blunder(int rank, int size, void *context)
{
    jw_array x = jw_arange(JW_I32, 2);
    (void)size;
    switch (rank > 0 ? *(mistake *)context : NO_MISTAKE) {
    case BAD_SHAPE: jw_add(x, jw_arange(JW_I32, 3)); return JW_OK;
    case BAD_INDEX: return jw_eval(jw_take(x, jw_add(x, 1), 0));
    case OWN_STATUS: return rank == 2 ? JW_ERR_IO : JW_OK;
    case RUNS_AGAIN: return jw_group_run(team, blunder, context);
    case FREES_GROUP: return jw_group_free(team);
    default: jw_begin(); return JW_OK;
    }
}

static void count_report(jw_status status, const char *message, void *count)
{
    (void)status, (void)message;
    ++*(int *)count;
}

TEST(an_error_reaches_the_caller_once_with_its_rank)
{
    int reports = 0;
    jw_on_error(count_report, &reports);
    assert_fails(jw_group_run(team, blunder, &(mistake){BAD_SHAPE}), JW_ERR_SHAPE,
                 "jw_group_run: worker 1 of 3: jw_add: cannot broadcast");
    jw_on_error(NULL, NULL);
    assert_int_equal(reports, 1);
    assert_fails(jw_group_run(team, blunder, &(mistake){BAD_INDEX}), JW_ERR_INDEX, "worker 1",
                 "index 2");
    assert_fails(jw_group_run(team, blunder, &(mistake){RUNS_AGAIN}), JW_ERR_BUSY,
                 "group is running");
    assert_fails(jw_group_run(team, blunder, &(mistake){FREES_GROUP}), JW_ERR_BUSY,
                 "group is in use");
    assert_fails(jw_group_run(team, blunder, &(mistake){OWN_STATUS}), JW_ERR_IO, "worker 2");
    assert_int_equal(jw_group_failed_rank(team), 2);
    assert_ok(jw_group_run(team, blunder, &(mistake){NO_MISTAKE}));
    assert_int_equal(jw_group_failed_rank(team), -1);
}

static jw_status overreach(int rank, int size, void *parts)
{
    (void)size;
    return jw_composite_set_part(*(jw_composite *)parts, rank, jw_ones(JW_F32, jw_dims(MIB)));
}

TEST(a_part_that_cannot_be_stored_does_not_spoil_later_runs)
{
    jw_composite parts = jw_composite_new(team);
    configure("memory_limit", "1M");
    assert_fails(jw_group_run(team, overreach, &parts), JW_ERR_MEMORY, "worker 0", "memory_limit");
    assert_ok(jw_group_run(team, blunder, &(mistake){NO_MISTAKE}));
    assert_ok(jw_composite_free(parts));
}

/* Four products are enough to be replayed, which each worker does from a recording of its own. */
static jw_status turn_four_times(int rank, int size, void *context)
{
    jw_composite parts = *(jw_composite *)context;
    jw_array x = jw_composite_part(parts, rank), turn = jw_roll(jw_eye(JW_F32, 32, 32, 0), 1, 1);
    (void)size;
    for (int i = 0; i < 4; i++)
        x = jw_matmul(x, turn);
    return jw_composite_set_part(parts, rank, jw_add(x, 1));
}

TEST(workers_share_a_hot_plan)
{
    jw_array start = jw_reshape(jw_arange(JW_F32, WORKERS * 1024L), jw_dims(-1, 32));
    jw_composite parts = jw_composite_split(team, start, 0);
    for (int run = 0; run < 16; run++)
        assert_ok(jw_group_run(team, turn_four_times, &parts));
    assert_floats(jw_all(jw_eq(jw_composite_join(parts, 0), jw_add(start, 16)), JW_ALL), 1);
    assert_ok(jw_composite_free(parts));
}

static void do_nothing(jw_status status, const char *message, void *context)
{
    (void)status, (void)message, (void)context;
}

static jw_status await_a_callback(int rank, int size, void *context)
{
    (void)rank, (void)size;
    jw_when_done(jw_current_stream(), JW_NO_INBOX, do_nothing, context);
    return jw_sync();
}

static void run_team(jw_status status, const char *message, void *outcome)
{
    (void)status, (void)message;
    *(jw_status *)outcome = jw_group_run(team, await_a_callback, NULL);
}

TEST(a_callback_may_run_workers_that_wait)
{
    jw_status outcome = JW_ERR_PEER;
    jw_when_done(jw_current_stream(), JW_NO_INBOX, run_team, &outcome);
    assert_ok(jw_sync());
    assert_int_equal(outcome, JW_OK);
}

TEST(misuse_is_named)
{
    jw_composite parts = jw_composite_new(team);
    assert_fails(jw_group_free(team), JW_ERR_BUSY, "a composite");
    jw_composite_join(parts, 0);
    assert_fails(jw_error(), JW_ERR_HANDLE, "jw_composite_join: part 0", "not been set");
    assert_fails(jw_composite_set_part(parts, 3, floats(1)), JW_ERR_ARG, "no rank 3");
    assert_fails(jw_group_run(team, NULL, NULL), JW_ERR_ARG, "NULL");
    assert_ok(jw_composite_free(parts));
    assert_fails(jw_composite_set_part(parts, 0, floats(1)), JW_ERR_HANDLE, "no composite");
    assert_int_equal(jw_composite_split(team, floats(1), 1).id, 0);
    assert_fails(jw_error(), JW_ERR_ARG, "jw_composite_split", "axis");
    assert_int_equal(jw_group_new(0, NULL).id, 0);
    assert_fails(jw_error(), JW_ERR_ARG, "not 0");
    assert_int_equal(jw_group_new(2, (jw_device[]){jw_cpu(), {0}}).id, 0);
    assert_fails(jw_error(), JW_ERR_DEVICE, "jw_group_new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEAM_CASE(the_same_threads_run_side_by_side_each_time_on_their_devices),
        TEAM_CASE(a_composite_stays_where_it_is_and_is_updated_in_place),
        TEAM_CASE(parts_are_read_and_replaced),
        TEAM_CASE(workers_may_be_on_different_devices),
        TEAM_CASE(workers_compile_each_kernel_once),
        TEAM_CASE(an_error_reaches_the_caller_once_with_its_rank),
        TEAM_CASE(a_part_that_cannot_be_stored_does_not_spoil_later_runs),
        TEAM_CASE(workers_share_a_hot_plan),
        TEAM_CASE(a_callback_may_run_workers_that_wait),
        TEAM_CASE(misuse_is_named),
    };
    return RUN_TESTS(tests);
}
