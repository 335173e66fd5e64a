/* Trains a small network to tell ten kinds of clothing apart, on the GPU if there is one.
 *
 * Read it from the top: the options, the data, one epoch, and main. The network and its step are
 * in mlp.c, its loss and optimiser in classifier.c, reading the data in fashion_mnist.c, and saving
 * in checkpoint.c.
 *
 * Nothing here names a kernel or a device: Jitweld fuses the array operations, runs them
 * at once on its interpreter, and switches to compiled kernels as those become ready. */
#include <getopt.h>
#include <inttypes.h>
#include <jitweld.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "arguments.h"
#include "checkpoint.h"
#include "fashion_mnist.h"
#include "mlp.h"

/* ---- 1. The options ----------------------------------------------------------------------- */

static const char usage[] =
    "usage: sgd [--data DIR] [--epochs N] [--batch N] [--rate R] [--seed N]\n"
    "           [--save FILE] [--resume FILE]\n"
    "\n"
    "  --data DIR     the four IDX files of Fashion-MNIST or MNIST, plain or gzipped\n"
    "                 (default: $FASHION_MNIST, else " DEBIAN_DATA ")\n"
    "  --epochs N     passes over the training set, resumed ones included (default 10)\n"
    "  --batch N      examples in a step (default 128)\n"
    "  --rate R       the learning rate (default 0.01)\n"
    "  --seed N       picks the first weights and the shuffles (default 0)\n"
    "  --save FILE    after each epoch, write the run to a .safetensors or .npz file\n"
    "  --resume FILE  go on from such a file, with the same data, batch, rate and seed\n";

typedef struct {
    const char *data, *save, *resume;
    int64_t epochs, batch, seed;
    double rate;
} options;

static options parse_options(int argc, char **argv)
{
    static const struct option flags[] = {
        {"data", required_argument, NULL, 'd'},
        {"epochs", required_argument, NULL, 'e'},
        {"batch", required_argument, NULL, 'b'},
        {"rate", required_argument, NULL, 'r'},
        {"seed", required_argument, NULL, 's'},
        {"save", required_argument, NULL, 'S'},
        {"resume", required_argument, NULL, 'R'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    options chosen = {.data = default_data_folder(), .epochs = 10, .batch = 128, .rate = 0.01};
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        switch (flag) {
        case 'd': chosen.data = optarg; break;
        case 'e': chosen.epochs = parse_integer("--epochs", optarg, 1, INT32_MAX); break;
        case 'b': chosen.batch = parse_integer("--batch", optarg, 1, INT32_MAX); break;
        case 'r': chosen.rate = parse_positive("--rate", optarg); break;
        case 's': chosen.seed = parse_integer("--seed", optarg, 0, INT64_MAX); break;
        case 'S': chosen.save = optarg; break;
        case 'R': chosen.resume = optarg; break;
        case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
        default: fputs(usage, stderr); exit(EXIT_USAGE);
        }
    }
    if (optind < argc) {
        fprintf(stderr, "sgd: unexpected argument \"%s\"\n%s", argv[optind], usage);
        exit(EXIT_USAGE);
    }
    return chosen;
}

/* ---- 2. The data -------------------------------------------------------------------------- */

/* A failed call has printed its own message by now, and left an error that stays until it is
 * cleared. So we check where it suits us, not after every call. */
static void stop_on_error(void)
{
    if (jw_error() != JW_OK)
        exit(EXIT_FAILURE);
}

/* Rows of floats in [0, 1]. Like every operation here, this only describes an array: the cast and
 * the division will happen inside a kernel that is needed anyway. */
static jw_array as_inputs(jw_array images)
{
    return jw_div(jw_cast(jw_reshape(images, jw_dims(-1, MLP_INPUTS)), JW_F32), 255);
}

/* ---- 3. One epoch ------------------------------------------------------------------------- */

typedef struct {
    double loss, percent_right;
} result;

/* jw_item waits for the device, which is why we read the score once an epoch, not once a step. */
static result result_of(scorecard score, int64_t count)
{
    return (result){.loss = jw_item(score.loss) / (double)count,
                    .percent_right = 100 * jw_item(score.correct) / (double)count};
}

static void show_progress(int64_t before, int64_t after, int64_t total)
{
    enum { WIDTH = 20 };
    static const char bar[WIDTH + 1] = "####################";
    int64_t filled = WIDTH * after / total;
    if (filled == WIDTH * before / total || !isatty(STDERR_FILENO))
        return;
    if (after < total)
        fprintf(stderr, "\r[%-*.*s]", WIDTH, (int)filled, bar);
    else
        fputs("\r\033[K", stderr); /* erases the line */
}

static result train(mlp *net, dataset data, options chosen, jw_key shuffle)
{
    jw_array order = jw_permutation(JW_I32, data.count, shuffle);
    jw_eval(order);
    scorecard score = new_scorecard();

    for (int64_t start = 0; start < data.count && jw_error() == JW_OK; start += chosen.batch) {
        /* A scope owns the arrays made inside it, so a step leaves nothing behind. The batch's
         * place and length are kernel arguments, so every step uses the same kernels. */
        jw_scope step = jw_begin();
        jw_array picked = jw_slice(order, jw_span(start, start + chosen.batch));
        jw_array inputs = as_inputs(jw_take(data.images, picked, 0));
        mlp_train(net, inputs, jw_take(data.labels, picked, 0), chosen.rate, &score);
        jw_end(step);
        show_progress(start, start + chosen.batch, data.count);
    }
    return result_of(score, data.count);
}

static result test(const mlp *net, dataset data, options chosen)
{
    scorecard score = new_scorecard();
    for (int64_t start = 0; start < data.count && jw_error() == JW_OK; start += chosen.batch) {
        jw_scope step = jw_begin();
        jw_range batch = jw_span(start, start + chosen.batch);
        mlp_test(net, as_inputs(jw_slice(data.images, batch)), jw_slice(data.labels, batch),
                 &score);
        jw_end(step);
    }
    return result_of(score, data.count);
}

/* ---- 4. The run --------------------------------------------------------------------------- */

static double now_in_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

/* How much a counter has grown since the last call. */
static int64_t growth_of(const char *counter, int64_t *last)
{
    int64_t before = *last;
    *last = jw_counter(counter);
    return *last - before;
}

/* The sum of the pixels tells one data set from another. */
static recipe recipe_of(options chosen, dataset data)
{
    return (recipe){.seed = chosen.seed,
                    .batch = chosen.batch,
                    .rate = chosen.rate,
                    .data_checksum = jw_item_int(jw_sum(data.images, JW_ALL))};
}

/* Returns how many epochs the file's run had finished. */
static int64_t resume(options chosen, recipe how, mlp *net)
{
    int64_t finished;
    if (!checkpoint_load(chosen.resume, how, net, &finished))
        exit(EXIT_FAILURE);
    if (finished > chosen.epochs) {
        fprintf(stderr,
                "sgd: %s has finished epoch %" PRId64 ", which is past --epochs %" PRId64 "\n",
                chosen.resume, finished, chosen.epochs);
        exit(EXIT_FAILURE);
    }
    printf("resuming after epoch %" PRId64 "\n", finished);
    return finished;
}

int main(int argc, char **argv)
{
    options chosen = parse_options(argc, argv);
    jw_scope run = jw_begin();
    dataset training = load_dataset(chosen.data, "train");
    dataset held_out = load_dataset(chosen.data, "t10k");
    printf("training on %s with %" PRId64 " images\n", jw_device_name(jw_current_device()),
           training.count);

    /* Random numbers come from keys. Fold 0 makes the weights, and fold n shuffles epoch n. */
    jw_key key = jw_seed((uint64_t)chosen.seed);
    mlp net = mlp_create(jw_fold(key, 0));
    recipe how = chosen.save || chosen.resume ? recipe_of(chosen, training) : (recipe){0};
    int64_t finished = chosen.resume ? resume(chosen, how, &net) : 0;

    double steps = ceil((double)training.count / (double)chosen.batch);
    int64_t programs = 0, compiles = 0;
    result tested = finished == chosen.epochs ? test(&net, held_out, chosen) : (result){0};
    stop_on_error();
    for (int64_t epoch = finished + 1; epoch <= chosen.epochs; epoch++) {
        jw_scope scope = jw_begin();
        double start = now_in_microseconds();
        result trained = train(&net, training, chosen, jw_fold(key, (uint64_t)epoch));
        double step_time = (now_in_microseconds() - start) / steps;
        tested = test(&net, held_out, chosen);
        jw_end(scope);
        if (chosen.save && jw_error() == JW_OK)
            checkpoint_save(chosen.save, how, &net, epoch);
        stop_on_error();

        printf("epoch %2" PRId64 ": loss %.4f, accuracy %.1f%% (held out %.1f%%), ", epoch,
               trained.loss, trained.percent_right, tested.percent_right);
        printf("%.0f us a step, %" PRId64 " new kernels, %" PRId64 " compiled\n", step_time,
               growth_of("programs", &programs), growth_of("compiles", &compiles));
        fflush(stdout);
    }
    printf("test accuracy %.1f%%\n", tested.percent_right);
    jw_end(run);
    return EXIT_SUCCESS;
}
