#include "classifier.h"

#include <math.h>

/* He initialisation: a variance of 2 / inputs keeps the signal's size steady through a ReLU. */
jw_array random_weights(jw_shape shape, int64_t inputs, jw_key key)
{
    jw_scope scope = jw_begin();
    return jw_end_with(scope, jw_mul(jw_normal(JW_F32, shape, key), sqrt(2.0 / (double)inputs)));
}

jw_array cross_entropy(jw_array logits, jw_array labels)
{
    jw_array is_label = jw_one_hot(labels, jw_dim(logits, -1), JW_F32);
    jw_array label_logit = jw_sum(jw_mul(logits, is_label), jw_along(-1));
    return jw_sub(jw_logsumexp(logits, jw_along(-1)), label_logit);
}

scorecard new_scorecard(void)
{
    jw_shape scalar = JW_SCALAR;
    scorecard score = {.loss = jw_zeros(JW_F32, scalar), .correct = jw_zeros(JW_I64, scalar)};
    jw_eval(score.loss, score.correct);
    return score;
}

void keep_score(scorecard *score, jw_array logits, jw_array labels, jw_array losses)
{
    jw_array is_right = jw_eq(jw_argmax(logits, jw_along(-1)), labels);
    jw_set(&score->loss, jw_add(score->loss, jw_sum(losses, JW_ALL)));
    jw_set(&score->correct, jw_add(score->correct, jw_sum(is_right, JW_ALL)));
}

void descend(jw_array *parameter, jw_array *velocity, jw_array gradient, double rate)
{
    jw_set(velocity, jw_add(jw_mul(MOMENTUM, *velocity), gradient));
    jw_set(parameter, jw_sub(*parameter, jw_mul(rate, *velocity)));
}
