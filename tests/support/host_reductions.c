#include "support/host_reductions.h"

#include "support/harness.h"
#include "support/host_views.h"

/* ---- Folding one row ---------------------------------------------------------------------- */

static number add_in(jw_dtype dtype, number a, number b)
{
    return is_float(dtype) ? a + b : wrap_to(dtype, bits_of_integer(a) + bits_of_integer(b));
}

static number multiply_in(jw_dtype dtype, number a, number b)
{
    return is_float(dtype) ? a * b : wrap_to(dtype, bits_of_integer(a) * bits_of_integer(b));
}

static number sum_of(row r)
{
    number sum = 0;
    for (int64_t i = 0; i < r.length; i++)
        sum = add_in(r.result, sum, r.at[i]);
    return sum;
}

static number prod_of(row r)
{
    number product = 1;
    for (int64_t i = 0; i < r.length; i++)
        product = multiply_in(r.result, product, r.at[i]);
    return product;
}

static int64_t first_extreme(row r, int direction)
{
    int64_t best = 0;
    for (int64_t i = 1; i < r.length && !isnan(r.at[best]); i++)
        if (isnan(r.at[i]) || direction * r.at[i] > direction * r.at[best])
            best = i;
    return best;
}

static int64_t count_true(row r)
{
    int64_t count = 0;
    for (int64_t i = 0; i < r.length; i++)
        count += r.at[i] != 0;
    return count;
}

static number min_of(row r) { return r.at[first_extreme(r, -1)]; }
static number max_of(row r) { return r.at[first_extreme(r, +1)]; }
static number argmin_of(row r) { return first_extreme(r, -1); }
static number argmax_of(row r) { return first_extreme(r, +1); }
static number any_of(row r) { return count_true(r) > 0; }
static number all_of(row r) { return count_true(r) == r.length; }
static number mean_of(row r) { return sum_of(r) / r.length; }

static number squared_deviations(row r)
{
    number mean = mean_of(r), sum = 0;
    for (int64_t i = 0; i < r.length; i++)
        sum += (r.at[i] - mean) * (r.at[i] - mean);
    return sum;
}

static number var_of(row r) { return squared_deviations(r) / (r.length - 1); }
static number std_of(row r) { return sqrtl(squared_deviations(r) / r.length); }

static number logsumexp_of(row r)
{
    number peak = max_of(r), sum = 0;
    if (!isfinite(peak))
        return peak;
    for (int64_t i = 0; i < r.length; i++)
        sum += expl(r.at[i] - peak);
    return peak + logl(sum);
}

/* ---- The table ---------------------------------------------------------------------------- */

static jw_dtype widened(jw_dtype dtype)
{
    return is_float(dtype) ? dtype : is_unsigned_integer(dtype) ? JW_U64 : JW_I64;
}

static jw_dtype unchanged(jw_dtype dtype) { return dtype; }
static jw_dtype always_i64(jw_dtype dtype __attribute__((unused))) { return JW_I64; }
static jw_dtype always_bool(jw_dtype dtype __attribute__((unused))) { return JW_BOOL; }

static jw_array sample_var(jw_array x, jw_axes axes) { return jw_var(x, axes, 1); }
static jw_array population_std(jw_array x, jw_axes axes) { return jw_std(x, axes, 0); }

const reduction reductions[REDUCTION_COUNT] = {
    [SUM] = {"sum", jw_sum, widened, sum_of},
    [PROD] = {"prod", jw_prod, widened, prod_of},
    [MIN] = {"min", jw_min, unchanged, min_of},
    [MAX] = {"max", jw_max, unchanged, max_of},
    [ARGMIN] = {"argmin", jw_argmin, always_i64, argmin_of},
    [ARGMAX] = {"argmax", jw_argmax, always_i64, argmax_of},
    [ANY] = {"any", jw_any, always_bool, any_of},
    [ALL] = {"all", jw_all, always_bool, all_of},
    [MEAN] = {"mean", jw_mean, floating, mean_of},
    [VAR] = {"var", sample_var, floating, var_of},
    [STD] = {"std", population_std, floating, std_of},
    [LOGSUMEXP] = {"logsumexp", jw_logsumexp, floating, logsumexp_of},
};

/* ---- Whole tensors ------------------------------------------------------------------------ */

static size_t list_axes(unsigned mask, int64_t rank, int *list)
{
    size_t count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (mask & AXIS(axis))
            list[count++] = axis;
    return count;
}

jw_axes library_axes(axis_set axes)
{
    int list[JW_MAX_RANK];
    size_t count = list_axes(axes.mask, JW_MAX_RANK, list);
    return axes.keep ? jw_along_keep_n(count, list) : jw_along_n(count, list);
}

static jw_shape reduced_shape(jw_shape shape, axis_set axes)
{
    jw_shape reduced = NO_AXES;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(axes.mask & AXIS(axis)))
            reduced.dim[reduced.rank++] = shape.dim[axis];
        else if (axes.keep)
            reduced.dim[reduced.rank++] = 1;
    }
    return reduced;
}

static tensor with_axes_last(tensor x, unsigned mask)
{
    int order[JW_MAX_RANK] = {0};
    size_t kept = list_axes(~mask, x.shape.rank, order);
    list_axes(mask, x.shape.rank, order + kept);
    for (int axis = 0; axis < x.shape.rank; axis++)
        if (order[axis] != axis)
            return host_permute(x, order);
    return x;
}

static number finish(jw_dtype dtype, number x) { return is_float(dtype) ? round_to(dtype, x) : x; }

tensor host_reduce(reduction_kind kind, tensor x, axis_set axes)
{
    tensor rows = with_axes_last(x, axes.mask);
    tensor y = tensor_zeros(reductions[kind].result(x.dtype), reduced_shape(x.shape, axes));
    for (int64_t i = 0; i < y.size; i++) {
        int64_t length = x.size / y.size;
        row values = {rows.at + i * length, length, y.dtype};
        y.at[i] = finish(y.dtype, reductions[kind].fold(values));
    }
    return y;
}

tensor host_softmax(tensor x, unsigned axis_mask)
{
    tensor totals = host_reduce(LOGSUMEXP, host_cast(x, JW_F64), (axis_set){axis_mask, true});
    tensor y = host_broadcast(totals, x.shape);
    y.dtype = floating(x.dtype);
    for (int64_t i = 0; i < y.size; i++)
        y.at[i] = round_to(y.dtype, expl(x.at[i] - y.at[i]));
    return y;
}

/* ---- Products ----------------------------------------------------------------------------- */

static jw_shape batch_of(jw_shape shape)
{
    shape.rank = shape.rank > 2 ? shape.rank - 2 : 0;
    return shape;
}

static jw_shape appended(jw_shape shape, int64_t length)
{
    shape.dim[shape.rank++] = length;
    return shape;
}

static tensor as_matrices(tensor x, jw_dtype dtype, jw_shape batch, int64_t rows, int64_t columns)
{
    x = host_reshape(host_cast(x, dtype), appended(appended(batch_of(x.shape), rows), columns));
    return host_broadcast(x, appended(appended(batch, rows), columns));
}

static number dot(jw_dtype dtype, const number *a, const number *b, int64_t length, int64_t b_step)
{
    number sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum = add_in(dtype, sum, multiply_in(dtype, a[i], b[i * b_step]));
    return finish(dtype, sum);
}

tensor host_matmul(tensor a, tensor b)
{
    jw_shape batch = NO_AXES;
    assert_true(broadcast_shapes(batch_of(a.shape), batch_of(b.shape), &batch));
    bool has_rows = a.shape.rank > 1, has_columns = b.shape.rank > 1;
    int64_t m = has_rows ? a.shape.dim[a.shape.rank - 2] : 1, k = a.shape.dim[a.shape.rank - 1];
    int64_t n = has_columns ? b.shape.dim[b.shape.rank - 1] : 1;

    jw_shape shape = has_rows ? appended(batch, m) : batch;
    tensor y = tensor_zeros(promote(a.dtype, b.dtype), has_columns ? appended(shape, n) : shape);
    a = as_matrices(a, y.dtype, batch, m, k);
    b = as_matrices(b, y.dtype, batch, k, n);
    for (int64_t i = 0; i < y.size; i++)
        y.at[i] = dot(y.dtype, a.at + i / n * k, b.at + i / (m * n) * k * n + i % n, k, n);
    return y;
}
