/* Groups the rows of a CSV file into clusters, by Lloyd's algorithm. */
#include <err.h>
#include <inttypes.h>
#include <jitweld.h>
#include <stdio.h>
#include <stdlib.h>

#include "arguments.h"

static const char usage[] =
    "usage: kmeans POINTS.csv CLUSTERS\n"
    "Takes each row as a point, and prints the size and the centre of each cluster.\n";

enum { MOST_ROUNDS = 1000 };

static jw_array load_points(const char *path, int64_t clusters)
{
    jw_array points =
        jw_load_with(path, &(jw_load_options){sizeof(jw_load_options), .dtype = JW_F64});
    if (jw_error() != JW_OK)
        exit(EXIT_FAILURE); /* the failed call has named the file, the place and the cause */
    if (jw_shape_of(points).rank != 2 || jw_dim(points, 0) < clusters)
        errx(EXIT_FAILURE, "%s is not a table of at least %" PRId64 " rows", path, clusters);
    if (jw_item(jw_all(jw_isfinite(points), JW_ALL)) == 0)
        errx(EXIT_FAILURE, "%s holds a value that is not finite", path);
    return points;
}

/* Squared, from each point to each centre. The differences, (points, centres, coordinates) of them,
 * fuse into their sum and are never stored. */
static jw_array distances(jw_array points, jw_array centres)
{
    return jw_sum(jw_square(jw_sub(jw_expand_dims(points, 1), centres)), jw_along(-1));
}

/* Each is the point farthest from those before it. Until then, its row is the first point. */
static jw_array first_centres(jw_array points, int64_t clusters)
{
    jw_array centres = jw_repeat(jw_slice(points, jw_span(0, 1)), clusters, 0);
    for (int64_t k = 1; k < clusters; k++) {
        jw_scope pass = jw_begin();
        jw_array farthest = jw_argmax(jw_min(distances(points, centres), jw_along(1)), JW_ALL);
        jw_set(&centres, jw_with_slice(centres, jw_take(points, farthest, 0), jw_span(k, k + 1)));
        jw_end(pass);
        jw_eval(centres);
    }
    return centres;
}

/* Moves each centre to the mean of the points nearest to it, if there are any, and counts those.
 * A scatter adds in a fixed order, so the same clusters give the very same means. */
static bool any_centre_moves(jw_array points, jw_array *centres, jw_array *sizes)
{
    jw_scope round = jw_begin();
    jw_array nearest = jw_argmin(distances(points, *centres), jw_along(1));
    jw_set(sizes, jw_scatter(jw_zeros_like(*sizes), nearest, 0, JW_COMBINE_ADD, 1));
    jw_array sums = jw_scatter(jw_zeros_like(*centres), nearest, 0, JW_COMBINE_ADD, points);
    jw_array means = jw_where(*sizes, jw_div(sums, *sizes), *centres);
    jw_array moved = jw_any(jw_ne(means, *centres), JW_ALL);
    jw_set(centres, means);
    return jw_item(jw_end_with(round, moved)) == 1;
}

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 2, 2, usage);
    int64_t clusters = parse_integer("CLUSTERS", argv[2], 1, INT32_MAX);
    jw_array points = load_points(argv[1], clusters);

    jw_array centres = first_centres(points, clusters);
    jw_array sizes = jw_zeros(JW_I64, jw_dims(clusters, 1));
    int rounds = 1;
    while (any_centre_moves(points, &centres, &sizes))
        if (++rounds > MOST_ROUNDS)
            errx(EXIT_FAILURE, "the centres still move after %d rounds", MOST_ROUNDS);
    if (jw_error() != JW_OK)
        return EXIT_FAILURE;

    printf("settled in round %d\nsizes:\n", rounds);
    jw_print(jw_squeeze(sizes, jw_along(1)));
    puts("centres:");
    jw_print(centres);
    return jw_error() != JW_OK;
}
