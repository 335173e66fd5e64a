/* Runs the sgd example as a user would, on a small data set that is easy to learn.
 *
 *     JITWELD_DEVICE=cpu test_sgd PATH_OF_SGD */
#include <jitweld.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../scratch/scratch.h"
#include "bands.h"
#include "program.h"

enum { SIDE = 28, PIXELS = SIDE * SIDE, EPOCHS = 3 };
enum { TRAINING_IMAGES = 500, TEST_IMAGES = 150 }; /* both end in a short batch */

static const char *sgd_path;

#define run_sgd(...) run_command((const char *[]){sgd_path, __VA_ARGS__, NULL})

static outcome train(const char *jit, const char *cache, const char *seed)
{
    assert_int_equal(setenv("JITWELD_JIT", jit, 1) || setenv("JITWELD_CACHE_DIR", cache, 1), 0);
    outcome run = run_sgd("--data", "my data", "--epochs", "3", "--batch", "32", "--seed", seed);
    assert_string_equal(run.err, "");
    assert_int_equal(run.status, 0);
    return run;
}

typedef struct {
    char scores[80]; /* the loss and the accuracies, as printed */
    double loss;
    long new_kernels, compiled;
} epoch_line;

static epoch_line epoch_of(const outcome *run, int epoch)
{
    char label[32];
    snprintf(label, sizeof label, "\nepoch %2d: loss ", epoch);
    const char *text = after(run->out, label);
    epoch_line line = {.loss = strtod(text, NULL),
                       .new_kernels = strtol(after(text, "us a step, "), NULL, 10),
                       .compiled = strtol(after(text, "new kernels, "), NULL, 10)};
    snprintf(line.scores, sizeof line.scores, "%.*s", (int)(after(text, ")") - text), text);
    return line;
}

static void assert_same_scores(const outcome *a, const outcome *b)
{
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        epoch_line in_a = epoch_of(a, epoch), in_b = epoch_of(b, epoch);
        assert_string_equal(in_a.scores, in_b.scores);
    }
}

/* ---- Training ----------------------------------------------------------------------------- */

/* Compiling takes most of the time, so the tests share one run that compiles every kernel. */
static outcome first_run;

static int train_once(void **state)
{
    if (scratch_enter(state) != 0 || mkdir("my data", S_IRWXU) != 0)
        return -1;
    write_images("my data/train-images-idx3-ubyte.gz", TRAINING_IMAGES);
    write_labels("my data/train-labels-idx1-ubyte", TRAINING_IMAGES, 10);
    write_images("my data/t10k-images-idx3-ubyte", TEST_IMAGES);
    write_labels("my data/t10k-labels-idx1-ubyte.gz", TEST_IMAGES, 10);
    first_run = train("sync", "warm", "1");
    return 0;
}

static void it_names_the_device_and_learns(void **state)
{
    (void)state;
    char *end;
    assert_contains(first_run.out, getenv("JITWELD_DEVICE"));
    assert_true(epoch_of(&first_run, EPOCHS).loss < epoch_of(&first_run, 1).loss / 4);
    assert_true(strtod(after(first_run.out, "\ntest accuracy "), &end) >= 95);
    assert_string_equal(end, "%\n");
}

static void only_the_first_epoch_needs_new_kernels(void **state)
{
    (void)state;
    assert_true(epoch_of(&first_run, 1).new_kernels > 0);
    for (int epoch = 2; epoch <= EPOCHS; epoch++)
        assert_int_equal(epoch_of(&first_run, epoch).new_kernels, 0);
}

static void a_second_run_compiles_nothing(void **state)
{
    (void)state;
    assert_true(epoch_of(&first_run, 1).compiled > 0);
    const char *const modes[] = {"sync", "async"};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        outcome run = train(modes[i], "warm", "1");
        assert_same_scores(&run, &first_run);
        for (int epoch = 1; epoch <= EPOCHS; epoch++)
            assert_int_equal(epoch_of(&run, epoch).compiled, 0);
    }
}

static void every_tier_gives_the_same_scores(void **state)
{
    (void)state;
    outcome interpreted = train("off", "cold", "1"), mixed = train("async", "cold", "1");
    assert_same_scores(&interpreted, &first_run);
    assert_same_scores(&mixed, &first_run);
}

static void another_seed_gives_other_scores(void **state)
{
    (void)state;
    outcome run = train("sync", "warm", "2");
    epoch_line other = epoch_of(&run, 1), first = epoch_of(&first_run, 1);
    assert_string_not_equal(other.scores, first.scores);
}

/* ---- Saving and resuming ------------------------------------------------------------------ */

#define run_briefly(...) run_sgd("--data", "my data", "--batch", "32", "--seed", "1", __VA_ARGS__)

static void assert_same_file(const char *a, const char *b)
{
    char *in_a = read_text(a), *in_b = read_text(b);
    assert_int_equal(file_size(a), file_size(b));
    assert_memory_equal(in_a, in_b, file_size(a));
    free(in_a);
    free(in_b);
}

static void a_resumed_run_ends_with_the_same_bits(void **state)
{
    (void)state;
    const char *const files[][2] = {{"whole.safetensors", "parts.safetensors"},
                                    {"whole.npz", AWKWARD_NAME ".npz"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        const char *whole = files[i][0], *parts = files[i][1];
        assert_int_equal(run_briefly("--epochs", "3", "--save", whole).status, 0);
        assert_int_equal(run_briefly("--epochs", "1", "--save", parts).status, 0);
        outcome rest = run_briefly("--epochs", "3", "--resume", parts, "--save", parts);
        assert_int_equal(rest.status, 0);
        assert_contains(rest.out, "resuming after epoch 1\nepoch  2");
        epoch_line resumed = epoch_of(&rest, EPOCHS), unbroken = epoch_of(&first_run, EPOCHS);
        assert_string_equal(resumed.scores, unbroken.scores);
        assert_same_file(whole, parts);

        outcome again = run_briefly("--epochs", "3", "--resume", parts);
        assert_string_equal(after(again.out, "test accuracy"), after(rest.out, "test accuracy"));
    }
}

static void assert_stops(outcome run, const char *path, const char *cause)
{
    assert_int_equal(run.status, EXIT_FAILURE);
    assert_contains(run.err, path);
    assert_contains(run.err, cause);
}

static void resuming_another_kind_of_run_is_refused(void **state)
{
    (void)state;
    const char *file = "two.npz";
    assert_int_equal(run_briefly("--epochs", "2", "--save", file).status, 0);
    assert_stops(run_briefly("--resume", file, "--seed", "2"), file, "--seed 1, not 2");
    assert_stops(run_briefly("--resume", file, "--batch", "16"), file, "--batch 32, not 16");
    assert_stops(run_briefly("--resume", file, "--rate", "0.5"), file, "--rate 0.01, not 0.5");
    assert_stops(run_briefly("--resume", file, "--epochs", "1"), file, "past --epochs 1");

    assert_int_equal(mkdir("other", S_IRWXU), 0);
    write_images("other/train-images-idx3-ubyte", 20);
    write_labels("other/train-labels-idx1-ubyte", 20, 10);
    write_images("other/t10k-images-idx3-ubyte", 20);
    write_labels("other/t10k-labels-idx1-ubyte", 20, 10);
    assert_stops(run_briefly("--resume", file, "--data", "other"), file, "other images");
}

static void a_wrong_checkpoint_is_named(void **state)
{
    (void)state;
    const char *file = "wrong.safetensors";
    assert_stops(run_briefly("--resume", file), file, "No such file");
    assert_stops(run_briefly("--save", "run.bin"), "run.bin", ".safetensors");
    assert_int_equal(run_briefly("--epochs", "1", "--save", file).status, 0);

    enum { ROOM = 32 };
    jw_array arrays[ROOM];
    char **names = jw_names_in(file, NULL);
    size_t count = 0;
    for (; names[count]; count++)
        arrays[count] = jw_zeros(JW_F32, jw_dims(2));
    assert_int_equal(jw_save_named(file, count, (const char *const *)names, arrays, NULL), JW_OK);
    free(names);
    assert_stops(run_briefly("--resume", file), file, "\"w1\" has the wrong shape or dtype");
    assert_int_equal(jw_save(file, jw_int(0)), JW_OK);
    assert_stops(run_briefly("--resume", file), file, "nothing named \"w1\"");
    cut_file(file, file_size(file) - 1);
    assert_stops(run_briefly("--resume", file), file, "cut off");
}

/* ---- Bad input ---------------------------------------------------------------------------- */

static void assert_rejects(outcome run, const char *path, const char *cause)
{
    assert_stops(run, path, cause);
    assert_contains(run.err, "dataset-fashion-mnist");
}

static void missing_data_is_named(void **state)
{
    (void)state;
    assert_int_equal(setenv("FASHION_MNIST", "elsewhere", 1), 0);
    assert_rejects(run_sgd("--epochs", "1"), "elsewhere/train-images-idx3-ubyte", "No such file");
    assert_rejects(run_sgd("--data", "absent"), "absent/train-images-idx3-ubyte", "No such file");
}

static void bad_data_is_named(void **state)
{
    (void)state;
    const char *images = "bad/train-images-idx3-ubyte.gz", *labels = "bad/train-labels-idx1-ubyte";
    assert_int_equal(mkdir("bad", S_IRWXU), 0);
    write_images(images, 20);
    write_labels(labels, 19, 10);
    assert_rejects(run_sgd("--data", "bad"), labels, "one label for each image");
    write_labels(labels, 20, 11);
    assert_rejects(run_sgd("--data", "bad"), labels, "a label above 9");
    cut_file(images, file_size(images) / 2);
    assert_rejects(run_sgd("--data", "bad"), images, "cut off");
    write_labels(images, 20, 10);
    assert_rejects(run_sgd("--data", "bad"), images, "wrong kind of array");
}

static void bad_flags_are_named(void **state)
{
    (void)state;
    const char *const flags[][2] = {
        {"--epochs", "0"},
        {"--epochs", "3x"},
        {"--batch", "-1"},
        {"--batch", ""},
        {"--rate", "nan"},
        {"--rate", "0"},
        {"--seed", "99999999999999999999"},
        {"--colour", NULL},
        {"--data", NULL},
        {"--resume", NULL},
        {"stray", NULL},
    };
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        outcome run = run_sgd(flags[i][0], flags[i][1]);
        assert_int_equal(run.status, EXIT_USAGE);
        assert_string_equal(run.out, "");
        run.err[strcspn(run.err, "\n")] = '\0'; /* the usage, which follows, names every flag */
        assert_contains(run.err, flags[i][0]);
    }
}

static void help_is_no_error(void **state)
{
    (void)state;
    outcome run = run_sgd("--help");
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "usage: sgd");
}

int main(int argc, char **argv)
{
    const char *device = getenv("JITWELD_DEVICE");
    if (argc != 2 || !device) {
        fputs("usage: JITWELD_DEVICE=cpu|cuda:0 test_sgd ABSOLUTE_PATH_OF_SGD\n", stderr);
        return EXIT_USAGE;
    }
    if (strcmp(device, "cpu") != 0 && jw_gpu_count() == 0)
        return EXIT_SKIPPED;
    sgd_path = argv[1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_names_the_device_and_learns),
        cmocka_unit_test(only_the_first_epoch_needs_new_kernels),
        cmocka_unit_test(a_second_run_compiles_nothing),
        cmocka_unit_test(every_tier_gives_the_same_scores),
        cmocka_unit_test(another_seed_gives_other_scores),
        cmocka_unit_test(a_resumed_run_ends_with_the_same_bits),
        cmocka_unit_test(resuming_another_kind_of_run_is_refused),
        cmocka_unit_test(a_wrong_checkpoint_is_named),
        cmocka_unit_test(missing_data_is_named),
        cmocka_unit_test(bad_data_is_named),
        cmocka_unit_test(bad_flags_are_named),
        cmocka_unit_test(help_is_no_error),
    };
    return cmocka_run_group_tests(tests, train_once, scratch_leave);
}
