/* A training run as one file of named arrays, which NumPy or PyTorch can open too. */
#pragma once

#include "mlp.h"

/* All that decides a run's results. Random numbers come from keys, so there is no generator's state
 * to keep: the seed and the epoch give the next shuffle. */
typedef struct {
    int64_t seed, batch, data_checksum;
    double rate;
} recipe;

/* Saves are atomic, so a run that is killed at any moment leaves a whole checkpoint. */
jw_status checkpoint_save(const char *path, recipe how, const mlp *net, int64_t epoch);

/* Replaces the network's arrays. If the file is not from a run of this recipe and this network, it
 * says why and returns false. */
bool checkpoint_load(const char *path, recipe how, mlp *net, int64_t *epoch);
