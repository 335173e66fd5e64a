/* One training step of each of the examples' networks, checked against backpropagation by hand. */
#include <math.h>
#include <stdlib.h>

#include "backprop.h"
#include "fashion_mnist.h"
#include "report.h"
#include "workload.h"

#define RATE 0.01

enum { IMAGES, LABELS };
enum { PIXELS = IMAGE_SIDE * IMAGE_SIDE };

/* In both networks, the parameters come as each layer's weights and then its biases. */
enum { LAYERS = 3 };
_Static_assert(MLP_PARAMETERS == 2 * LAYERS && CONVNET_PARAMETERS == 2 * LAYERS, "see above");

static int32_t label_of(int64_t example) { return (int32_t)(example * 7 % CLASSES); }

static void add_batch(trial *run, jw_shape images)
{
    int64_t batch = run->variant.batch;
    add_input(run, IMAGES, images);
    int32_t *labels = allocate((size_t)batch, sizeof *labels);
    for (int64_t i = 0; i < batch; i++)
        labels[i] = label_of(i);
    run->in[LABELS].array =
        jw_from_host(JW_I32, jw_dims(batch), labels, (size_t)batch * sizeof *labels);
    free(labels);
}

/* ---- Checking a step ---------------------------------------------------------------------- */

static double *download_doubles(jw_array x)
{
    host_copy copy = download(x);
    double *values = allocate((size_t)copy.count, sizeof *values);
    for (int64_t i = 0; i < copy.count; i++)
        values[i] = copy_at(&copy, i);
    discard(copy);
    return values;
}

static host_parameter download_parameter(jw_array value, jw_array velocity)
{
    return (host_parameter){jw_size(value), download_doubles(value), download_doubles(velocity),
                            allocate((size_t)jw_size(value), sizeof(double))};
}

/* A unit within rounding of its ReLU's kink may fall on either side, which moves a few gradients
 * by far more than rounding. So the velocity is compared as a whole, not element by element.
 * The absolute term is for a network that has learnt its one batch, whose gradients are noise. */
static void check_and_discard(host_parameter old, jw_array new_value, jw_array new_velocity)
{
    host_copy value = download(new_value), velocity = download(new_velocity);
    double error = 0, size = 0;
    for (int64_t i = 0; i < value.count; i++) {
        double expected = MOMENTUM * old.velocity[i] + old.gradient[i];
        error += fabs(copy_at(&velocity, i) - expected);
        size += fabs(expected);
        expect_near(&value, i, old.value[i] - RATE * copy_at(&velocity, i), 1e-3);
    }
    if (!(error <= 0.02 * size + 1e-6 * (double)value.count))
        give_up("wrong result: a gradient is off by %.2g of the velocity", error / size);
    discard(value), discard(velocity);
    free(old.value), free(old.velocity), free(old.gradient);
}

/* Adds one example's share to the layers' gradients. */
typedef void backpropagation(const host_layer layers[LAYERS], const double *image, int64_t label,
                             int64_t batch);

static void check_training(trial *run, const jw_array *parameter, const jw_array *velocity,
                           backpropagation *add_example)
{
    host_layer old[LAYERS];
    for (size_t k = 0; k < LAYERS; k++)
        old[k] = (host_layer){download_parameter(parameter[2 * k], velocity[2 * k]),
                              download_parameter(parameter[2 * k + 1], velocity[2 * k + 1])};
    for (int64_t example = 0; example < run->variant.batch; example++) {
        double image[PIXELS];
        for (int64_t i = 0; i < PIXELS; i++)
            image[i] = input_at(&run->in[IMAGES], example * PIXELS + i);
        add_example(old, image, label_of(example), run->variant.batch);
    }
    take_step(run);
    for (size_t k = 0; k < LAYERS; k++) {
        check_and_discard(old[k].weights, parameter[2 * k], velocity[2 * k]);
        check_and_discard(old[k].biases, parameter[2 * k + 1], velocity[2 * k + 1]);
    }
}

/* ---- mlp ---------------------------------------------------------------------------------- */

static void mlp_prepare(trial *run)
{
    add_batch(run, jw_dims(run->variant.batch, PIXELS));
    run->mlp = mlp_create(jw_seed(0));
}

static outputs mlp_step(trial *run)
{
    mlp_train(&run->mlp, run->in[IMAGES].array, run->in[LABELS].array, RATE, NULL);
    return (outputs){0}; /* it evaluates for itself */
}

static void mlp_by_hand(const host_layer layers[LAYERS], const double *image, int64_t label,
                        int64_t batch)
{
    double out[LAYERS][PIXELS], slope[LAYERS + 1][PIXELS] = {0}; /* no layer is wider */
    dense_forward(&layers[0], image, out[0], true);
    dense_forward(&layers[1], out[0], out[1], true);
    dense_forward(&layers[2], out[1], out[2], false);
    loss_slope(out[2], label, batch, slope[3]);
    dense_backward(&layers[2], out[1], slope[3], slope[2]);
    dense_backward(&layers[1], out[0], slope[2], slope[1]);
    dense_backward(&layers[0], image, slope[1], slope[0]);
}

static void mlp_check(trial *run)
{
    check_training(run, run->mlp.parameter, run->mlp.velocity, mlp_by_hand);
}

const workload mlp_workload = {
    .name = "mlp",
    .heeds = BY_BATCH,
    .defaults = {.batch = 128},
    .prepare = mlp_prepare,
    .step = mlp_step,
    .check = mlp_check,
};

/* ---- cnn ---------------------------------------------------------------------------------- */

static void cnn_prepare(trial *run)
{
    add_batch(run, jw_dims(run->variant.batch, 1, IMAGE_SIDE, IMAGE_SIDE));
    run->convnet = convnet_create(jw_seed(0));
}

static outputs cnn_step(trial *run)
{
    convnet_train(&run->convnet, run->in[IMAGES].array, run->in[LABELS].array, RATE, NULL);
    return (outputs){0}; /* it evaluates for itself */
}

static void cnn_by_hand(const host_layer layers[LAYERS], const double *image, int64_t label,
                        int64_t batch)
{
    enum { HALF_SIDE = IMAGE_SIDE / POOL_SIDE, WIDEST = FIRST_CHANNELS * HALF_SIDE * HALF_SIDE };
    double out[LAYERS][WIDEST], slope[LAYERS + 1][WIDEST] = {0};
    int64_t winners[2][WIDEST];
    conv_forward(&layers[0], IMAGE_SIDE, image, out[0], winners[0]);
    conv_forward(&layers[1], HALF_SIDE, out[0], out[1], winners[1]);
    dense_forward(&layers[2], out[1], out[2], false);
    loss_slope(out[2], label, batch, slope[3]);
    dense_backward(&layers[2], out[1], slope[3], slope[2]);
    conv_backward(&layers[1], HALF_SIDE, out[0], winners[1], slope[2], slope[1]);
    conv_backward(&layers[0], IMAGE_SIDE, image, winners[0], slope[1], slope[0]);
}

static void cnn_check(trial *run)
{
    check_training(run, run->convnet.parameter, run->convnet.velocity, cnn_by_hand);
}

const workload cnn_workload = {
    .name = "cnn",
    .heeds = BY_BATCH,
    .defaults = {.batch = 128},
    .prepare = cnn_prepare,
    .step = cnn_step,
    .check = cnn_check,
};
