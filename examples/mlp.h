/* A 784-256-128-10 perceptron with ReLU, trained by SGD with momentum. */
#pragma once

#include <jitweld.h>

#include "classifier.h"

enum { MLP_INPUTS = 784, MLP_CLASSES = 10 };
enum { W1, B1, W2, B2, W3, B3, MLP_PARAMETERS };

typedef struct {
    jw_array parameter[MLP_PARAMETERS], velocity[MLP_PARAMETERS];
} mlp;

mlp mlp_create(jw_key key); /* its arrays belong to the caller's scope */

/* These take f32 inputs of shape (n, MLP_INPUTS) and n integer labels, and keep no score if `score`
 * is NULL. The first only describes each example's loss; the others enqueue their kernels. */
jw_array mlp_losses(const mlp *net, jw_array inputs, jw_array labels, scorecard *score);
jw_status mlp_train(mlp *net, jw_array inputs, jw_array labels, double rate, scorecard *score);
jw_status mlp_test(const mlp *net, jw_array inputs, jw_array labels, scorecard *score);
