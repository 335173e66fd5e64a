#include "checkpoint.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>

/* The parameters, their velocities, and then some scalars. */
enum { VELOCITIES = MLP_PARAMETERS, EPOCH = 2 * MLP_PARAMETERS, SEED, BATCH, RATE, DATA, ARRAYS };

/* clang-format off */
static const char *const names[ARRAYS] = {
    "w1", "b1", "w2", "b2", "w3", "b3",
    "w1.velocity", "b1.velocity", "w2.velocity", "b2.velocity", "w3.velocity", "b3.velocity",
    "epoch", "seed", "batch", "rate", "data_checksum",
};
/* clang-format on */

static jw_array scalar(jw_dtype dtype, const void *value)
{
    return jw_from_host(dtype, JW_SCALAR, value, jw_dtype_size(dtype));
}

static void gather(jw_array arrays[ARRAYS], recipe how, const mlp *net, int64_t epoch)
{
    for (int i = 0; i < MLP_PARAMETERS; i++) {
        arrays[i] = net->parameter[i];
        arrays[VELOCITIES + i] = net->velocity[i];
    }
    arrays[EPOCH] = scalar(JW_I64, &epoch);
    arrays[SEED] = scalar(JW_I64, &how.seed);
    arrays[BATCH] = scalar(JW_I64, &how.batch);
    arrays[RATE] = scalar(JW_F64, &how.rate);
    arrays[DATA] = scalar(JW_I64, &how.data_checksum);
}

jw_status checkpoint_save(const char *path, recipe how, const mlp *net, int64_t epoch)
{
    jw_scope scope = jw_begin();
    jw_array arrays[ARRAYS];
    gather(arrays, how, net, epoch);
    jw_status status = jw_save_named(path, ARRAYS, names, arrays, NULL);
    jw_end(scope);
    return status;
}

/* ---- Loading: a file decides its own shapes and dtypes, so check them ---------------------- */

static bool are_alike(jw_array a, jw_array b)
{
    jw_shape of_a = jw_shape_of(a), of_b = jw_shape_of(b);
    return jw_dtype_of(a) == jw_dtype_of(b) && of_a.rank == of_b.rank &&
           memcmp(of_a.dim, of_b.dim, (size_t)of_a.rank * sizeof *of_a.dim) == 0;
}

static bool fits_network(const char *path, const jw_array *saved, const jw_array *ours)
{
    for (int i = 0; i < ARRAYS; i++)
        if (!are_alike(saved[i], ours[i])) {
            warnx("in %s, \"%s\" has the wrong shape or dtype", path, names[i]);
            return false;
        }
    return true;
}

static bool follows_recipe(const char *path, const jw_array *saved, recipe how)
{
    int64_t seed = jw_item_int(saved[SEED]), batch = jw_item_int(saved[BATCH]);
    double rate = jw_item(saved[RATE]);
    if (seed != how.seed)
        warnx("%s was trained with --seed %" PRId64 ", not %" PRId64 "", path, seed, how.seed);
    else if (batch != how.batch)
        warnx("%s was trained with --batch %" PRId64 ", not %" PRId64 "", path, batch, how.batch);
    else if (rate != how.rate)
        warnx("%s was trained with --rate %.15g, not %.15g", path, rate, how.rate);
    else if (jw_item_int(saved[DATA]) != how.data_checksum)
        warnx("%s was trained on other images than those of --data", path);
    else if (jw_item_int(saved[EPOCH]) < 1)
        warnx("in %s, \"epoch\" is not positive", path);
    else
        return true;
    return false;
}

bool checkpoint_load(const char *path, recipe how, mlp *net, int64_t *epoch)
{
    jw_scope scope = jw_begin();
    jw_array ours[ARRAYS], saved[ARRAYS];
    gather(ours, how, net, 0);
    bool usable = jw_load_named(path, ARRAYS, names, saved, NULL) == JW_OK &&
                  fits_network(path, saved, ours) && follows_recipe(path, saved, how);
    for (int i = 0; usable && i < MLP_PARAMETERS; i++) {
        jw_set(&net->parameter[i], saved[i]);
        jw_set(&net->velocity[i], saved[VELOCITIES + i]);
    }
    *epoch = usable ? jw_item_int(saved[EPOCH]) : 0;
    jw_end(scope);
    return usable && jw_error() == JW_OK;
}
