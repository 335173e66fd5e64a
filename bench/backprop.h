/* Layers of a network on the host, in f64 and one example at a time, with their gradients. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t count;
    double *value, *velocity, *gradient;
} host_parameter;

typedef struct {
    host_parameter weights, biases;
} host_layer;

/* A backward function adds to its layer's gradients, and adds to `in_slope` the slope from before
 * the ReLU that made `in`. */
void dense_forward(const host_layer *layer, const double *in, double *out, bool rectify);
void dense_backward(const host_layer *layer, const double *in, const double *out_slope,
                    double *in_slope);

/* A convolution of square images that keeps their size, a ReLU and max pooling, as in convnet.c.
 * Each output's winner is the position in the image that it came from. */
void conv_forward(const host_layer *layer, int64_t side, const double *in, double *out,
                  int64_t *winners);
void conv_backward(const host_layer *layer, int64_t side, const double *in, const int64_t *winners,
                   const double *out_slope, double *in_slope);

/* Of a batch's mean cross-entropy, with respect to one example's CLASSES logits. */
void loss_slope(const double *logits, int64_t label, int64_t batch, double *slope);
