/* Layer, RMS, group and batch norm are one computation, over different axes. The backward pass
 * keeps the input and a few numbers for each row. */
#include "ops/nn/nn.h"
#include "ops/reduce.h"
#include "runtime/caller.h"

/* The operands of the formulas. An RMS norm's mean is a weak 0, and a missing weight a weak 1. */
enum { INPUT, MEAN, MULTIPLIER, WEIGHT };

static jw_array scaled_deviations(const operation *s)
{
    return jw_mul(jw_sub(widen(s->operands[INPUT]), s->operands[MEAN]), s->operands[MULTIPLIER]);
}

static jw_array average(const operation *s, jw_array terms)
{
    return jw_div(fold(OP_fold_add, terms, s->how.axes, true), s->how.divisor);
}

/* ---- The statistics ---- */

static jw_array mean_square(const operation *s)
{
    return average(s, jw_square(scaled_deviations(s)));
}

/* The mean gets no share, since the deviations from it add up to 0. */
static jw_array through_mean_square(const operation *s, int which, jw_array g)
{
    if (which != INPUT)
        return JW_NONE;
    return scale(jw_mul(g, jw_mul(s->operands[MULTIPLIER], 2 / s->how.divisor)),
                 scaled_deviations(s));
}

/* One norm's checked arguments. The weight and the bias broadcast to x, or are none. */
typedef struct {
    jw_array x;
    axis_set axes;
    jw_array weight, bias;
    double eps;
} norm;

static derivation along_axes_of(const norm *self)
{
    const node *x = array_of(self->x);
    return (derivation){.axes = (u8)self->axes,
                        .divisor = x ? (double)count_along(shape_of(x), self->axes) : 0};
}

static jw_array mean_of(const norm *self) { return mean_along(widen(self->x), self->axes); }

/* Of x times the multiplier. */
static jw_array variance_of(const norm *self, jw_array mean, double multiplier)
{
    static const formula variance = {mean_square, {through_mean_square, {READS_OPERANDS}}};
    return by_formula(&variance, along_axes_of(self), 3,
                      (jw_array[]){self->x, mean, jw_float(multiplier)});
}

/* Where the squares overflow, those of a shrunken x serve. Both sums are taken in one sweep. */
static jw_array inverse_spread(const norm *self, jw_array mean)
{
    jw_array variance = variance_of(self, mean, 1);
    double shrink = jw_dtype_of(variance) == JW_F64 ? 0x1p-600 : 0x1p-80;
    jw_array overflowed = jw_isinf(variance);
    jw_array in_range =
        jw_where(overflowed, variance_of(self, mean, shrink), jw_add(variance, self->eps));
    jw_array inverse = jw_rsqrt(in_range);
    return jw_where(overflowed, jw_mul(inverse, shrink), inverse);
}

/* ---- Normalising ---- */

static jw_array weighted(const operation *s)
{
    return jw_mul(scaled_deviations(s), s->operands[WEIGHT]);
}

/* The input's share includes what reaches it through its statistics, which therefore get none. They
 * have histories of their own only so that this share can be differentiated again. */
static jw_array through_norm(const operation *s, int which, jw_array g)
{
    if (which != INPUT)
        return which == WEIGHT ? scale(g, scaled_deviations(s)) : JW_NONE;
    jw_array normal = scaled_deviations(s), pull = scale(g, s->operands[WEIGHT]);
    jw_array share = jw_sub(pull, scale(average(s, scale(pull, normal)), normal));
    const node *mean = handle_value(s->operands[MEAN]);
    return scale(mean && mean->weak ? share : jw_sub(share, average(s, pull)),
                 s->operands[MULTIPLIER]);
}

static jw_array in_working_dtype(const norm *self, jw_array operand)
{
    const node *x = array_of(self->x);
    return x ? as_dtype(operand, widened(x->dtype)) : failure();
}

static jw_array weight_of(const norm *self)
{
    return self->weight.id ? in_working_dtype(self, self->weight) : jw_int(1);
}

static jw_array biased_and_rounded(const norm *self, jw_array y)
{
    y = self->bias.id ? jw_add(y, in_working_dtype(self, self->bias)) : y;
    return as_dtype(y, jw_dtype_of(self->x));
}

static jw_array normalised_by(const norm *self, jw_array mean, jw_array inverse)
{
    static const formula normalising = {
        weighted, {through_norm, {READS_OPERANDS, READS_OPERANDS, READS_OPERANDS}}};
    jw_array operands[] = {self->x, mean, inverse, weight_of(self)};
    return biased_and_rounded(self, by_formula(&normalising, along_axes_of(self), 4, operands));
}

static jw_array normalised_about(const norm *self, jw_array mean)
{
    return normalised_by(self, mean, inverse_spread(self, mean));
}

/* ---- Arguments ---- */

static jw_array optional_as(jw_array operand, jw_shape shape)
{
    return operand.id ? as_shape(operand, shape) : operand;
}

/* The weight and the bias come with just the axes `own` of x, and are given the others. */
static jw_status fit_weights(norm *self, const node *x, axis_set own)
{
    jw_shape given = reduced_shape(shape_of(x), ~own, false);
    TRY(check_optional(self->weight, "the weight", extents_of(&given), x));
    TRY(check_optional(self->bias, "the bias", extents_of(&given), x));
    self->weight = optional_as(self->weight, reduced_shape(shape_of(x), ~own, true));
    self->bias = optional_as(self->bias, reduced_shape(shape_of(x), ~own, true));
    return check_not_negative(self->eps, "eps");
}

static bool begin_along(norm *self, jw_axes axes)
{
    reduction r;
    if (!floats_of(self->x, "x") || !begin_reduction(&r, self->x, axes))
        return false;
    self->axes = r.axes;
    return fit_weights(self, r.value, r.axes) == JW_OK;
}

enum { CHANNELS = 1 }; /* the axis */

/* Gives the node of x. The axes to normalise are all but the channels. */
static const node *begin_by_channel(norm *self)
{
    const node *x = floats_of(self->x, "x");
    if (!x || check_rank(x, 2, JW_MAX_RANK, "x") != JW_OK)
        return NULL;
    self->axes = all_axes_of(x->rank) & ~only_axis(CHANNELS);
    return fit_weights(self, x, only_axis(CHANNELS)) == JW_OK ? x : NULL;
}

/* ---- Layer, RMS and group norm ---- */

jw_array jw_layer_norm(jw_array x, jw_axes axes, jw_array weight, jw_array bias, double eps)
{
    norm self = {x, .weight = weight, bias, eps};
    enter(__func__);
    return leave(begin_along(&self, axes) ? normalised_about(&self, mean_of(&self)) : failure());
}

jw_array jw_rms_norm(jw_array x, jw_axes axes, jw_array weight, double eps)
{
    norm self = {x, .weight = weight, .eps = eps};
    enter(__func__);
    return leave(begin_along(&self, axes) ? normalised_about(&self, jw_int(0)) : failure());
}

static jw_array group_norm(norm given, i64 groups)
{
    const node *x = begin_by_channel(&given);
    if (!x)
        return failure();
    jw_shape around = shape_around(shape_of(x), only_axis(CHANNELS));
    if (groups < 1 || around.dim[1] % groups != 0)
        return error_value(fail(JW_ERR_SHAPE, "the channels of shape %s do not make %ld groups",
                                name_shape(shape_of(x)).text, groups));
    i64 members = around.dim[1] / groups;
    jw_shape by_channel = jw_dims(groups, members, 1);
    norm self = {as_shape(given.x, jw_dims(around.dim[0], groups, members, around.dim[2])),
                 only_axis(2) | only_axis(3), optional_as(given.weight, by_channel),
                 optional_as(given.bias, by_channel), given.eps};
    return as_shape(normalised_about(&self, mean_of(&self)), shape_from(shape_of(x)));
}

jw_array jw_group_norm(jw_array x, int64_t groups, jw_array weight, jw_array bias, double eps)
{
    enter(__func__);
    return leave(group_norm((norm){x, .weight = weight, bias, eps}, groups));
}

/* ---- Batch norm ---- */

static jw_status check_statistic(jw_array given, const char *role, const node *x)
{
    return check_companion(given, role, (extents){1, &x->dim[CHANNELS]}, x);
}

static jw_array batch_norm(norm self, jw_array mean, jw_array variance)
{
    const node *x = begin_by_channel(&self);
    if (!x || check_statistic(mean, "the mean", x) != JW_OK ||
        check_statistic(variance, "the variance", x) != JW_OK)
        return failure();
    jw_shape by_channel = reduced_shape(shape_of(x), self.axes, true);
    mean = in_working_dtype(&self, as_shape(mean, by_channel));
    variance = in_working_dtype(&self, as_shape(variance, by_channel));
    jw_array normal = jw_mul(jw_sub(widen(self.x), mean), jw_rsqrt(jw_add(variance, self.eps)));
    return biased_and_rounded(&self, jw_mul(normal, weight_of(&self)));
}

jw_array jw_batch_norm(jw_array x, jw_array mean, jw_array variance, jw_array weight, jw_array bias,
                       double eps)
{
    enter(__func__);
    return leave(batch_norm((norm){x, .weight = weight, bias, eps}, mean, variance));
}

typedef struct {
    jw_array *mean, *variance; /* either may be NULL */
    double momentum;
} running_statistics;

static jw_status check_training(const norm *self, const node *x, running_statistics running)
{
    if (count_along(shape_of(x), self->axes) == 1)
        return fail(JW_ERR_SHAPE, "shape %s has one value for each channel, and so no variance",
                    name_shape(shape_of(x)).text);
    TRY(running.mean ? check_statistic(*running.mean, "the running mean", x) : JW_OK);
    TRY(running.variance ? check_statistic(*running.variance, "the running variance", x) : JW_OK);
    if (running.mean && running.variance && running.mean->id == running.variance->id)
        return fail(JW_ERR_ARG, "one handle is both the running mean and the running variance");
    return check_fraction(running.momentum, "the momentum");
}

static jw_status move_towards(jw_array *running, jw_array latest, double fraction)
{
    return running ? update(running, blend(widen(*running), flattened(latest), fraction)) : JW_OK;
}

/* The running variance is the unbiased one. */
static jw_status track(running_statistics running, jw_array mean, jw_array variance, double count)
{
    bool was_paused = set_paused(true);
    jw_array unbiased = jw_mul(variance, count / (count - 1));
    jw_status status = move_towards(running.mean, mean, running.momentum);
    status = status == JW_OK ? move_towards(running.variance, unbiased, running.momentum) : status;
    set_paused(was_paused);
    return status;
}

/* Its variance is a result, and so must be in range. A channel is also too long for one kernel, and
 * guarding its squares would take another pass over x. */
static jw_array batch_norm_training(norm self, running_statistics running)
{
    const node *x = begin_by_channel(&self);
    if (!x || check_training(&self, x, running) != JW_OK)
        return failure();
    jw_array mean = mean_of(&self), variance = variance_of(&self, mean, 1);
    jw_array y = normalised_by(&self, mean, jw_rsqrt(jw_add(variance, self.eps)));
    if (is_error_value(y) || size_of(x) == 0)
        return y;
    return track(running, mean, variance, along_axes_of(&self).divisor) == JW_OK ? y : failure();
}

jw_array jw_batch_norm_training(jw_array x, jw_array *running_mean, jw_array *running_variance,
                                jw_array weight, jw_array bias, double momentum, double eps)
{
    running_statistics running = {running_mean, running_variance, momentum};
    enter(__func__);
    return leave(batch_norm_training((norm){x, .weight = weight, bias, eps}, running));
}
