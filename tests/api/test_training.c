/* The examples' network, trained on made-up data. */
#include "mlp.h"
#include "support/assertions.h"
#include "support/tiers.h"

enum { EXAMPLES = 3000, BATCH = 128 };

static size_t weights_after_an_epoch(const void *context, jw_array *results)
{
    (void)context;
    jw_array images = jw_uniform(JW_F32, jw_dims(EXAMPLES, MLP_INPUTS), jw_seed(1));
    jw_array labels = jw_remainder(jw_arange(JW_I32, EXAMPLES), MLP_CLASSES);
    jw_array order = jw_permutation(JW_I32, EXAMPLES, jw_seed(2));
    assert_ok(jw_eval(images, labels, order));
    mlp net = mlp_create(jw_seed(3));
    scorecard score = new_scorecard();
    for (int64_t start = 0; start < EXAMPLES; start += BATCH) {
        jw_scope step = jw_begin();
        jw_array picked = jw_slice(order, jw_span(start, start + BATCH));
        assert_ok(
            mlp_train(&net, jw_take(images, picked, 0), jw_take(labels, picked, 0), 0.01, &score));
        jw_end(step);
    }
    assert_true(isfinite(jw_item(score.loss)));
    for (int i = 0; i < MLP_PARAMETERS; i++)
        results[i] = net.parameter[i];
    return MLP_PARAMETERS;
}

TEST(the_weights_have_the_same_bits_on_every_tier)
{
    skip_unless_compiling();
    assert_tiers_agree(weights_after_an_epoch, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(the_weights_have_the_same_bits_on_every_tier)};
    return RUN_TESTS(tests);
}
