/* What surrounds the epochs of sgd and sgd_parallel: loading, resuming, testing, saving and
 * printing. Any failure ends the program. */
#pragma once

#include "checkpoint.h"
#include "fashion_mnist.h"
#include "mlp.h"
#include "options.h"

typedef struct {
    options chosen;
    dataset data, held_out;
    mlp net;
    int64_t finished; /* epochs */

    recipe how;
    double epoch_began, percent_right;
    int64_t programs, compiles;
} training;

/* Its arrays belong to the caller's scope. */
training training_begin(options chosen);
void training_end_epoch(training *run, scorecard trained);
void training_end(training *run);

/* The examples' order in the next epoch. */
jw_array next_shuffle(const training *run);

/* Rows of floats in [0, 1]. */
jw_array as_inputs(jw_array images);

void show_progress(int64_t before, int64_t after, int64_t total);
