/* An interpolation gathers the elements around each point, and blends them one axis at a time. */
#include <math.h>

#include "ops/indexing.h"
#include "ops/signal/signal.h"

enum { MOST_NEIGHBOURS = 4 };

/* One of the elements around each point, along one axis. */
typedef struct {
    jw_array offset;    /* its share of a flat position */
    jw_array is_inside; /* none, unless the fill stands in for what is not */
    jw_array weight;    /* none for the nearest */
} neighbour;

typedef struct {
    jw_interpolate_options options;
    jw_array x;
    const node *input;
    int batch_rank, rank; /* the axes that are left alone, and those that are sampled */
    int count;            /* of the neighbours along each */
    jw_shape points;
    neighbour around[MAX_WINDOW_RANK][MOST_NEIGHBOURS];
} sampler;

static bool takes_nearest(const sampler *self)
{
    return self->options.method == JW_INTERPOLATION_NEAREST;
}

static axis_set sampled_axes(const sampler *self, int first)
{
    return all_axes_of(self->input->rank) & ~all_axes_of(self->batch_rank + first);
}

/* ---- Checks ---- */

static jw_status find_points(sampler *self, const jw_array *coordinates)
{
    for (int i = 0; i < self->rank; i++) {
        const node *along = handle_value(coordinates[i]);
        if (along->dtype == JW_BOOL)
            return fail(JW_ERR_DTYPE, "coordinates are numbers, not bool");
        TRY(check_same_device(self->input, along));
        TRY(broadcast_shapes(&self->points, shape_of(along)));
    }
    if (count_along(shape_of(self->input), sampled_axes(self, 0)) == 0)
        return fail(JW_ERR_SHAPE, "shape %s has nothing to interpolate between",
                    name_shape(shape_of(self->input)).text);
    return JW_OK;
}

static jw_status plan_sampling(sampler *self, size_t n, const jw_array *coordinates,
                               const jw_interpolate_options *given)
{
    jw_interpolate_options *options = &self->options;
    TRY(read_options(options, sizeof *options, given, "jw_interpolate_options"));
    TRY(settle_method(&options->method, self->input->dtype));
    TRY(settle_edge(&options->edge));
    TRY(check_fill(options->fill, self->input->dtype));
    TRY(check_signal_rank(self->input, (i64)n, "the coordinates"));
    TRY(check_arrays(n, coordinates));
    self->rank = (int)n;
    self->batch_rank = self->input->rank - self->rank;
    self->count = takes_nearest(self) ? 1 : 2 * reach_of(options->method);
    return find_points(self, coordinates);
}

/* ---- The neighbours ---- */

/* As floats of 32 or 64 bits, on the device of x. They must hold the axis's period exactly. */
static jw_array as_coordinates(const sampler *self, jw_array given, i64 length)
{
    const node *value = handle_value(given);
    bool is_long = length > 1 << (precision_of(JW_F32) - 2);
    jw_dtype dtype = is_long ? JW_F64 : blending_dtype(value->dtype);
    node *like = constant(dtype, extents_of(&self->points), 0, self->input->device);
    return like ? filled_like(like, shape_of(like), given) : failure();
}

/* An axis that repeats brings any whole coordinate into the range of an index. */
static jw_array as_index(const sampler *self, jw_array whole, i64 length)
{
    i64 period = period_of(self->options.edge, length);
    return jw_cast(period ? jw_remainder(whole, period) : whole,
                   position_dtype(2 * (length + MOST_NEIGHBOURS)));
}

/* The point lies `fraction` of the way from the neighbour at step 0 to the one at step 1. */
static jw_array weight_at_step(const sampler *self, int step, jw_array fraction)
{
    int piece = step > 0 ? step - 1 : -step;
    jw_array distance = step > 0 ? jw_sub(step, fraction)
                        : step   ? jw_sub(fraction, step)
                                 : fraction;
    return weight_in_piece(self->options.method, piece, distance);
}

/* Returns where the coordinate names no place: a NaN, or an infinity on an axis that repeats. */
static jw_array find_neighbours(sampler *self, int i, jw_array given)
{
    jw_edge edge = self->options.edge;
    i64 length = self->input->dim[self->batch_rank + i];
    i64 stride = count_along(shape_of(self->input), sampled_axes(self, i + 1));
    jw_array at = as_coordinates(self, given, length);
    if (!period_of(edge, length))
        at = jw_clip(at, -MOST_NEIGHBOURS, length + MOST_NEIGHBOURS);
    jw_array whole = jw_floor(jw_detach(at)), fraction = jw_sub(at, whole);
    jw_array base = as_index(self, whole, length);
    for (int k = 0; k < self->count; k++) {
        int step = k - (self->count - 1) / 2;
        jw_array index = takes_nearest(self) ? jw_add(base, jw_ge(fraction, 0.5))
                         : step              ? jw_add(base, step)
                                             : base;
        jw_array within = index_within(index, edge, length);
        neighbour *next = &self->around[i][k];
        next->offset = as_dtype(within, position_dtype(size_of(self->input)));
        if (stride > 1)
            next->offset = jw_mul(next->offset, stride);
        if (edge == JW_EDGE_CONSTANT)
            next->is_inside = jw_eq(index, within);
        if (!takes_nearest(self))
            next->weight =
                weight_at_step(self, step, as_dtype(fraction, blending_dtype(self->input->dtype)));
    }
    return jw_isnan(fraction);
}

/* ---- Blending ---- */

static jw_array element_at(const sampler *self, jw_array position)
{
    jw_array element = take(self->x, (selection){position, sampled_axes(self, 0)});
    return takes_nearest(self) ? element : as_dtype(element, blending_dtype(self->input->dtype));
}

/* Over axis i and those after it. `position` is the sum of the offsets along those before. */
static jw_array blended_from(const sampler *self, int i, jw_array position)
{
    if (i == self->rank)
        return element_at(self, position);
    jw_array total = {0};
    for (const neighbour *next = self->around[i]; next < self->around[i] + self->count; next++) {
        jw_array term =
            blended_from(self, i + 1, i ? jw_add(position, next->offset) : next->offset);
        if (next->is_inside.id)
            term = jw_where(next->is_inside, term, jw_full_like(term, self->options.fill));
        term = next->weight.id ? weighted(term, next->weight) : term;
        total = total.id ? jw_add(total, term) : term;
    }
    return total;
}

static jw_array interpolate(jw_array x, size_t n, const jw_array *coordinates,
                            const jw_interpolate_options *options)
{
    sampler self = {.x = x, .input = array_of(x)};
    if (!self.input || plan_sampling(&self, n, coordinates, options) != JW_OK)
        return failure();
    jw_array is_lost = jw_bool(false);
    for (int i = 0; i < self.rank; i++)
        is_lost = jw_bitwise_or(is_lost, find_neighbours(&self, i, coordinates[i]));
    jw_array values = blended_from(&self, 0, JW_NONE);
    if (!takes_nearest(&self))
        return rounded_to(values, self.input->dtype);
    return jw_where(is_lost, jw_full_like(values, is_inexact(self.input->dtype) ? NAN : 0), values);
}

jw_array jw_interpolate(jw_array x, size_t n, const jw_array *coordinates,
                        const jw_interpolate_options *options)
{
    enter(__func__);
    return leave(interpolate(x, n, coordinates, options));
}
