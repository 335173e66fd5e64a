/* sgd, with each batch split across workers or MPI ranks.
 *
 * Every rank holds the whole network, and finds the gradient of its share of the batch. One
 * all-reduce gives them all the same sum, so their copies stay the same bit for bit. Rank 0 alone
 * reads, tests, saves and prints. */
#include <jitweld.h>

#include "launcher.h"
#include "training.h"

static const char synopsis[] =
    "usage: sgd_parallel [--workers N] [--data DIR] [--epochs N] [--batch N] [--rate R]\n"
    "                    [--seed N] [--save FILE] [--resume FILE]\n" WORKERS_HELP;

static options chosen;

static void read_arguments(int argc, char **argv) { chosen = parse_options(argc, argv, synopsis); }

static training begin_together(jw_comm comm)
{
    training run = jw_comm_rank(comm) == 0 ? training_begin(chosen) : (training){chosen};
    run.finished = jw_item_int(jw_comm_broadcast(comm, jw_int(run.finished), 0));
    run.data.images = jw_comm_broadcast(comm, run.data.images, 0);
    run.data.labels = jw_comm_broadcast(comm, run.data.labels, 0);
    run.data.count = jw_size(run.data.labels);
    for (int i = 0; i < MLP_PARAMETERS; i++) {
        run.net.parameter[i] = jw_comm_broadcast(comm, run.net.parameter[i], 0);
        run.net.velocity[i] = jw_comm_broadcast(comm, run.net.velocity[i], 0);
    }
    return run;
}

static void take_step(jw_comm comm, training *run, jw_array batch, scorecard *score)
{
    mlp *net = &run->net;
    int64_t rank = jw_comm_rank(comm), ranks = jw_comm_size(comm), count = jw_size(batch);
    jw_array mine = jw_slice(batch, jw_span(count * rank / ranks, count * (rank + 1) / ranks));
    jw_array inputs = as_inputs(jw_take(run->data.images, mine, 0));
    jw_array losses = mlp_losses(net, inputs, jw_take(run->data.labels, mine, 0), score);

    jw_array gradient[MLP_PARAMETERS];
    jw_grad(jw_div(jw_sum(losses, JW_ALL), count), MLP_PARAMETERS, net->parameter, gradient);
    jw_comm_all_reduce_many(comm, MLP_PARAMETERS, gradient, JW_COMBINE_ADD, gradient);
    for (int i = 0; i < MLP_PARAMETERS; i++)
        descend(&net->parameter[i], &net->velocity[i], gradient[i], chosen.rate);
}

static scorecard train_epoch(jw_comm comm, training *run)
{
    jw_array order = next_shuffle(run); /* the same on every rank, as the key is */
    scorecard score = new_scorecard();
    for (int64_t start = 0; start < run->data.count && jw_error() == JW_OK; start += chosen.batch) {
        jw_scope step = jw_begin_grad();
        take_step(comm, run, jw_slice(order, jw_span(start, start + chosen.batch)), &score);
        jw_end(step);
        jw_eval_n(MLP_PARAMETERS, run->net.parameter);
        if (jw_comm_rank(comm) == 0)
            show_progress(start, start + chosen.batch, run->data.count);
    }
    run->finished++;
    score.loss = jw_comm_reduce(comm, score.loss, JW_COMBINE_ADD, 0);
    score.correct = jw_comm_reduce(comm, score.correct, JW_COMBINE_ADD, 0);
    return score;
}

static void train(jw_comm comm)
{
    jw_scope all = jw_begin();
    training run = begin_together(comm);
    while (run.finished < chosen.epochs && jw_error() == JW_OK) {
        jw_scope epoch = jw_begin();
        scorecard score = train_epoch(comm, &run);
        if (jw_comm_rank(comm) == 0 && jw_error() == JW_OK)
            training_end_epoch(&run, score);
        jw_end(epoch);
    }
    if (jw_comm_rank(comm) == 0 && jw_error() == JW_OK)
        training_end(&run);
    jw_end(all);
}

int main(int argc, char **argv) { return launch(argc, argv, read_arguments, train); }
