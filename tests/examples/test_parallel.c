/* Runs the parallel examples, and the benchmark of transfers, as a user would.
 *
 *     JITWELD_DEVICE=cpu test_parallel BUILD_FOLDER [MPIRUN] */
#include <jitweld.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../scratch/scratch.h"
#include "bands.h"
#include "program.h"

static const char *build, *mpirun;

#define RUN(...) succeeded(run_command((const char *[]){__VA_ARGS__, NULL}))
#define TRAINING "--data", ".", "--epochs", "2", "--batch", "33"

static outcome succeeded(outcome run)
{
    if (run.status != 0)
        fail_msg("status %d: %s%s", run.status, run.out, run.err);
    return run;
}

static int prepare(void **state)
{
    char examples[4096], bench[4096];
    snprintf(examples, sizeof examples, "%s/examples", build);
    snprintf(bench, sizeof bench, "%s/bench", build);
    if (scratch_enter(state) != 0 || symlink(examples, "bin") || symlink(bench, "bench"))
        return -1;
    write_images("train-images-idx3-ubyte", 496); /* the last batch is one image */
    write_labels("train-labels-idx1-ubyte", 496, 10);
    write_images("t10k-images-idx3-ubyte", 99);
    write_labels("t10k-labels-idx1-ubyte", 99, 10);
    return setenv("JITWELD_JIT", "off", 1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, prepare, scratch_leave)

static void need_mpi(void)
{
    if (!*mpirun)
        skip();
}

static void assert_same_file(const char *a, const char *b)
{
    char *first = read_text(a), *second = read_text(b);
    assert_int_equal(file_size(a), file_size(b));
    assert_memory_equal(first, second, file_size(a));
    free(first);
    free(second);
}

static void assert_once(const char *text, const char *part)
{
    assert_null(strstr(after(text, part), part));
}

static void heat_is_the_same_bit_for_bit(void **state)
{
    (void)state;
    outcome alone = RUN("bin/heat", "alone.npy", "60");
    const char *const counts[] = {"1", "3", "4"};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        outcome run = RUN("bin/heat_parallel", "--workers", counts[i], "split.npy", "60");
        assert_string_equal(run.out, alone.out);
        assert_same_file("alone.npy", "split.npy");
    }
    need_mpi();
    outcome run = RUN(mpirun, "-n", "3", "bin/heat_parallel", "ranks.npy", "60");
    assert_string_equal(run.out, alone.out);
    assert_same_file("alone.npy", "ranks.npy");
}

static void ranks_that_start_together_share_a_cold_cache(void **state)
{
    (void)state;
    need_mpi();
    RUN("bin/heat", "alone.npy", "3");
    assert_int_equal(setenv("JITWELD_JIT", "sync", 1) || setenv("JITWELD_CACHE_DIR", "cold", 1), 0);
    assert_string_equal(RUN(mpirun, "-n", "3", "bin/heat_parallel", "ranks.npy", "3").err, "");
    assert_same_file("alone.npy", "ranks.npy");
    assert_true(file_exists("cold"));
}

static double last_loss(const outcome *run)
{
    return strtod(after(run->out, "epoch  2: loss "), NULL);
}

static void sgd_learns_as_it_does_alone(void **state)
{
    (void)state;
    outcome alone = RUN("bin/sgd", TRAINING);
    outcome split =
        RUN("bin/sgd_parallel", "--workers=3", TRAINING, "--save", "workers.safetensors");
    assert_true(fabs(last_loss(&split) - last_loss(&alone)) < 0.002);
    assert_string_equal(after(split.out, "\ntest accuracy "), after(alone.out, "\ntest accuracy "));
    assert_once(split.out, "training on");

    RUN("bin/sgd_parallel", "--workers=3", TRAINING, "--epochs", "1", "--save", "on.safetensors");
    RUN("bin/sgd_parallel", "--workers=3", TRAINING, "--resume", "on.safetensors", "--save",
        "on.safetensors");
    assert_same_file("workers.safetensors", "on.safetensors");

    need_mpi();
    split = RUN(mpirun, "-n", "3", "bin/sgd_parallel", TRAINING, "--save", "ranks.safetensors");
    assert_once(split.out, "test accuracy");
    assert_same_file("workers.safetensors", "ranks.safetensors");
}

static void the_log_names_each_pair_s_transport(void **state)
{
    (void)state;
    outcome run = RUN("/usr/bin/env", "JITWELD_LOG=transports", "JITWELD_TRANSPORT=peer",
                      "bin/heat_parallel", "x.npy", "1");
    assert_contains(run.err, "sends to rank 1 by peer");
    need_mpi();
    run = RUN("/usr/bin/env", "JITWELD_LOG=transports", "JITWELD_TRANSPORT=window", mpirun, "-n",
              "2", "bin/heat_parallel", "x.npy", "1");
    assert_contains(run.err, "sends to rank 0 by window");
}

static void a_mistake_is_named_once(void **state)
{
    (void)state;
    outcome run = run_command((const char *[]){"bin/sgd_parallel", "--workers", "0", NULL});
    assert_int_equal(run.status, EXIT_USAGE);
    assert_contains(run.err, "--workers");
    run = run_command((const char *[]){"bin/sgd_parallel", "--data", "nowhere", NULL});
    assert_int_equal(run.status, EXIT_FAILURE);
    assert_contains(run.err, "nowhere");
    need_mpi();
    run = run_command((const char *[]){mpirun, "-n", "2", "bin/sgd_parallel", "--workers=2", NULL});
    assert_int_not_equal(run.status, 0);
    assert_once(run.err, "not both");
}

static void the_benchmark_finds_its_transfers_right(void **state)
{
    (void)state;
    need_mpi();
    assert_contains(RUN(mpirun, "-n", "2", "bench/bench-transfers", "4096").out, "\"by_hand_us\"");
}

int main(int argc, char **argv)
{
    const char *device = getenv("JITWELD_DEVICE");
    if (argc < 2 || !device)
        return EXIT_USAGE;
    if (strcmp(device, "cpu") != 0 && jw_gpu_count() == 0)
        return EXIT_SKIPPED;
    build = argv[1];
    mpirun = argc > 2 ? argv[2] : "";
    const struct CMUnitTest tests[] = {
        CASE(heat_is_the_same_bit_for_bit), CASE(ranks_that_start_together_share_a_cold_cache),
        CASE(sgd_learns_as_it_does_alone),  CASE(the_log_names_each_pair_s_transport),
        CASE(a_mistake_is_named_once),      CASE(the_benchmark_finds_its_transfers_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
