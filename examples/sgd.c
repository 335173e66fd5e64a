/* Trains a small network to tell ten kinds of clothing apart, on the GPU if there is one.
 *
 * This is the loop. The network and its step are in mlp.c, and its loss and optimiser in
 * classifier.c. Loading, testing and saving are in training.c.
 *
 * Nothing here names a kernel or a device: Jitweld fuses the array operations, runs them
 * at once on its interpreter, and switches to compiled kernels as those become ready. */
#include <jitweld.h>

#include "training.h"

static const char synopsis[] =
    "usage: sgd [--data DIR] [--epochs N] [--batch N] [--rate R] [--seed N]\n"
    "           [--save FILE] [--resume FILE]\n";

static scorecard train_epoch(training *run)
{
    dataset data = run->data;
    int64_t batch = run->chosen.batch;
    jw_array order = next_shuffle(run);
    scorecard score = new_scorecard();

    for (int64_t start = 0; start < data.count && jw_error() == JW_OK; start += batch) {
        /* A scope owns the arrays made inside it, so a step leaves nothing behind. The batch's
         * place and length are kernel arguments, so every step uses the same kernels. */
        jw_scope step = jw_begin();
        jw_array picked = jw_slice(order, jw_span(start, start + batch));
        jw_array inputs = as_inputs(jw_take(data.images, picked, 0));
        mlp_train(&run->net, inputs, jw_take(data.labels, picked, 0), run->chosen.rate, &score);
        jw_end(step);
        show_progress(start, start + batch, data.count);
    }
    run->finished++;
    return score;
}

int main(int argc, char **argv)
{
    jw_scope all = jw_begin();
    training run = training_begin(parse_options(argc, argv, synopsis));
    while (run.finished < run.chosen.epochs) {
        jw_scope epoch = jw_begin();
        training_end_epoch(&run, train_epoch(&run));
        jw_end(epoch);
    }
    training_end(&run);
    jw_end(all);
}
