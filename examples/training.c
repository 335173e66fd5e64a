#include "training.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A failed call has printed its own message by now, and left an error that stays until it is
 * cleared. So we check where it suits us, not after every call. */
static void stop_on_error(void)
{
    if (jw_error() != JW_OK)
        exit(EXIT_FAILURE);
}

/* Like every operation, this only describes an array: the cast and the division will happen inside
 * a kernel that is needed anyway. */
jw_array as_inputs(jw_array images)
{
    return jw_div(jw_cast(jw_reshape(images, jw_dims(-1, MLP_INPUTS)), JW_F32), 255);
}

/* Random numbers come from keys. Fold 0 makes the weights, and fold n shuffles epoch n. */
static jw_key key_for(options chosen, int64_t epoch)
{
    return jw_fold(jw_seed((uint64_t)chosen.seed), (uint64_t)epoch);
}

jw_array next_shuffle(const training *run)
{
    jw_array order =
        jw_permutation(JW_I32, run->data.count, key_for(run->chosen, run->finished + 1));
    jw_eval(order);
    return order;
}

/* ---- Scores ------------------------------------------------------------------------------- */

typedef struct {
    double loss, percent_right;
} result;

/* jw_item waits for the device, which is why we read the score once an epoch, not once a step. */
static result result_of(scorecard score, int64_t count)
{
    return (result){.loss = jw_item(score.loss) / (double)count,
                    .percent_right = 100 * jw_item(score.correct) / (double)count};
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

/* ---- Reporting ---------------------------------------------------------------------------- */

void show_progress(int64_t before, int64_t after, int64_t total)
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

void training_end_epoch(training *run, scorecard trained)
{
    options chosen = run->chosen;
    result seen = result_of(trained, run->data.count);
    double steps = ceil((double)run->data.count / (double)chosen.batch);
    double step_time = (now_in_microseconds() - run->epoch_began) / steps;
    run->percent_right = test(&run->net, run->held_out, chosen).percent_right;
    if (chosen.save && jw_error() == JW_OK)
        checkpoint_save(chosen.save, run->how, &run->net, run->finished);
    stop_on_error();

    printf("epoch %2" PRId64 ": loss %.4f, accuracy %.1f%% (held out %.1f%%), ", run->finished,
           seen.loss, seen.percent_right, run->percent_right);
    printf("%.0f us a step, %" PRId64 " new kernels, %" PRId64 " compiled\n", step_time,
           growth_of("programs", &run->programs), growth_of("compiles", &run->compiles));
    fflush(stdout);
    run->epoch_began = now_in_microseconds();
}

void training_end(training *run)
{
    if (isnan(run->percent_right))
        run->percent_right = test(&run->net, run->held_out, run->chosen).percent_right;
    stop_on_error();
    printf("test accuracy %.1f%%\n", run->percent_right);
}

/* ---- Beginning ---------------------------------------------------------------------------- */

/* The sum of the pixels tells one data set from another. */
static recipe recipe_of(options chosen, dataset data)
{
    return (recipe){.seed = chosen.seed,
                    .batch = chosen.batch,
                    .rate = chosen.rate,
                    .data_checksum = jw_item_int(jw_sum(data.images, JW_ALL))};
}

static void resume(training *run)
{
    options chosen = run->chosen;
    if (!checkpoint_load(chosen.resume, run->how, &run->net, &run->finished))
        exit(EXIT_FAILURE);
    if (run->finished > chosen.epochs)
        errx(EXIT_FAILURE, "%s has finished epoch %" PRId64 ", which is past --epochs %" PRId64,
             chosen.resume, run->finished, chosen.epochs);
    printf("resuming after epoch %" PRId64 "\n", run->finished);
}

training training_begin(options chosen)
{
    training run = {chosen, .percent_right = NAN};
    run.data = load_dataset(chosen.data, "train");
    run.held_out = load_dataset(chosen.data, "t10k");
    printf("training on %s with %" PRId64 " images\n", jw_device_name(jw_current_device()),
           run.data.count);
    run.net = mlp_create(key_for(chosen, 0));
    if (chosen.save || chosen.resume)
        run.how = recipe_of(chosen, run.data);
    if (chosen.resume)
        resume(&run);
    stop_on_error();
    run.epoch_began = now_in_microseconds();
    return run;
}
