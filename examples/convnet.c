#include "convnet.h"

#include "fashion_mnist.h"

enum {
    LAST_SIDE = IMAGE_SIDE / POOL_SIDE / POOL_SIDE,
    FEATURES = SECOND_CHANNELS * LAST_SIDE * LAST_SIDE
};

static jw_array random_filters(int64_t inputs, int64_t outputs, jw_key key)
{
    return random_weights(jw_dims(outputs, inputs, FILTER_SIDE, FILTER_SIDE),
                          inputs * FILTER_SIDE * FILTER_SIDE, key);
}

convnet convnet_create(jw_key key)
{
    convnet net;
    jw_array *p = net.parameter;
    p[FILTERS1] = random_filters(1, FIRST_CHANNELS, jw_fold(key, FILTERS1));
    p[BIASES1] = jw_zeros(JW_F32, jw_dims(FIRST_CHANNELS, 1, 1));
    p[FILTERS2] = random_filters(FIRST_CHANNELS, SECOND_CHANNELS, jw_fold(key, FILTERS2));
    p[BIASES2] = jw_zeros(JW_F32, jw_dims(SECOND_CHANNELS, 1, 1));
    p[WEIGHTS3] = random_weights(jw_dims(FEATURES, CLASSES), FEATURES, jw_fold(key, WEIGHTS3));
    p[BIASES3] = jw_zeros(JW_F32, jw_dims(CLASSES));
    for (int i = 0; i < CONVNET_PARAMETERS; i++)
        net.velocity[i] = jw_zeros_like(p[i]);

    /* Left lazy, these would fuse into the first step, which would then need kernels of its own. */
    jw_eval_n(CONVNET_PARAMETERS, net.parameter);
    jw_eval_n(CONVNET_PARAMETERS, net.velocity);
    return net;
}

static jw_array convolve_and_pool(jw_array x, jw_array filters, jw_array biases)
{
    jw_window same_size = {sizeof same_size, .padding = {FILTER_SIDE / 2, FILTER_SIDE / 2}};
    jw_array active = jw_maximum(jw_add(jw_conv2d(x, filters, &same_size), biases), 0);
    return jw_max_pool2d(active, POOL_SIDE, POOL_SIDE, NULL);
}

static jw_array logits_of(const convnet *net, jw_array images)
{
    const jw_array *p = net->parameter;
    jw_array first = convolve_and_pool(images, p[FILTERS1], p[BIASES1]);
    jw_array second = convolve_and_pool(first, p[FILTERS2], p[BIASES2]);
    return jw_add(jw_matmul(jw_reshape(second, jw_dims(-1, FEATURES)), p[WEIGHTS3]), p[BIASES3]);
}

void convnet_train(convnet *net, jw_array images, jw_array labels, double rate, scorecard *score)
{
    jw_scope step = jw_begin_grad();
    jw_array logits = logits_of(net, images);
    jw_array losses = cross_entropy(logits, labels);
    if (score)
        keep_score(score, logits, labels, losses);

    jw_array gradient[CONVNET_PARAMETERS];
    jw_grad(jw_mean(losses, JW_ALL), CONVNET_PARAMETERS, net->parameter, gradient);
    for (int i = 0; i < CONVNET_PARAMETERS; i++)
        descend(&net->parameter[i], &net->velocity[i], gradient[i], rate);
    jw_end(step);
    jw_eval_n(CONVNET_PARAMETERS, net->parameter); /* and every other variable that was set */
}

void convnet_test(const convnet *net, jw_array images, jw_array labels, scorecard *score)
{
    jw_scope step = jw_begin();
    jw_array logits = logits_of(net, images);
    keep_score(score, logits, labels, cross_entropy(logits, labels));
    jw_end(step);
    jw_eval(score->loss, score->correct);
}
