#include "mlp.h"

static jw_array layer_weights(int64_t inputs, int64_t outputs, jw_key key)
{
    return random_weights(jw_dims(inputs, outputs), inputs, key);
}

mlp mlp_create(jw_key key)
{
    enum { FIRST_HIDDEN = 256, SECOND_HIDDEN = 128 };
    mlp net = {.parameter = {
                   [W1] = layer_weights(MLP_INPUTS, FIRST_HIDDEN, jw_fold(key, W1)),
                   [B1] = jw_zeros(JW_F32, jw_dims(FIRST_HIDDEN)),
                   [W2] = layer_weights(FIRST_HIDDEN, SECOND_HIDDEN, jw_fold(key, W2)),
                   [B2] = jw_zeros(JW_F32, jw_dims(SECOND_HIDDEN)),
                   [W3] = layer_weights(SECOND_HIDDEN, MLP_CLASSES, jw_fold(key, W3)),
                   [B3] = jw_zeros(JW_F32, jw_dims(MLP_CLASSES)),
               }};
    for (int i = 0; i < MLP_PARAMETERS; i++)
        net.velocity[i] = jw_zeros(JW_F32, jw_shape_of(net.parameter[i]));

    /* Left lazy, these would fuse into the first step, which would then need kernels of its own. */
    jw_eval_n(MLP_PARAMETERS, net.parameter);
    jw_eval_n(MLP_PARAMETERS, net.velocity);
    return net;
}

static jw_array logits_of(const mlp *net, jw_array inputs)
{
    const jw_array *p = net->parameter;
    jw_array first = jw_maximum(jw_add(jw_matmul(inputs, p[W1]), p[B1]), 0);
    jw_array second = jw_maximum(jw_add(jw_matmul(first, p[W2]), p[B2]), 0);
    return jw_add(jw_matmul(second, p[W3]), p[B3]);
}

jw_array mlp_losses(const mlp *net, jw_array inputs, jw_array labels, scorecard *score)
{
    jw_array logits = logits_of(net, inputs);
    jw_array losses = cross_entropy(logits, labels);
    if (score)
        keep_score(score, logits, labels, losses);
    return losses;
}

jw_status mlp_train(mlp *net, jw_array inputs, jw_array labels, double rate, scorecard *score)
{
    jw_scope step = jw_begin_grad();
    jw_array losses = mlp_losses(net, inputs, labels, score);
    jw_array gradient[MLP_PARAMETERS];
    jw_grad(jw_mean(losses, JW_ALL), MLP_PARAMETERS, net->parameter, gradient);
    for (int i = 0; i < MLP_PARAMETERS; i++)
        descend(&net->parameter[i], &net->velocity[i], gradient[i], rate);
    jw_end(step);

    /* So far we have only described the step. This runs it, and stores whatever jw_set changed:
     * the velocities and the score too. */
    jw_eval_n(MLP_PARAMETERS, net->parameter);
    return jw_error();
}

jw_status mlp_test(const mlp *net, jw_array inputs, jw_array labels, scorecard *score)
{
    jw_scope step = jw_begin();
    mlp_losses(net, inputs, labels, score);
    jw_end(step);
    jw_eval(score->loss, score->correct);
    return jw_error();
}
