/* Filters that pick one element of each window: its least, its median or its greatest. */
#include "ops/signal/signal.h"

static void see_through_taps(const sweep *plan, jw_array x, jw_array seen[MOST_TERMS])
{
    x = extended(plan, x);
    for (i64 tap = 0; tap < count_taps(&plan->way); tap++)
        seen[tap] = seen_by_tap(x, FIRST_PATH_AXIS, &plan->way, tap);
}

/* ---- Minima and maxima ---- */

static jw_array extreme_of_terms(const sweep *plan, jw_array x, opcode op)
{
    jw_array seen[MOST_TERMS] = {0};
    see_through_taps(plan, x, seen);
    for (i64 tap = 1; tap < count_taps(&plan->way); tap++)
        seen[0] = elementwise(op, (jw_array[]){seen[0], seen[tap]});
    return seen[0];
}

/* The extreme of a box is that of its rows' extremes, so each axis takes one pass. */
static jw_array extreme_in_passes(const sweep *plan, jw_array x, opcode op)
{
    jw_dtype dtype = jw_dtype_of(x);
    x = extended(plan, x);
    for (int i = 0; i < plan->way.rank && array_of(x); i++) {
        jw_shape window = window_along(plan, i);
        route way = route_inside(x, extents_of(&window));
        jw_array windows = as_dtype(windows_inside(x, &way), widened(dtype));
        x = as_dtype(fold_taps(op == OP_minimum ? OP_fold_minimum : OP_fold_maximum, windows, &way),
                     dtype);
    }
    return x;
}

static jw_array extreme(const sweep *plan, jw_array x, opcode op)
{
    return (count_taps(&plan->way) <= MOST_TERMS ? extreme_of_terms : extreme_in_passes)(plan, x,
                                                                                         op);
}

static jw_array least(const sweep *plan, jw_array x) { return extreme(plan, x, OP_minimum); }
static jw_array greatest(const sweep *plan, jw_array x) { return extreme(plan, x, OP_maximum); }

/* ---- Medians ---- */

static void put_in_order(jw_array *low, jw_array *high)
{
    jw_array lesser = jw_minimum(*low, *high);
    *high = jw_maximum(*low, *high);
    *low = lesser;
}

/* Batcher's odd-even merge sort, which merges runs of 1, 2, 4 and so on. */
static void sort_by_network(jw_array *values, i64 count)
{
    for (i64 run = 1; run < count; run *= 2)
        for (i64 gap = run; gap > 0; gap /= 2)
            for (i64 low = 0; low + gap < count; low++) {
                bool starts_pair = ((low & gap) == 0) == (gap == run);
                if (starts_pair && low / (2 * run) == (low + gap) / (2 * run))
                    put_in_order(&values[low], &values[low + gap]);
            }
}

/* Sort the rows of a square of nine, and then its columns. The median is now that of the diagonal
 * from the upper right, which takes fewer comparisons than a whole sort. */
static jw_array median_of_nine(jw_array *values)
{
    jw_array diagonal[3];
    for (int row = 0; row < 3; row++)
        sort_by_network(&values[3 * row], 3);
    for (int i = 0; i < 3; i++) {
        jw_array column[] = {values[i], values[3 + i], values[6 + i]};
        sort_by_network(column, 3);
        diagonal[i] = column[2 - i];
    }
    sort_by_network(diagonal, 3);
    return diagonal[1];
}

/* Only the comparisons that lead to the middle are ever computed. */
static jw_array median_of_terms(const sweep *plan, jw_array x)
{
    jw_array seen[MOST_TERMS] = {0};
    i64 taps = count_taps(&plan->way);
    see_through_taps(plan, x, seen);
    /* A network reads each tap twice. With a reader in between, the fill is selected only once, and
     * the planner finds that cheaper than storing a padded copy. */
    if (plan->options.edge == JW_EDGE_CONSTANT && jw_dtype_of(x) != JW_BOOL)
        for (i64 tap = 0; tap < taps; tap++)
            seen[tap] = jw_positive(seen[tap]);
    if (taps == 9)
        return median_of_nine(seen);
    sort_by_network(seen, taps);
    return seen[taps / 2];
}

/* A NaN sorts last. */
static jw_array median_by_sorting(const sweep *plan, jw_array x)
{
    i64 taps = count_taps(&plan->way);
    jw_array windows = windows_inside(extended(plan, x), &plan->way);
    for (int i = plan->way.rank - 1; i >= 0; i--)
        windows = jw_moveaxis(windows, tap_axis(FIRST_PATH_AXIS, i), i - plan->way.rank);
    jw_array sorted = jw_sort(jw_reshape(windows, jw_dims(-1, taps)), 1, JW_ASCENDING);
    jw_array last = slice_along(sorted, 1, taps - 1, 1, 1);
    return jw_where(jw_isnan(last), last, slice_along(sorted, 1, taps / 2, 1, 1));
}

static jw_array median(const sweep *plan, jw_array x)
{
    return (count_taps(&plan->way) <= MOST_TERMS ? median_of_terms : median_by_sorting)(plan, x);
}

/* ---- The public functions ---- */

typedef jw_array picker(const sweep *plan, jw_array x);

static jw_array filtered(picker *pick, jw_array x, jw_shape window,
                         const jw_filter_options *options)
{
    const node *input = array_of(x);
    sweep plan;
    if (!input || check_real(input->dtype) != JW_OK ||
        check_signal_rank(input, window.rank, "the window") != JW_OK ||
        plan_sweep(&plan, input, extents_of(&window), input->dtype, options) != JW_OK)
        return failure();
    if (count_of(extents_of(&plan.result)) == 0)
        return empty_result(&plan, x, input->dtype);
    return jw_reshape(pick(&plan, x), plan.result);
}

jw_array jw_median_filter(jw_array x, jw_shape window, const jw_filter_options *options)
{
    enter(__func__);
    return leave(filtered(median, x, window, options));
}

jw_array jw_minimum_filter(jw_array x, jw_shape window, const jw_filter_options *options)
{
    enter(__func__);
    return leave(filtered(least, x, window, options));
}

jw_array jw_maximum_filter(jw_array x, jw_shape window, const jw_filter_options *options)
{
    enter(__func__);
    return leave(filtered(greatest, x, window, options));
}
