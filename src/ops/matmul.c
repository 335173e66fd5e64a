/* jw_matmul brings every product to one of two forms: batches of true matrices, or a sum. */
#include "ops/complex/cartesian.h"
#include "ops/products.h"

/* Vectors have become matrices here: the left is rows by depth, the right depth by columns. */
typedef struct {
    jw_shape batch, result;
    i64 rows, depth, columns;
    jw_dtype dtype;
} product_shape;

static extents batch_of(const node *x) { return (extents){x->rank > 2 ? x->rank - 2 : 0, x->dim}; }

static jw_shape matrices(jw_shape batch, i64 rows, i64 columns)
{
    batch.dim[batch.rank++] = rows;
    batch.dim[batch.rank++] = columns;
    return batch;
}

static jw_status measure(product_shape *p, const node *a, const node *b)
{
    if (a->rank == 0 || b->rank == 0 ||
        a->dim[a->rank - 1] != b->dim[b->rank > 1 ? b->rank - 2 : 0] ||
        !broadcast_together(batch_of(a), batch_of(b)))
        return fail(JW_ERR_SHAPE, "cannot multiply %s by %s", name_shape(shape_of(a)).text,
                    name_shape(shape_of(b)).text);
    *p = (product_shape){.batch = shape_from(batch_of(a)),
                         .rows = a->rank > 1 ? a->dim[a->rank - 2] : 1,
                         .depth = a->dim[a->rank - 1],
                         .columns = b->rank > 1 ? b->dim[b->rank - 1] : 1,
                         .dtype = a->dtype};
    TRY(join_factor(&p->dtype, a, b));
    TRY(broadcast_shapes(&p->batch, batch_of(b)));
    p->result = p->batch;
    if (a->rank > 1)
        p->result.dim[p->result.rank++] = p->rows;
    if (b->rank > 1)
        p->result.dim[p->result.rank++] = p->columns;
    return check_shape(&p->result);
}

/* ---- A matrix and a vector ---- */

/* Of an operation's inputs, the first that is neither a broadcast nor a constant. */
static const node *main_input(const node *x)
{
    for (int i = 0; i < 3 && x->input[i]; i++)
        if (x->input[i]->kind != NODE_BROADCAST && x->input[i]->kind != NODE_CONSTANT)
            return x->input[i];
    return NULL;
}

static bool keeps_matrices(const node *x)
{
    if (x->kind != NODE_RESHAPE && x->kind != NODE_BROADCAST)
        return x->kind == NODE_ELEMENTWISE || x->kind == NODE_CAST || x->kind == NODE_SLICE;
    const node *from = x->input[0];
    return from->rank >= 2 && same_extents((extents){2, x->dim + x->rank - 2},
                                           (extents){2, from->dim + from->rank - 2});
}

/* Whether a matrix is the transpose of one in memory, perhaps with a little work done on it since.
 */
static bool lies_transposed(const node *x)
{
    bool is_transposed = false;
    for (int steps = 0; x && x->rank >= 2 && steps < 16; steps++) {
        int last = x->rank - 1;
        if (x->kind == NODE_PERMUTE)
            is_transposed ^= (int)(x->order >> 8 * last & 0xff) != last;
        else if (!keeps_matrices(x))
            break;
        x = x->kind == NODE_ELEMENTWISE ? main_input(x) : x->input[0];
    }
    return is_transposed;
}

/* Such as quantised weights. A sum computes them as it goes, where a tile would have them stored.
 */
static bool is_better_never_stored(const product_shape *p, const node *matrix)
{
    const i64 few_rows = 8, past_the_cache = 1 << 19;
    while (is_view(matrix))
        matrix = matrix->input[0];
    return p->rows <= few_rows && p->batch.rank == 0 && size_of(matrix) >= past_the_cache &&
           (matrix->kind == NODE_ELEMENTWISE || matrix->kind == NODE_CAST);
}

static jw_array computed_once(jw_array x)
{
    const derivation identity = {NODE_ELEMENTWISE, OP_positive, COMPUTED_ONCE};
    node *value = array_of(x);
    if (!value)
        return failure();
    return derived_by(&same_elements_rule,
                      make(identity, value->dtype, shape_of(value), value, NULL, NULL), x);
}

/* Each row has a fold of its own. They all read one node, so one kernel unpacks the matrix once for
 * all of them. They are chosen and not joined, since a join would end that kernel at the first. */
static jw_array rows_along_lines(const product_shape *p, jw_array left, jw_array right)
{
    jw_array lines = computed_once(as_dtype(jw_transpose(right), widened(p->dtype)));
    const node *rows = array_of(left);
    jw_array numbers =
        handle_for(rows ? iota(JW_I32, (extents){2, (i64[]){p->rows, 1}}, rows->device) : NULL);
    jw_array result = JW_NONE;
    for (i64 row = p->rows; row-- > 0;) {
        jw_array terms = jw_mul(jw_slice(left, jw_span(row, row + 1)), lines);
        jw_array sums = fold(OP_fold_add, terms, only_axis(1), false);
        result = result.id ? jw_where(jw_eq(numbers, row), sums, result) : sums;
    }
    return result;
}

static jw_array rows_as_sums(const product_shape *p, jw_array left, jw_array right,
                             bool is_transposed)
{
    left = as_dtype(left, widened(p->dtype));
    if (is_transposed)
        return rows_along_lines(p, left, right);
    right = as_dtype(right, widened(p->dtype));
    jw_array terms = jw_mul(jw_expand_dims(jw_transpose(left), 2), jw_expand_dims(right, 1));
    return fold(OP_fold_add, terms, only_axis(0), false);
}

/* With a length of 1 there is no reuse for a tile to find, and the sum fuses better. The matrix is
 * read in the order that it lies in, so the sum runs along its rows or down its columns. */
static jw_array product_as_sum(const product_shape *p, jw_array left, jw_array right,
                               bool is_transposed)
{
    left = as_dtype(left, widened(p->dtype));
    right = as_dtype(right, widened(p->dtype));
    if (p->depth == 1)
        return jw_mul(left, right);
    bool depth_is_outermost = p->rows == 1 ? !is_transposed : is_transposed;
    if (depth_is_outermost)
        return fold(OP_fold_add, jw_mul(jw_transpose(left), right), only_axis(p->batch.rank), true);
    return fold(OP_fold_add, jw_mul(left, jw_transpose(right)), only_axis(p->batch.rank + 1), true);
}

/* ---- Any product ---- */

static jw_array product_of_matrices(const product_shape *p, jw_array left, jw_array right,
                                    product_flags flags)
{
    if (p->rows > INT32_MAX || p->depth > INT32_MAX || p->columns > INT32_MAX)
        return error_value(fail(JW_ERR_LIMIT, "a matrix has at most 2^31 - 1 rows and columns"));
    return multiply_matrices(left, right, p->dtype, extents_of(&p->batch), flags);
}

/* Any wider float holds a half exactly, so a factor of halves needs no cast here. */
static jw_array as_factor(jw_array x, const product_shape *p, jw_shape shape)
{
    return as_shape(is_half(jw_dtype_of(x)) ? x : as_dtype(x, p->dtype), shape);
}

static jw_array multiply_parts(const void *flags, jw_array left, jw_array right)
{
    return unrounded_product(left, right, *(const product_flags *)flags);
}

static jw_array multiply(product_shape p, jw_array left, jw_array right, product_flags flags)
{
    const node *a = array_of(left), *b = array_of(right);
    if (!a || !b)
        return failure();
    if (is_complex(p.dtype) && p.rows > 1 && p.depth > 1 && p.columns > 1)
        return product_by_parts(multiply_parts, &flags, left, right, p.dtype);
    if (count_of(extents_of(&p.result)) == 0 || p.depth == 0)
        return handle_for(constant(widened(p.dtype), extents_of(&p.result), 0, a->device));
    jw_shape left_batch = shape_from(batch_of(a)), right_batch = shape_from(batch_of(b));
    if (b->rank <= 2) { /* a batch that shares its right factor is one taller matrix */
        p.rows *= count_of(batch_of(a));
        p.batch.rank = left_batch.rank = 0;
    }
    left = as_factor(left, &p, matrices(left_batch, p.rows, p.depth));
    right = as_factor(right, &p, matrices(right_batch, p.depth, p.columns));
    if (p.rows > 1 && p.depth > 1 && p.columns > 1)
        return as_shape(is_better_never_stored(&p, b)
                            ? rows_as_sums(&p, left, right, lies_transposed(b))
                            : product_of_matrices(&p, left, right, flags),
                        p.result);
    bool is_transposed = p.rows * p.columns > 1 && lies_transposed(p.rows == 1 ? b : a);
    return as_shape(product_as_sum(&p, left, right, is_transposed), p.result);
}

static jw_status measure_handles(product_shape *p, jw_array left, jw_array right)
{
    const node *a = array_of(left), *b = a ? array_of(right) : NULL;
    return b ? measure(p, a, b) : not_ok(error_latest_status());
}

jw_array unrounded_product(jw_array left, jw_array right, product_flags flags)
{
    product_shape p;
    return measure_handles(&p, left, right) == JW_OK ? multiply(p, left, right, flags) : failure();
}

static jw_status check_result_dtype(jw_dtype wanted, jw_dtype natural)
{
    jw_dtype both = natural;
    TRY(check_dtype(wanted));
    TRY(promote(&both, wanted));
    if (both != wanted)
        return fail(JW_ERR_DTYPE, "a result of %s would be narrower than the factors' %s",
                    dtypes[wanted].name, dtypes[natural].name);
    return JW_OK;
}

static jw_array matmul(jw_array left, jw_array right, const jw_matmul_options *given)
{
    jw_matmul_options options;
    product_shape p;
    if (measure_handles(&p, left, right) != JW_OK ||
        read_options(&options, sizeof options, given, "jw_matmul_options") != JW_OK ||
        (options.dtype && check_result_dtype(options.dtype, p.dtype) != JW_OK))
        return failure();
    jw_dtype dtype = options.dtype ? options.dtype : p.dtype;
    bool only_widens = dtype != p.dtype && dtype == widened(p.dtype);
    p.dtype = only_widens ? p.dtype : dtype;
    return as_dtype(
        multiply(p, left, right, only_widens * WIDE_RESULT | options.allow_tf32 * ALLOWS_TF32),
        dtype);
}

jw_array jw_matmul(jw_array a, jw_array b)
{
    enter(__func__);
    return leave(matmul(a, b, NULL));
}

jw_array jw_matmul_with(jw_array a, jw_array b, const jw_matmul_options *options)
{
    enter(__func__);
    return leave(matmul(a, b, options));
}
