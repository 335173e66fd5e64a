/* mlp: one training step of the example's network, checked against backpropagation by hand. */
#include <math.h>
#include <stdlib.h>

#include "report.h"
#include "workload.h"

#define RATE 0.01

enum { IMAGES, LABELS };
enum { LAYERS = MLP_PARAMETERS / 2, WIDEST = MLP_INPUTS };

static int32_t label_of(int64_t example) { return (int32_t)(example * 7 % MLP_CLASSES); }

static void mlp_prepare(trial *run)
{
    int64_t batch = run->variant.batch;
    add_input(run, IMAGES, jw_dims(batch, MLP_INPUTS));
    int32_t *labels = allocate((size_t)batch, sizeof *labels);
    for (int64_t i = 0; i < batch; i++)
        labels[i] = label_of(i);
    run->in[LABELS].array =
        jw_from_host(JW_I32, jw_dims(batch), labels, (size_t)batch * sizeof *labels);
    free(labels);
    run->net = mlp_create(jw_seed(0));
}

static outputs mlp_step(trial *run)
{
    mlp_train(&run->net, run->in[IMAGES].array, run->in[LABELS].array, RATE, NULL);
    return (outputs){0}; /* it evaluates for itself */
}

/* ---- The same step on the host ------------------------------------------------------------ */

typedef struct {
    host_copy value, velocity;
    double *gradient;
} host_parameter;

/* The parameters come as a layer's weights, then its biases. */
typedef struct {
    host_parameter *weights, *biases;
    int64_t inputs, outputs;
} host_layer;

static host_layer layer_of(host_parameter *parameters, size_t index)
{
    host_parameter *weights = &parameters[2 * index], *biases = weights + 1;
    return (host_layer){weights, biases, weights->value.count / biases->value.count,
                        biases->value.count};
}

static void forward(host_layer layer, const double *in, double *out, bool rectify)
{
    for (int64_t j = 0; j < layer.outputs; j++) {
        double sum = copy_at(&layer.biases->value, j);
        for (int64_t i = 0; i < layer.inputs; i++)
            sum += in[i] * copy_at(&layer.weights->value, i * layer.outputs + j);
        out[j] = rectify ? fmax(sum, 0) : sum;
    }
}

/* Adds to the layer's gradients, and passes the slope back through the ReLU that made `in`. */
static void backward(host_layer layer, const double *in, const double *out_slope, double *in_slope)
{
    for (int64_t j = 0; j < layer.outputs; j++)
        layer.biases->gradient[j] += out_slope[j];
    for (int64_t i = 0; i < layer.inputs; i++) {
        for (int64_t j = 0; j < layer.outputs && in[i] > 0; j++) {
            layer.weights->gradient[i * layer.outputs + j] += in[i] * out_slope[j];
            in_slope[i] += out_slope[j] * copy_at(&layer.weights->value, i * layer.outputs + j);
        }
    }
}

static void loss_slope(const double *logits, int32_t label, int64_t batch, double *slope)
{
    double total = 0;
    for (int k = 0; k < MLP_CLASSES; k++)
        total += exp(logits[k]);
    for (int k = 0; k < MLP_CLASSES; k++)
        slope[k] = (exp(logits[k]) / total - (k == label)) / (double)batch;
}

static void add_example(const trial *run, host_parameter *parameters, int64_t example)
{
    double activity[LAYERS + 1][WIDEST] = {0}, slope[LAYERS + 1][WIDEST] = {0};
    for (int64_t i = 0; i < MLP_INPUTS; i++)
        activity[0][i] = input_at(&run->in[IMAGES], example * MLP_INPUTS + i);
    for (size_t k = 0; k < LAYERS; k++)
        forward(layer_of(parameters, k), activity[k], activity[k + 1], k + 1 < LAYERS);
    loss_slope(activity[LAYERS], label_of(example), run->variant.batch, slope[LAYERS]);
    for (size_t k = LAYERS; k-- > 0;)
        backward(layer_of(parameters, k), activity[k], slope[k + 1], slope[k]);
}

/* A unit within rounding of its ReLU's kink may fall on either side, which moves a few gradients
 * by far more than rounding. So the velocity is compared as a whole, not element by element.
 * The absolute term is for a network that has learnt its one batch, whose gradients are noise. */
static void check_parameter(const host_parameter *old, jw_array new_value, jw_array new_velocity)
{
    host_copy value = download(new_value), velocity = download(new_velocity);
    double error = 0, size = 0;
    for (int64_t i = 0; i < value.count; i++) {
        double expected = MLP_MOMENTUM * copy_at(&old->velocity, i) + old->gradient[i];
        error += fabs(copy_at(&velocity, i) - expected);
        size += fabs(expected);
        expect_near(&value, i, copy_at(&old->value, i) - RATE * copy_at(&velocity, i), 1e-3);
    }
    if (!(error <= 0.02 * size + 1e-6 * (double)value.count))
        give_up("wrong result: a gradient is off by %.2g of the velocity", error / size);
    discard(value), discard(velocity);
}

static void mlp_check(trial *run)
{
    host_parameter old[MLP_PARAMETERS];
    for (int i = 0; i < MLP_PARAMETERS; i++) {
        old[i].value = download(run->net.parameter[i]);
        old[i].velocity = download(run->net.velocity[i]);
        old[i].gradient = allocate((size_t)old[i].value.count, sizeof(double));
    }
    for (int64_t example = 0; example < run->variant.batch; example++)
        add_example(run, old, example);
    take_step(run);
    for (int i = 0; i < MLP_PARAMETERS; i++) {
        check_parameter(&old[i], run->net.parameter[i], run->net.velocity[i]);
        discard(old[i].value), discard(old[i].velocity), free(old[i].gradient);
    }
}

const workload mlp_workload = {
    .name = "mlp",
    .heeds = BY_BATCH,
    .defaults = {.batch = 128},
    .prepare = mlp_prepare,
    .step = mlp_step,
    .check = mlp_check,
};
