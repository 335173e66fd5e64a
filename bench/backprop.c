#include "backprop.h"

#include <math.h>

#include "convnet.h"
#include "fashion_mnist.h"

/* ---- Dense layers ------------------------------------------------------------------------- */

void dense_forward(const host_layer *layer, const double *in, double *out, bool rectify)
{
    int64_t outputs = layer->biases.count, inputs = layer->weights.count / outputs;
    for (int64_t j = 0; j < outputs; j++) {
        double sum = layer->biases.value[j];
        for (int64_t i = 0; i < inputs; i++)
            sum += in[i] * layer->weights.value[i * outputs + j];
        out[j] = rectify ? fmax(sum, 0) : sum;
    }
}

/* One product of a weight and an input, backwards. */
static void share_slope(const host_layer *layer, int64_t weight, double in, double slope,
                        double *in_slope)
{
    layer->weights.gradient[weight] += in * slope;
    if (in > 0)
        *in_slope += slope * layer->weights.value[weight];
}

void dense_backward(const host_layer *layer, const double *in, const double *out_slope,
                    double *in_slope)
{
    int64_t outputs = layer->biases.count, inputs = layer->weights.count / outputs;
    for (int64_t j = 0; j < outputs; j++)
        layer->biases.gradient[j] += out_slope[j];
    for (int64_t i = 0; i < inputs; i++)
        for (int64_t j = 0; j < outputs; j++)
            share_slope(layer, i * outputs + j, in[i], out_slope[j], &in_slope[i]);
}

/* ---- Convolutions ------------------------------------------------------------------------- */

enum { TAPS = FILTER_SIDE * FILTER_SIDE };

/* The position under one tap of a filter that is centred on `centre`, or -1 in the padding. */
static int64_t under_tap(int64_t side, int64_t centre, int tap)
{
    int64_t row = centre / side + tap / FILTER_SIDE - FILTER_SIDE / 2;
    int64_t column = centre % side + tap % FILTER_SIDE - FILTER_SIDE / 2;
    return row >= 0 && row < side && column >= 0 && column < side ? row * side + column : -1;
}

static int64_t input_channels(const host_layer *layer)
{
    return layer->weights.count / layer->biases.count / TAPS;
}

static double response(const host_layer *layer, int64_t side, const double *in, int64_t filter,
                       int64_t centre)
{
    int64_t channels = input_channels(layer);
    double sum = layer->biases.value[filter];
    for (int tap = 0; tap < TAPS; tap++) {
        int64_t at = under_tap(side, centre, tap);
        for (int64_t c = 0; c < channels && at >= 0; c++, at += side * side)
            sum += in[at] * layer->weights.value[(filter * channels + c) * TAPS + tap];
    }
    return sum;
}

void conv_forward(const host_layer *layer, int64_t side, const double *in, double *out,
                  int64_t *winners)
{
    int64_t pooled = side / POOL_SIDE;
    for (int64_t i = 0; i < layer->biases.count * pooled * pooled; i++) {
        int64_t corner = (i / pooled % pooled * side + i % pooled) * POOL_SIDE;
        out[i] = 0;
        winners[i] = corner;
        for (int k = 0; k < POOL_SIDE * POOL_SIDE; k++) {
            int64_t centre = corner + k / POOL_SIDE * side + k % POOL_SIDE;
            double value = response(layer, side, in, i / (pooled * pooled), centre);
            if (value > out[i]) {
                out[i] = value;
                winners[i] = centre;
            }
        }
    }
}

void conv_backward(const host_layer *layer, int64_t side, const double *in, const int64_t *winners,
                   const double *out_slope, double *in_slope)
{
    int64_t pooled = side / POOL_SIDE, channels = input_channels(layer);
    for (int64_t i = 0; i < layer->biases.count * pooled * pooled; i++) {
        int64_t filter = i / (pooled * pooled);
        layer->biases.gradient[filter] += out_slope[i];
        for (int tap = 0; tap < TAPS; tap++) {
            int64_t at = under_tap(side, winners[i], tap);
            for (int64_t c = 0; c < channels && at >= 0; c++, at += side * side)
                share_slope(layer, (filter * channels + c) * TAPS + tap, in[at], out_slope[i],
                            &in_slope[at]);
        }
    }
}

/* ---- The loss ----------------------------------------------------------------------------- */

void loss_slope(const double *logits, int64_t label, int64_t batch, double *slope)
{
    double total = 0;
    for (int k = 0; k < CLASSES; k++)
        total += exp(logits[k]);
    for (int k = 0; k < CLASSES; k++)
        slope[k] = (exp(logits[k]) / total - (k == label)) / (double)batch;
}
