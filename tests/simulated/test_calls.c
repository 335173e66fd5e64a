/* The library takes the paths that the other tests on the simulator are meant to cover. */
#include "simulator/simulator.h"
#include "support/mixed_work.h"

enum { PASSES = 12, STAGES = 6, ADDED = PASSES * STAGES };

/* Adds ADDED to a 2 x 2 matrix, by a kernel for each stage. */
static jw_array count_up(jw_array x)
{
    jw_array identity = jw_reshape(VECTOR(JW_F32, 1, 0, 0, 1), jw_dims(2, 2));
    for (int pass = 0; pass < PASSES; pass++) {
        jw_scope scope = jw_begin();
        jw_array next = x;
        for (int stage = 0; stage < STAGES; stage++)
            next = jw_add(jw_matmul(next, identity), 1);
        jw_set(&x, next);
        jw_end(scope);
        assert_ok(jw_eval(x));
    }
    return x;
}

static jw_array stored_zeros(void) { return jw_reshape(VECTOR(JW_F32, 0, 0, 0, 0), jw_dims(2, 2)); }

TEST(a_repeated_plan_is_replayed_as_one_graph)
{
    assert_values(count_up(stored_zeros()), JW_F32, ADDED, ADDED, ADDED, ADDED);
    assert_in_range(simulator_calls("cuGraphInstantiateWithFlags"), 1, 2); /* x alternates */
    assert_in_range(simulator_calls("cuGraphLaunch"), 2, PASSES);
}

TEST(compiled_kernels_take_the_interpreters_place_in_a_graph)
{
    assert_ok(jw_configure("jit", "off"));
    jw_array x = count_up(stored_zeros());
    int64_t interpreted = jw_counter("interpreted_launches");
    long graphs = simulator_calls("cuGraphInstantiateWithFlags");
    long launches = simulator_calls("cuGraphLaunch");
    assert_true(interpreted >= ADDED && launches > 0);

    assert_ok(jw_configure("jit", "sync"));
    assert_values(count_up(x), JW_F32, 2 * ADDED, 2 * ADDED, 2 * ADDED, 2 * ADDED);
    assert_true(simulator_calls("cuGraphLaunch") >= launches + PASSES - 2);
    assert_true(simulator_calls("cuGraphInstantiateWithFlags") > graphs);
    assert_int_equal(jw_counter("interpreted_launches"), interpreted);
}

TEST(a_large_product_goes_to_cublas)
{
    enum { SIDE = 832 };
    jw_array x = jw_full(JW_F32, jw_dims(SIDE, SIDE), 2);
    assert_values(jw_slice(jw_matmul(x, x), jw_span(0, 1), jw_span(0, 1)), JW_F32, 4 * SIDE);
    assert_int_equal(simulator_calls("cublasGemmStridedBatchedEx_64"), 1);
}

/* ---- Calls in graphs ---- */

typedef struct {
    long graphs, captures, patches, single_launches;
} driver_use;

static driver_use use_since(driver_use start)
{
    return (driver_use){simulator_calls("cuGraphLaunch") - start.graphs,
                        simulator_calls("cuStreamEndCapture") - start.captures,
                        simulator_calls("cuGraphExecKernelNodeSetParams") - start.patches,
                        simulator_calls("cuLaunchKernelEx") + simulator_calls("simulator_launch") +
                            simulator_calls("cublasGemmStridedBatchedEx_64") -
                            start.single_launches};
}

typedef void loop_body(jw_array *arrays, int pass);

static driver_use run_passes(loop_body *body, jw_array *arrays, int count)
{
    driver_use start = use_since((driver_use){0});
    for (int pass = 0; pass < count; pass++) {
        jw_scope scope = jw_begin();
        body(arrays, pass);
        jw_end(scope);
        assert_ok(jw_eval(arrays[0]));
    }
    return use_since(start);
}

static void assert_settles(loop_body *body, jw_array *arrays, int within, int batches)
{
    enum { WATCHED = 2 };
    run_passes(body, arrays, within);
    driver_use settled = run_passes(body, arrays, WATCHED);
    assert_int_equal(settled.graphs, WATCHED * batches);
    assert_int_equal(settled.captures, 0);
    assert_int_equal(settled.patches, 0);
    assert_int_equal(settled.single_launches, 0);
}

static void use_every_call(jw_array *arrays, int pass)
{
    (void)pass;
    jw_set(&arrays[0], through_routines(through_product(arrays[1], 0, arrays[1])));
}

TEST(a_settled_loop_of_calls_is_one_graph_a_pass)
{
    jw_array arrays[] = {jw_int(0), random_array(1, jw_dims(LARGE_SIDE, LARGE_SIDE))};
    assert_settles(use_every_call, arrays, 5, 1);
}

/* A scan cannot write over its operand, so the state alternates between two buffers. */
static void advance_state(jw_array *arrays, int pass)
{
    (void)pass;
    jw_array next = arrays[0];
    for (int stage = 0; stage < 50; stage++)
        next = jw_matmul(jw_cumsum(next, 0), arrays[0]);
    jw_set(&arrays[0], jw_cumsum(jw_sin(next), 0));
}

TEST(a_loop_of_several_batches_settles_although_its_state_moves)
{
    configure("max_depth", "1000");
    assert_settles(advance_state, (jw_array[]){random_array(1, jw_dims(4, 4))}, 12, 2);
}

enum { LAYERS = 10 };

/* Every layer is the same plan, whose calls read other addresses. */
static void go_through_layers(jw_array *arrays, int pass)
{
    (void)pass;
    for (int layer = 1; layer <= LAYERS; layer++) {
        jw_scope scope = jw_begin();
        jw_set(&arrays[0], jw_sin(jw_cumsum(jw_cos(jw_cumsum(arrays[layer], 0)), 1)));
        jw_end(scope);
        assert_ok(jw_eval(arrays[0]));
    }
}

TEST(a_plan_that_serves_many_layers_is_replayed_for_each)
{
    jw_array arrays[1 + LAYERS] = {jw_int(0)};
    for (int layer = 1; layer <= LAYERS; layer++)
        arrays[layer] = random_array(1, jw_dims(4, 4));
    assert_settles(go_through_layers, arrays, 8, LAYERS);
}

/* The total could take a buffer that the calls have finished with, and so deprive them of it. */
static void keep_a_total(jw_array *arrays, int pass)
{
    (void)pass;
    jw_array next = arrays[1];
    for (int stage = 0; stage < 40; stage++)
        next = jw_sin(jw_cumsum(next, 0));
    jw_set(&arrays[0], jw_sum(next, JW_ALL));
}

TEST(results_that_are_kept_do_not_move_the_calls)
{
    enum { KEPT = 16 };
    jw_array arrays[2] = {jw_int(0), random_array(1, jw_dims(100))};
    driver_use last;
    configure("max_depth", "1000");
    for (int pass = 0; pass < KEPT; pass++) {
        arrays[0] = jw_int(0);
        last = run_passes(keep_a_total, arrays, 1);
    }
    assert_int_equal(last.single_launches + last.captures, 0);
}

static void read_next_input(jw_array *arrays, int pass)
{
    jw_set(&arrays[0], through_routines(arrays[1 + pass]));
}

TEST(calls_whose_addresses_keep_changing_are_not_captured)
{
    enum { TRIES = 20 };
    jw_array arrays[1 + TRIES];
    for (size_t i = 0; i < COUNT(arrays); i++)
        arrays[i] = random_array(1, jw_dims(MIXED_LENGTH));
    run_passes(read_next_input, arrays, 1);
    tensor first = download(arrays[0]);
    assert_int_equal(run_passes(read_next_input, arrays, TRIES).captures, 0);
    assert_same(arrays[0], first);
}

static void read_same_input(jw_array *arrays, int pass)
{
    (void)pass;
    jw_set(&arrays[0], jw_neg(through_routines(arrays[1])));
}

TEST(failed_captures_lose_nothing_and_become_rare)
{
    jw_array arrays[] = {jw_int(0), random_array(1, jw_dims(MIXED_LENGTH))};
    run_passes(read_same_input, arrays, 1);
    tensor first = download(arrays[0]);
    simulator_spoil_captures(true);
    driver_use early = run_passes(read_same_input, arrays, 24);
    driver_use late = run_passes(read_same_input, arrays, 24);
    simulator_spoil_captures(false);
    assert_true(early.captures > 0);
    assert_in_range(late.captures, 0, 1);
    assert_int_equal(early.graphs + late.graphs, 0);
    assert_same(arrays[0], first);
    assert_true(run_passes(read_same_input, arrays, 24).graphs > 0);
    assert_same(arrays[0], first);
}

/* ---- Several GPUs ---- */

static jw_status sum_ranks(int rank, int size, void *comm)
{
    double sum = jw_item(jw_comm_all_reduce(*(jw_comm *)comm, jw_int(rank), JW_COMBINE_ADD));
    return 2 * sum == size * (size - 1) ? JW_OK : JW_ERR_ARG;
}

TEST(workers_on_two_gpus_make_collectives_by_nccl)
{
    jw_group group = jw_group_new(2, NULL);
    jw_comm comm = jw_comm_from_group(group);
    assert_ok(jw_group_run(group, sum_ranks, &comm));
    jw_comm_free(comm);
    jw_group_free(group);
    assert_int_equal(simulator_contexts(), 3);
    assert_true(simulator_calls("ncclSend") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_repeated_plan_is_replayed_as_one_graph),
        CASE(compiled_kernels_take_the_interpreters_place_in_a_graph),
        CASE(a_large_product_goes_to_cublas),
        CASE(a_settled_loop_of_calls_is_one_graph_a_pass),
        CASE(a_loop_of_several_batches_settles_although_its_state_moves),
        CASE(a_plan_that_serves_many_layers_is_replayed_for_each),
        CASE(results_that_are_kept_do_not_move_the_calls),
        CASE(calls_whose_addresses_keep_changing_are_not_captured),
        CASE(failed_captures_lose_nothing_and_become_rare),
        CASE(workers_on_two_gpus_make_collectives_by_nccl),
    };
    return RUN_TESTS(tests);
}
