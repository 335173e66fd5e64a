/* Estimates pi from how many random points of a square lie in a quarter circle. The points are made
 * inside the kernel that counts them, so any number of them fits in memory. */
#include <inttypes.h>
#include <jitweld.h>
#include <math.h>
#include <stdio.h>

#include "arguments.h"

static const char usage[] = "usage: pi [POINTS]\n"
                            "Estimates pi from POINTS random points (default 10000000).\n";

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 0, 1, usage);
    int64_t points = argc > 1 ? parse_integer("POINTS", argv[1], 1, 1000000000000) : 10000000;

    jw_key key = jw_seed(0);
    jw_array x = jw_uniform(JW_F32, jw_dims(points), jw_fold(key, 0));
    jw_array y = jw_uniform(JW_F32, jw_dims(points), jw_fold(key, 1));
    jw_array inside = jw_lt(jw_add(jw_square(x), jw_square(y)), 1);
    double share = jw_item(jw_count_nonzero(inside, JW_ALL)) / (double)points;
    if (jw_error() != JW_OK)
        return 1;

    printf("pi is about %.6f, with a standard error of %.6f\n", 4 * share,
           4 * sqrt(share * (1 - share) / (double)points));
    printf("arrays held at most %" PRId64 " bytes\n", jw_counter("peak_bytes"));
}
