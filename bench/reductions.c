/* Workloads whose reductions must fuse with what feeds them and what they feed. */
#include <inttypes.h>
#include <math.h>

#include "report.h"
#include "workload.h"

static void matrix_prepare(trial *run)
{
    add_input(run, 0, jw_dims(run->variant.rows, run->variant.columns));
}

/* The mean of f over the row that holds element i. */
static double row_mean(const trial *run, int64_t i, double (*f)(double))
{
    int64_t columns = run->variant.columns, first = i - i % columns;
    double sum = 0;
    for (int64_t j = first; j < first + columns; j++)
        sum += f(input_at(&run->in[0], j));
    return sum / (double)columns;
}

static double identity(double x) { return x; }
static double square(double x) { return x * x; }

/* ---- softmax ------------------------------------------------------------------------------ */

static outputs softmax_step(trial *run)
{
    return (outputs){1, {jw_softmax(run->in[0].array, jw_along(-1))}};
}

static double softmax_at(const trial *run, int64_t i)
{
    return exp(input_at(&run->in[0], i)) / (row_mean(run, i, exp) * (double)run->variant.columns);
}

static void softmax_check(trial *run) { check_step(run, 0, softmax_at); }

const workload softmax_workload = {
    .name = "softmax",
    MATRIX_OF(16384, 4096),
    .prepare = matrix_prepare,
    .step = softmax_step,
    .check = softmax_check,
};

/* ---- layernorm: written out, since the library has no such function ----------------------- */

#define EPSILON 1e-5

enum { GAIN = 1, BIAS };

static void layernorm_prepare(trial *run)
{
    matrix_prepare(run);
    add_input(run, GAIN, jw_dims(run->variant.columns));
    add_input(run, BIAS, jw_dims(run->variant.columns));
}

static outputs layernorm_step(trial *run)
{
    jw_array x = run->in[0].array;
    jw_array centred = jw_sub(x, jw_mean(x, jw_along_keep(-1)));
    jw_array variance = jw_mean(jw_square(centred), jw_along_keep(-1));
    jw_array normal = jw_div(centred, jw_sqrt(jw_add(variance, EPSILON)));
    return (outputs){1, {jw_add(jw_mul(normal, run->in[GAIN].array), run->in[BIAS].array)}};
}

static double layernorm_at(const trial *run, int64_t i)
{
    double mean = row_mean(run, i, identity), variance = row_mean(run, i, square) - square(mean);
    double normal = (input_at(&run->in[0], i) - mean) / sqrt(variance + EPSILON);
    int64_t column = i % run->variant.columns;
    return normal * input_at(&run->in[GAIN], column) + input_at(&run->in[BIAS], column);
}

static void layernorm_check(trial *run) { check_step(run, 1, layernorm_at); }

const workload layernorm_workload = {
    .name = "layernorm",
    MATRIX_OF(16384, 4096),
    .prepare = layernorm_prepare,
    .step = layernorm_step,
    .check = layernorm_check,
};

/* ---- sq_dist: everything to one number ---------------------------------------------------- */

static void sq_dist_prepare(trial *run)
{
    add_input(run, 0, jw_dims(run->variant.size));
    add_input(run, 1, jw_dims(run->variant.size));
}

static outputs sq_dist_step(trial *run)
{
    return (outputs){1, {jw_sum(jw_square(jw_sub(run->in[0].array, run->in[1].array)), JW_ALL)}};
}

static double sq_dist_at(const trial *run, int64_t only_index)
{
    (void)only_index;
    double sum = 0;
    for (int64_t i = 0; i < run->variant.size; i++)
        sum += square(input_at(&run->in[0], i) - input_at(&run->in[1], i));
    return sum;
}

static void sq_dist_check(trial *run) { check_step(run, 0, sq_dist_at); }

const workload sq_dist_workload = {
    .name = "sq_dist",
    VECTOR_OF(1 << 26),
    .prepare = sq_dist_prepare,
    .step = sq_dist_step,
    .check = sq_dist_check,
};

/* ---- column_sum: along the strided axis --------------------------------------------------- */

static outputs column_sum_step(trial *run)
{
    jw_array x = run->in[0].array;
    return (outputs){1, {jw_sum(jw_mul(x, x), jw_along(0))}};
}

static double column_sum_at(const trial *run, int64_t column)
{
    double sum = 0;
    for (int64_t row = 0; row < run->variant.rows; row++)
        sum += square(input_at(&run->in[0], row * run->variant.columns + column));
    return sum;
}

static void column_sum_check(trial *run) { check_step(run, 0, column_sum_at); }

const workload column_sum_workload = {
    .name = "column_sum",
    MATRIX_OF(16384, 4096),
    .prepare = matrix_prepare,
    .step = column_sum_step,
    .check = column_sum_check,
};

/* ---- kmeans: each point's nearest centre, through a broadcast 64 times the input ----------- */

enum { CENTRES = 64, FEATURES = 16 };

static void kmeans_prepare(trial *run)
{
    add_input(run, 0, jw_dims(run->variant.size, FEATURES));
    add_input(run, 1, jw_dims(CENTRES, FEATURES));
}

static outputs kmeans_step(trial *run)
{
    jw_array points = jw_reshape(run->in[0].array, jw_dims(-1, 1, FEATURES));
    jw_array distances = jw_sum(jw_square(jw_sub(points, run->in[1].array)), jw_along(-1));
    return (outputs){1, {jw_argmin(distances, jw_along(1))}};
}

static double distance(const trial *run, int64_t point, int64_t centre)
{
    double sum = 0;
    for (int64_t k = 0; k < FEATURES; k++)
        sum += square(input_at(&run->in[0], point * FEATURES + k) -
                      input_at(&run->in[1], centre * FEATURES + k));
    return sum;
}

/* Rounding may settle a near tie either way. */
static bool is_nearest(const trial *run, int64_t point, int64_t centre)
{
    double least = INFINITY;
    for (int64_t other = 0; other < CENTRES; other++)
        least = fmin(least, distance(run, point, other));
    return centre >= 0 && centre < CENTRES &&
           distance(run, point, centre) <= least * (1 + tolerance_of(run->variant.dtype));
}

static void kmeans_check(trial *run)
{
    host_copy nearest = download(take_step(run).array[0]);
    for (int64_t n = 0; n < sample_count(nearest.count); n++) {
        int64_t point = sample_index(n, nearest.count), centre = (int64_t)copy_at(&nearest, point);
        if (!is_nearest(run, point, centre))
            give_up("wrong result: centre %" PRId64 " is not nearest to point %" PRId64, centre,
                    point);
    }
    discard(nearest);
}

const workload kmeans_workload = {
    .name = "kmeans",
    VECTOR_OF(1 << 20),
    .prepare = kmeans_prepare,
    .step = kmeans_step,
    .check = kmeans_check,
};

/* ---- pi: random points that never reach memory -------------------------------------------- */

static outputs pi_step(trial *run)
{
    jw_shape shape = jw_dims(run->variant.size);
    jw_array x = jw_uniform(run->variant.dtype, shape, jw_seed(1));
    jw_array y = jw_uniform(run->variant.dtype, shape, jw_seed(2));
    return (outputs){1, {jw_sum(jw_lt(jw_add(jw_square(x), jw_square(y)), 1), JW_ALL)}};
}

static void pi_check(trial *run)
{
    host_copy inside = download(take_step(run).array[0]);
    double points = (double)run->variant.size, share = copy_at(&inside, 0) / points;
    double deviation = sqrt(M_PI_4 * (1 - M_PI_4) / points);
    if (fabs(share - M_PI_4) > 5 * deviation + tolerance_of(run->variant.dtype))
        give_up("wrong result: pi is not %.6f", 4 * share);
    discard(inside);
}

const workload pi_workload = {
    .name = "pi",
    .heeds = BY_DTYPE | BY_SIZE,
    .defaults = {.size = 1 << 28},
    .step = pi_step,
    .check = pi_check,
};
