#include "mlp.h"

#include <math.h>

/* He initialisation: a variance of 2 / inputs keeps the signal's size steady through a ReLU. */
static jw_array random_weights(int64_t inputs, int64_t outputs, jw_key key)
{
    jw_scope scope = jw_begin();
    jw_array normal = jw_normal(JW_F32, jw_dims(inputs, outputs), key);
    return jw_end_with(scope, jw_mul(normal, sqrt(2.0 / (double)inputs)));
}

mlp mlp_create(jw_key key)
{
    enum { FIRST_HIDDEN = 256, SECOND_HIDDEN = 128 };
    mlp net = {.parameter = {
                   [W1] = random_weights(MLP_INPUTS, FIRST_HIDDEN, jw_fold(key, W1)),
                   [B1] = jw_zeros(JW_F32, jw_dims(FIRST_HIDDEN)),
                   [W2] = random_weights(FIRST_HIDDEN, SECOND_HIDDEN, jw_fold(key, W2)),
                   [B2] = jw_zeros(JW_F32, jw_dims(SECOND_HIDDEN)),
                   [W3] = random_weights(SECOND_HIDDEN, MLP_CLASSES, jw_fold(key, W3)),
                   [B3] = jw_zeros(JW_F32, jw_dims(MLP_CLASSES)),
               }};
    for (int i = 0; i < MLP_PARAMETERS; i++)
        net.velocity[i] = jw_zeros(JW_F32, jw_shape_of(net.parameter[i]));

    /* Left lazy, these would fuse into the first step, which would then need kernels of its own. */
    jw_eval_n(MLP_PARAMETERS, net.parameter);
    jw_eval_n(MLP_PARAMETERS, net.velocity);
    return net;
}

mlp_score mlp_new_score(void)
{
    jw_shape scalar = jw_dims_n(0, NULL);
    mlp_score score = {.loss = jw_zeros(JW_F32, scalar), .correct = jw_zeros(JW_I64, scalar)};
    jw_eval(score.loss, score.correct);
    return score;
}

static jw_array logits_of(const mlp *net, jw_array inputs)
{
    const jw_array *p = net->parameter;
    jw_array first = jw_maximum(jw_add(jw_matmul(inputs, p[W1]), p[B1]), 0);
    jw_array second = jw_maximum(jw_add(jw_matmul(first, p[W2]), p[B2]), 0);
    return jw_add(jw_matmul(second, p[W3]), p[B3]);
}

/* For each example, -log of the probability that the network gives its label. */
static jw_array cross_entropy(jw_array logits, jw_array labels)
{
    jw_array is_label = jw_one_hot(labels, MLP_CLASSES, JW_F32);
    jw_array label_logit = jw_sum(jw_mul(logits, is_label), jw_along(-1));
    return jw_sub(jw_logsumexp(logits, jw_along(-1)), label_logit);
}

static void keep_score(mlp_score *score, jw_array logits, jw_array labels, jw_array losses)
{
    jw_array is_right = jw_eq(jw_argmax(logits, jw_along(-1)), labels);
    jw_set(&score->loss, jw_add(score->loss, jw_sum(losses, JW_ALL)));
    jw_set(&score->correct, jw_add(score->correct, jw_sum(is_right, JW_ALL)));
}

jw_status mlp_train(mlp *net, jw_array inputs, jw_array labels, double rate, mlp_score *score)
{
    jw_scope step = jw_begin_grad();
    jw_array logits = logits_of(net, inputs);
    jw_array losses = cross_entropy(logits, labels);
    if (score)
        keep_score(score, logits, labels, losses);

    jw_array gradient[MLP_PARAMETERS];
    jw_grad(jw_mean(losses, JW_ALL), MLP_PARAMETERS, net->parameter, gradient);
    for (int i = 0; i < MLP_PARAMETERS; i++) {
        jw_set(&net->velocity[i], jw_add(jw_mul(MLP_MOMENTUM, net->velocity[i]), gradient[i]));
        jw_set(&net->parameter[i], jw_sub(net->parameter[i], jw_mul(rate, net->velocity[i])));
    }
    jw_end(step);

    /* So far we have only described the step. This runs it, and stores whatever jw_set changed:
     * the velocities and the score too. */
    jw_eval_n(MLP_PARAMETERS, net->parameter);
    return jw_error();
}

jw_status mlp_test(const mlp *net, jw_array inputs, jw_array labels, mlp_score *score)
{
    jw_scope step = jw_begin();
    jw_array logits = logits_of(net, inputs);
    keep_score(score, logits, labels, cross_entropy(logits, labels));
    jw_end(step);
    jw_eval(score->loss, score->correct);
    return jw_error();
}
