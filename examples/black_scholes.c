/* Prices European calls by the Black-Scholes formula, and gets their Greeks from jw_grad: no
 * derivative is written out here. */
#include <jitweld.h>
#include <math.h>
#include <stdio.h>

#include "arguments.h"

static const char usage[] =
    "usage: black_scholes [SPOT [VOLATILITY [YEARS [RATE]]]]\n"
    "Prints the prices and Greeks of calls struck around SPOT. The defaults are 100 0.2 1 0.05.\n";

enum { STRIKES = 5 };
enum { SPOT, VOLATILITY, YEARS, RATE, INPUTS };

static jw_array normal_cdf(jw_array x) { return jw_div(jw_add(1, jw_erf(jw_div(x, M_SQRT2))), 2); }

static jw_array call_price(const jw_array in[INPUTS], jw_array strike)
{
    jw_array discounted = jw_mul(strike, jw_exp(jw_neg(jw_mul(in[RATE], in[YEARS]))));
    jw_array spread = jw_mul(in[VOLATILITY], jw_sqrt(in[YEARS]));
    jw_array d1 = jw_add(jw_div(jw_log(jw_div(in[SPOT], discounted)), spread), jw_div(spread, 2));
    jw_array d2 = jw_sub(d1, spread);
    return jw_sub(jw_mul(in[SPOT], normal_cdf(d1)), jw_mul(discounted, normal_cdf(d2)));
}

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 0, INPUTS, usage);
    const char *const names[INPUTS] = {"SPOT", "VOLATILITY", "YEARS", "RATE"};
    double given[INPUTS] = {100, 0.2, 1, 0.05};
    for (int i = 0; i < INPUTS && i + 1 < argc; i++)
        given[i] = (i == RATE ? parse_number : parse_positive)(names[i], argv[i + 1]);

    /* Each option has its own copy of the inputs, and depends on no other's. So one gradient of the
     * prices' sum holds the derivatives of them all. */
    jw_array in[INPUTS], slope[INPUTS], gamma;
    for (int i = 0; i < INPUTS; i++)
        in[i] = jw_full(JW_F64, jw_dims(STRIKES), given[i]);
    jw_array strike = jw_linspace(JW_F64, 0.8 * given[SPOT], 1.2 * given[SPOT], STRIKES, true);

    jw_scope scope = jw_begin_grad();
    jw_array price = call_price(in, strike);
    jw_grad(jw_sum(price, JW_ALL), INPUTS, in, slope);
    jw_grad(jw_sum(slope[SPOT], JW_ALL), 1, &in[SPOT], &gamma); /* a gradient's gradient */
    jw_array theta = jw_neg(slope[YEARS]);                      /* as time passes, less is left */

    enum { COLUMNS = 7 };
    double table[STRIKES][COLUMNS];
    jw_to_host(
        jw_stack(1, strike, price, slope[SPOT], gamma, slope[VOLATILITY], theta, slope[RATE]),
        JW_F64, table, sizeof table);
    jw_end(scope);
    if (jw_error() != JW_OK)
        return 1;

    puts("     strike      price      delta      gamma       vega      theta        rho");
    for (int row = 0; row < STRIKES; row++) {
        for (int column = 0; column < COLUMNS; column++)
            printf(" %10.6f", table[row][column]);
        putchar('\n');
    }
}
