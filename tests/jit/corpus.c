#include "corpus.h"

#include "fixture.h"

static const jw_dtype compute_dtypes[] = {JW_I32, JW_U32, JW_F32, JW_I64, JW_U64, JW_F64};

static jw_array stored(jw_dtype dtype, jw_shape shape)
{
    size_t bytes = jw_dtype_size(dtype);
    for (int i = 0; i < shape.rank; i++)
        bytes *= (size_t)shape.dim[i];
    return jw_from_host(dtype, shape, test_memory(bytes), bytes);
}

static jw_array vector(jw_dtype dtype) { return stored(dtype, jw_dims(8)); }
static jw_array matrix(int64_t rows, int64_t columns)
{
    return stored(JW_F32, jw_dims(rows, columns));
}

#define plan_together(...) explanation(JW_STYLE_TEXT, JW_LIST_(jw_array, __VA_ARGS__))

/* ---- Element-wise ops ---- */

static void plan_public_ops(jw_dtype dtype)
{
    jw_array a = vector(dtype), b = vector(dtype), results[OP_argument];
    compute_type type = compute_type_of(dtype);
    size_t count = 0;
#define ARGUMENTS_1 (a)
#define ARGUMENTS_2 (a, b)
#define ARGUMENTS_3 (a, b, a)
#define APPLY(name, arity, ...)   \
    if (host_op(OP_##name, type)) \
        results[count++] = (jw_##name)ARGUMENTS_##arity;
    PUBLIC_OPS(APPLY)
    results[count++] = jw_pow(a, b);
    results[count++] = jw_where(jw_lt(a, b), a, b);
    for (size_t i = 0; i < COUNT(compute_dtypes); i++)
        results[count++] = jw_cast(a, compute_dtypes[i]);
    explanation(JW_STYLE_TEXT, count, results);
}

static void plan_narrow_dtypes(void)
{
    jw_array whole = vector(JW_I32), half = vector(JW_F16), brain = vector(JW_BF16);
    plan_together(jw_cast(whole, JW_I8), jw_cast(whole, JW_I16), jw_cast(whole, JW_U8),
                  jw_cast(whole, JW_U16), jw_bitwise_invert(vector(JW_BOOL)),
                  jw_nextafter(half, vector(JW_F16)), jw_nextafter(brain, vector(JW_BF16)),
                  jw_cast(vector(JW_F64), JW_F16));
    plan_together(jw_erf(jw_div(jw_mul(jw_add(half, half), jw_sub(half, half)), jw_sqrt(half))));
}

static jw_array gradient(jw_array y, jw_array x)
{
    jw_array result;
    assert_ok(jw_grad(jw_sum(y, JW_ALL), 1, &x, &result));
    return result;
}

static void plan_generators_and_gradients(void)
{
    jw_array single = vector(JW_F32), twice = vector(JW_F64);
    plan_together(jw_normal(JW_F32, jw_dims(8), jw_seed(1)),
                  jw_normal(JW_F64, jw_dims(8), jw_seed(2)), jw_permutation(JW_I32, 8, jw_seed(3)),
                  gradient(jw_sigmoid(jw_lgamma(jw_sqrt(single))), single),
                  gradient(jw_sigmoid(jw_lgamma(jw_sqrt(twice))), twice),
                  jw_logsumexp(single, JW_ALL), jw_logsumexp(twice, JW_ALL));
}

/* ---- Skeletons and structural ops ---- */

static void plan_reductions(void)
{
    jw_array x = matrix(64, 48);
    jw_axes rows = jw_along(1);
    plan_together(jw_sum(x, rows), jw_prod(x, rows), jw_min(x, rows), jw_max(x, rows));
    plan_together(jw_softmax(matrix(3, 5001), rows));
    plan_together(jw_argmax(matrix(300, 37), jw_along(0)));
    plan_together(jw_argmin(vector(JW_I32), JW_ALL), jw_argmax(vector(JW_U32), JW_ALL));
    plan_together(jw_sum(jw_arange(JW_I64, INT64_C(1) << 33), JW_ALL));
}

static void plan_indexing(void)
{
    jw_array x = matrix(6, 10), rows = vector(JW_I32), turned = jw_transpose(jw_roll(x, 1, 3));
    plan_together(jw_neg(jw_reshape(turned, jw_dims(4, 15))));
    plan_together(jw_neg(jw_transpose(jw_reshape(turned, jw_dims(4, 15)))));
    plan_together(jw_take(x, rows, 0));
    plan_together(jw_with_slice(x, 1, jw_span(1, 3)));
    plan_together(gradient(jw_take_along_axis(x, stored(JW_I32, jw_dims(6, 1)), 1), x));
    plan_together(gradient(jw_take(x, rows, 0), x));
    plan_together(jw_scatter(jw_zeros(JW_I32, jw_dims(8192)), rows, 0, JW_COMBINE_ADD, 1),
                  jw_scatter(jw_zeros(JW_I64, jw_dims(8192)), rows, 0, JW_COMBINE_ADD, 1));
}

static jw_status halve(jw_pass *pass, void *unused)
{
    (void)unused;
    pass->state[0] = jw_mul(pass->state[0], 0.5);
    return JW_OK;
}

static void plan_grids_and_loops(void)
{
    jw_array x = matrix(6, 50), halved;
    plan_together(jw_neg(jw_pad_reflect(x, 1, 1, 2)));
    plan_together(jw_concat(0, x, matrix(1, 50), matrix(2, 50), matrix(3, 50), x));
    jw_loop(halve, NULL, 5, 1, &x, &halved);
    plan_together(halved);
}

static void plan_scales_for_groups(void)
{
    jw_array weights =
        jw_mul(stored(JW_I8, jw_dims(1024, 16, 32)), stored(JW_F32, jw_dims(1024, 16, 1)));
    plan_together(jw_matmul(jw_reshape(weights, jw_dims(1024, 512)), matrix(512, 1)));
}

void plan_corpus(void)
{
    jw_scope scope = jw_begin_grad();
    plan_reductions();
    plan_indexing();
    plan_together(jw_tanh(jw_matmul(matrix(20, 30), matrix(30, 10))));
    plan_together(jw_matmul(stored(JW_BF16, jw_dims(5, 3)), stored(JW_F16, jw_dims(3, 7))));
    plan_together(jw_matmul(stored(JW_I64, jw_dims(2, 5, 3)), stored(JW_I64, jw_dims(2, 3, 7))));
    plan_generators_and_gradients();
    jw_end(scope);
    plan_grids_and_loops();
    plan_narrow_dtypes();
    plan_scales_for_groups();
    for (size_t i = 0; i < COUNT(compute_dtypes); i++)
        plan_public_ops(compute_dtypes[i]);
}
