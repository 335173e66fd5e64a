/* Two 3 x 3 convolutions, each with a ReLU and 2 x 2 max pooling, and then a linear layer. */
#pragma once

#include <jitweld.h>

#include "classifier.h"

enum { FILTER_SIDE = 3, POOL_SIDE = 2, FIRST_CHANNELS = 16, SECOND_CHANNELS = 32 };
enum { FILTERS1, BIASES1, FILTERS2, BIASES2, WEIGHTS3, BIASES3, CONVNET_PARAMETERS };

typedef struct {
    jw_array parameter[CONVNET_PARAMETERS], velocity[CONVNET_PARAMETERS];
} convnet;

convnet convnet_create(jw_key key); /* its arrays belong to the caller's scope */

/* These take f32 images of shape (n, 1, IMAGE_SIDE, IMAGE_SIDE) and n integer labels. They enqueue
 * their kernels and return. convnet_train makes one step, and keeps no score if `score` is NULL. */
void convnet_train(convnet *net, jw_array images, jw_array labels, double rate, scorecard *score);
void convnet_test(const convnet *net, jw_array images, jw_array labels, scorecard *score);
