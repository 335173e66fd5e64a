/* Trains the convolutional network of convnet.c on Fashion-MNIST. */
#include <inttypes.h>
#include <jitweld.h>
#include <stdio.h>
#include <stdlib.h>

#include "arguments.h"
#include "convnet.h"
#include "fashion_mnist.h"

static const char usage[] =
    "usage: cnn [EPOCHS]\n"
    "Trains for EPOCHS passes (default 4) over the data in $FASHION_MNIST, else in\n" DEBIAN_DATA
    ".\n";

enum { BATCH = 128 };
#define FIRST_RATE 0.04

/* Floats in [0, 1], with one channel. */
static jw_array as_inputs(jw_array images) { return jw_div(jw_expand_dims(images, 1), 255); }

static double mean_of(jw_array total, dataset data) { return jw_item(total) / (double)data.count; }

/* Returns the mean loss. The rate falls steadily to 0 over the run, so that the last steps settle;
 * it is an argument of the kernels, so that takes no new ones. */
static double train(convnet *net, dataset data, jw_key shuffle, int64_t epoch, int64_t epochs)
{
    jw_array order = jw_permutation(JW_I32, data.count, shuffle);
    jw_eval(order);
    scorecard score = new_scorecard();
    for (int64_t start = 0; start < data.count && jw_error() == JW_OK; start += BATCH) {
        double done = ((double)(epoch - 1) + (double)start / (double)data.count) / (double)epochs;
        jw_scope step = jw_begin();
        jw_array picked = jw_slice(order, jw_span(start, start + BATCH));
        convnet_train(net, as_inputs(jw_take(data.images, picked, 0)),
                      jw_take(data.labels, picked, 0), FIRST_RATE * (1 - done), &score);
        jw_end(step);
    }
    return mean_of(score.loss, data);
}

static double percent_right(const convnet *net, dataset data)
{
    scorecard score = new_scorecard();
    for (int64_t start = 0; start < data.count && jw_error() == JW_OK; start += BATCH) {
        jw_scope step = jw_begin();
        jw_range batch = jw_span(start, start + BATCH);
        convnet_test(net, as_inputs(jw_slice(data.images, batch)), jw_slice(data.labels, batch),
                     &score);
        jw_end(step);
    }
    return 100 * mean_of(score.correct, data);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 0, 1, usage);
    int64_t epochs = argc > 1 ? parse_integer("EPOCHS", argv[1], 1, INT32_MAX) : 4;
    dataset training = load_dataset(default_data_folder(), "train");
    dataset held_out = load_dataset(default_data_folder(), "t10k");
    printf("training on %s with %" PRId64 " images\n", jw_device_name(jw_current_device()),
           training.count);

    jw_key key = jw_seed(0); /* fold 0 makes the weights, and fold n shuffles epoch n */
    convnet net = convnet_create(jw_fold(key, 0));
    for (int64_t epoch = 1; epoch <= epochs; epoch++) {
        jw_scope scope = jw_begin();
        double loss = train(&net, training, jw_fold(key, (uint64_t)epoch), epoch, epochs);
        double accuracy = percent_right(&net, held_out);
        jw_end(scope);
        if (jw_error() != JW_OK)
            return EXIT_FAILURE;
        printf("epoch %2" PRId64 ": loss %.4f, test accuracy %.1f%%\n", epoch, loss, accuracy);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
