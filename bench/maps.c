/* Workloads that read and write each element once, so memory bandwidth bounds them. */
#include <math.h>

#include "workload.h"

/* ---- gelu: an activation and its gate ----------------------------------------------------- */

#define SQRT_2_OVER_PI 0.7978845608
#define GELU_CUBIC 0.044715

static void gelu_prepare(trial *run)
{
    add_input(run, 0, jw_dims(run->variant.size));
    add_input(run, 1, jw_dims(run->variant.size));
}

static outputs gelu_step(trial *run)
{
    jw_array x = run->in[0].array, gate = run->in[1].array;
    jw_array cubic = jw_mul(jw_mul(jw_mul(GELU_CUBIC, x), x), x);
    jw_array curve = jw_tanh(jw_mul(SQRT_2_OVER_PI, jw_add(x, cubic)));
    return (outputs){1, {jw_mul(jw_mul(jw_mul(0.5, x), jw_add(1, curve)), gate)}};
}

static double gelu_at(const trial *run, int64_t i)
{
    double x = input_at(&run->in[0], i), gate = input_at(&run->in[1], i);
    return 0.5 * x * (1 + tanh(SQRT_2_OVER_PI * (x + GELU_CUBIC * x * x * x))) * gate;
}

static void gelu_check(trial *run) { check_step(run, 0.01, gelu_at); }

const workload gelu_workload = {
    .name = "gelu",
    VECTOR_OF(1 << 26),
    .prepare = gelu_prepare,
    .step = gelu_step,
    .check = gelu_check,
};

/* ---- black_scholes: the prices of European options ---------------------------------------- */

#define RATE 0.02
#define VOLATILITY 0.3
#define DRIFT (RATE + 0.5 * VOLATILITY * VOLATILITY)

enum { SPOT, STRIKE, YEARS };

static void black_scholes_prepare(trial *run)
{
    jw_shape shape = jw_dims(run->variant.size);
    add_input_between(run, SPOT, shape, 5, 30);
    add_input_between(run, STRIKE, shape, 1, 100);
    add_input_between(run, YEARS, shape, 0.25, 10);
}

static jw_array normal_cdf(jw_array x)
{
    return jw_mul(0.5, jw_add(1, jw_erf(jw_mul(x, M_SQRT1_2))));
}

static outputs black_scholes_step(trial *run)
{
    jw_array spot = run->in[SPOT].array, strike = run->in[STRIKE].array;
    jw_array years = run->in[YEARS].array;
    jw_array spread = jw_mul(VOLATILITY, jw_sqrt(years));
    jw_array d1 = jw_div(jw_add(jw_log(jw_div(spot, strike)), jw_mul(DRIFT, years)), spread);
    jw_array d2 = jw_sub(d1, spread);
    jw_array discounted = jw_mul(strike, jw_exp(jw_mul(-RATE, years)));
    jw_array call = jw_sub(jw_mul(spot, normal_cdf(d1)), jw_mul(discounted, normal_cdf(d2)));
    return (outputs){2, {call, jw_add(jw_sub(call, spot), discounted)}};
}

/* `side` is 1 for a call and -1 for a put. */
static double option_at(const trial *run, int64_t i, double side)
{
    double spot = input_at(&run->in[SPOT], i), strike = input_at(&run->in[STRIKE], i);
    double years = input_at(&run->in[YEARS], i);
    double spread = VOLATILITY * sqrt(years);
    double d1 = (log(spot / strike) + DRIFT * years) / spread, d2 = d1 - spread;
    return side * 0.5 *
           (spot * erfc(-side * d1 * M_SQRT1_2) -
            strike * exp(-RATE * years) * erfc(-side * d2 * M_SQRT1_2));
}

static double call_at(const trial *run, int64_t i) { return option_at(run, i, 1); }
static double put_at(const trial *run, int64_t i) { return option_at(run, i, -1); }
static void black_scholes_check(trial *run) { check_step(run, 10, call_at, put_at); }

const workload black_scholes_workload = {
    .name = "black_scholes",
    VECTOR_OF(1 << 26),
    .prepare = black_scholes_prepare,
    .step = black_scholes_step,
    .check = black_scholes_check,
};

/* ---- adam: an optimiser's update ---------------------------------------------------------- */

enum { WEIGHT, GRADIENT, MEAN, SQUARE };

static void adam_prepare(trial *run)
{
    for (int slot = WEIGHT; slot <= SQUARE; slot++)
        add_input(run, slot, jw_dims(run->variant.size));
}

static outputs adam_step(trial *run)
{
    jw_array g = run->in[GRADIENT].array;
    jw_array mean = jw_add(jw_mul(0.9, run->in[MEAN].array), jw_mul(0.1, g));
    jw_array square = jw_add(jw_mul(0.999, run->in[SQUARE].array), jw_mul(jw_mul(0.001, g), g));
    jw_array change = jw_div(jw_mul(1e-3, mean), jw_add(jw_sqrt(square), 1e-8));
    return (outputs){3, {jw_sub(run->in[WEIGHT].array, change), mean, square}};
}

static double mean_at(const trial *run, int64_t i)
{
    return 0.9 * input_at(&run->in[MEAN], i) + 0.1 * input_at(&run->in[GRADIENT], i);
}

static double square_at(const trial *run, int64_t i)
{
    return 0.999 * input_at(&run->in[SQUARE], i) + 0.001 * pow(input_at(&run->in[GRADIENT], i), 2);
}

static double weight_at(const trial *run, int64_t i)
{
    return input_at(&run->in[WEIGHT], i) -
           1e-3 * mean_at(run, i) / (sqrt(square_at(run, i)) + 1e-8);
}

static void adam_check(trial *run) { check_step(run, 0.01, weight_at, mean_at, square_at); }

const workload adam_workload = {
    .name = "adam",
    VECTOR_OF(1 << 26),
    .prepare = adam_prepare,
    .step = adam_step,
    .check = adam_check,
};

/* ---- transpose_add: one operand is read against its grain --------------------------------- */

static void transpose_add_prepare(trial *run)
{
    add_input(run, 0, jw_dims(run->variant.rows, run->variant.columns));
    add_input(run, 1, jw_dims(run->variant.columns, run->variant.rows));
}

static outputs transpose_add_step(trial *run)
{
    return (outputs){1, {jw_add(run->in[0].array, jw_transpose(run->in[1].array))}};
}

static double transpose_add_at(const trial *run, int64_t i)
{
    int64_t row = i / run->variant.columns, column = i % run->variant.columns;
    return input_at(&run->in[0], i) + input_at(&run->in[1], column * run->variant.rows + row);
}

static void transpose_add_check(trial *run) { check_step(run, 0, transpose_add_at); }

const workload transpose_add_workload = {
    .name = "transpose_add",
    MATRIX_OF(8192, 8192),
    .prepare = transpose_add_prepare,
    .step = transpose_add_step,
    .check = transpose_add_check,
};

/* ---- heat: a five-point stencil on a torus ------------------------------------------------ */

static void heat_prepare(trial *run)
{
    add_input(run, 0, jw_dims(run->variant.rows, run->variant.columns));
}

static outputs heat_step(trial *run)
{
    jw_array u = run->in[0].array;
    jw_array around = jw_add(jw_roll(u, 0, 1), jw_roll(u, 0, -1));
    around = jw_add(jw_add(around, jw_roll(u, 1, 1)), jw_roll(u, 1, -1));
    return (outputs){1, {jw_add(u, jw_mul(0.2, jw_sub(around, jw_mul(4, u))))}};
}

static double neighbour(const trial *run, int64_t i, int64_t down, int64_t right)
{
    int64_t rows = run->variant.rows, columns = run->variant.columns;
    int64_t row = (i / columns + down + rows) % rows, column = (i + right + columns) % columns;
    return input_at(&run->in[0], row * columns + column);
}

static double heat_at(const trial *run, int64_t i)
{
    double u = input_at(&run->in[0], i);
    double around = neighbour(run, i, 1, 0) + neighbour(run, i, -1, 0) + neighbour(run, i, 0, 1) +
                    neighbour(run, i, 0, -1);
    return u + 0.2 * (around - 4 * u);
}

static void heat_check(trial *run) { check_step(run, 0.1, heat_at); }

const workload heat_workload = {
    .name = "heat",
    MATRIX_OF(8192, 8192),
    .prepare = heat_prepare,
    .step = heat_step,
    .check = heat_check,
};
