/* What any network that classifies needs: first weights, a loss, a score and an optimiser. */
#pragma once

#include <jitweld.h>

#define MOMENTUM 0.9

/* For a layer in which each output sums `inputs` terms. */
jw_array random_weights(jw_shape shape, int64_t inputs, jw_key key);

/* For each example, -log of the probability that its row of logits gives its label. */
jw_array cross_entropy(jw_array logits, jw_array labels);

/* Sums over examples. They stay on the device, so keeping score never waits for it. */
typedef struct {
    jw_array loss, correct;
} scorecard;

scorecard new_scorecard(void); /* its arrays belong to the caller's scope */
void keep_score(scorecard *score, jw_array logits, jw_array labels, jw_array losses);

/* One step of SGD with momentum, for one parameter. */
void descend(jw_array *parameter, jw_array *velocity, jw_array gradient, double rate);
