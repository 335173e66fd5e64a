/* Matrix products. Most operands are small integers, so the right answer has no rounding. */
#include "costs.h"
#include "support/host_reductions.h"
#include "support/host_views.h"
#include "support/tiers.h"

static tensor small(rng *random, jw_dtype dtype, jw_shape shape)
{
    return tensor_integers(random, dtype, shape, -9, 9);
}

static void check_product(jw_dtype a_dtype, jw_shape a_shape, jw_dtype b_dtype, jw_shape b_shape)
{
    describe("%s %s by %s %s", jw_dtype_name(a_dtype), shape_text(a_shape), jw_dtype_name(b_dtype),
             shape_text(b_shape));
    rng random = {1};
    tensor a = small(&random, a_dtype, a_shape), b = small(&random, b_dtype, b_shape);
    assert_equal(jw_matmul(upload(a), upload(b)), host_matmul(a, b));
}

/* The same values, with the last two axes stored the other way round. */
static jw_array upload_transposed(tensor x) { return jw_transpose(upload(host_transpose(x))); }

static size_t multiply_normals(const void *context, jw_array *results)
{
    const jw_shape *shapes = context;
    jw_array a = jw_normal(JW_F32, shapes[0], jw_seed(1));
    jw_array b = jw_normal(JW_F32, shapes[1], jw_seed(2));
    assert_ok(jw_eval(a, b));
    results[0] = jw_tanh(jw_matmul(a, b));
    return 1;
}

TEST(products_round_alike_on_every_tier)
{
    skip_unless_compiling();
    assert_tiers_agree(multiply_normals, (jw_shape[]){SHAPE(33, 784), SHAPE(784, 70)});
    assert_tiers_agree(multiply_normals, (jw_shape[]){SHAPE(5000), SHAPE(5000)});
}

TEST(a_product_worked_by_hand)
{
    jw_array a = jw_reshape(VECTOR(JW_F32, 1, 2, 3, 4, 5, 6), jw_dims(2, 3));
    jw_array b = jw_reshape(VECTOR(JW_F32, 7, 8, 9, 10, 11, 12), jw_dims(3, 2));
    assert_values(jw_matmul(a, b), JW_F32, 58, 64, 139, 154);
}

TEST(matrices_vectors_and_batches_of_any_shape_multiply)
{
    static const jw_shape cases[][2] = {
        {SHAPE(1, 1), SHAPE(1, 1)},
        {SHAPE(16, 16), SHAPE(16, 16)},
        {SHAPE(17, 31), SHAPE(31, 15)},
        {SHAPE(65, 1), SHAPE(1, 129)},
        {SHAPE(3, 5003), SHAPE(5003, 2)},
        {SHAPE(128, 784), SHAPE(784, 10)},
        {SHAPE(257, 67), SHAPE(67, 131)},
        {SHAPE(0, 4), SHAPE(4, 3)},
        {SHAPE(301), SHAPE(301)},
        {SHAPE(19), SHAPE(19, 7)},
        {SHAPE(7, 19), SHAPE(19)},
        {SHAPE(19), SHAPE(3, 19, 7)},
        {SHAPE(3, 7, 19), SHAPE(19)},
        {SHAPE(4, 5, 6), SHAPE(4, 6, 7)},
        {SHAPE(4, 5, 6), SHAPE(6, 7)},
        {SHAPE(5, 6), SHAPE(4, 6, 7)},
        {SHAPE(2, 1, 5, 6), SHAPE(3, 6, 7)},
        {SHAPE(70000, 1, 2), SHAPE(70000, 2, 1)},
        {SHAPE(2, 1, 2, 1, 2, 1, 3, 4), SHAPE(2, 1, 2, 1, 2, 4, 3)},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_product(JW_F32, cases[i][0], JW_F32, cases[i][1]);
}

/* Narrow integers overflow on the way, and halves pass the point where their own sums stall. */
TEST(every_numeric_dtype_multiplies)
{
    for (jw_dtype dtype = JW_I8; dtype <= JW_F64; dtype++)
        check_product(dtype, jw_dims(9, 3001), dtype, jw_dims(3001, 5));
}

TEST(operands_are_promoted)
{
    check_product(JW_I8, jw_dims(9, 31), JW_F32, jw_dims(31, 5));
    check_product(JW_F16, jw_dims(9, 31), JW_BF16, jw_dims(31, 5));
}

TEST(operands_may_be_transposed)
{
    rng random = {2};
    tensor a = small(&random, JW_F32, jw_dims(2, 37, 21)),
           b = small(&random, JW_F32, jw_dims(21, 19));
    tensor want = host_matmul(a, b);
    assert_equal(jw_matmul(upload_transposed(a), upload(b)), want);
    assert_equal(jw_matmul(upload(a), upload_transposed(b)), want);
    assert_equal(jw_matmul(upload_transposed(a), upload_transposed(b)), want);
    assert_equal(jw_transpose(jw_matmul(upload(a), upload(b))), host_transpose(want));
}

TEST(operands_may_be_any_view)
{
    rng random = {3};
    tensor host = small(&random, JW_F32, jw_dims(20, 20)),
           column = small(&random, JW_F32, jw_dims(20, 1));
    jw_array x = upload(host);
    jw_range part[] = {{17, 2, -2}, {-1, JW_END, -1}};
    assert_equal(jw_matmul(x, x), host_matmul(host, host));
    assert_equal(jw_matmul(jw_slice_n(x, 2, part), jw_roll(x, 0, 3)),
                 host_matmul(host_slice(host, 2, part), host_roll(host, 0, 3)));
    assert_equal(jw_matmul(x, jw_broadcast(upload(column), host.shape)),
                 host_matmul(host, host_broadcast(column, host.shape)));
}

TEST(producers_and_consumers_of_a_product_are_right)
{
    jw_array x = jw_sub(jw_reshape(jw_arange(JW_F32, 4), jw_dims(2, 2)), 1);
    jw_array product = jw_matmul(x, jw_mul(x, 2));
    jw_array hidden = jw_maximum(jw_add(product, VECTOR(JW_F32, 1, -3)), 0);
    jw_array mixed = jw_add(product, jw_transpose(product));
    assert_ok(jw_eval(hidden, mixed));
    assert_values(hidden, JW_F32, 3, 0, 3, 5);
    assert_values(mixed, JW_F32, 4, 2, 2, 16);
}

TEST(a_nan_stays_in_its_row)
{
    jw_array a = jw_reshape(VECTOR(JW_F32, 1, 2, 3, NAN, 0, 0, INFINITY, 0, 0), jw_dims(3, 3));
    assert_values(jw_matmul(a, VECTOR(JW_F32, 0, 1, 1)), JW_F32, 5, NAN, NAN);
}

/* Freivalds' check: (ab)v = a(bv), which is far cheaper for the host than ab. */
static void assert_is_product(jw_array product, tensor a, tensor b)
{
    rng random = {4};
    tensor v = tensor_integers(&random, JW_F64, jw_dims(b.shape.dim[1]), 1, 1000);
    check_close(HERE, host_matmul(download(product), v), host_matmul(a, host_matmul(b, v)), 0);
}

TEST(a_large_product_is_exact_in_full_f32)
{
    enum { M = 1030, K = 520, N = 1010 };
    _Static_assert(M * K * N >= 1 << 29, "large enough to leave the small products' kernel");
    rng random = {5};
    /* Twelve significant bits: more than a reduced-precision multiplier would keep. */
    tensor a = tensor_integers(&random, JW_F32, jw_dims(M, K), -4095, 4095);
    tensor b = tensor_integers(&random, JW_F32, jw_dims(K, N), -3, 3);
    assert_is_product(jw_matmul(upload(a), upload(b)), a, b);
    assert_is_product(jw_matmul(upload_transposed(a), upload_transposed(b)), a, b);
}

/* The batch's two axes lie the other way round in the left factor, so no one stride covers them. */
TEST(a_large_batch_may_have_any_layout)
{
    enum { SIDE = 448 };
    rng random = {6};
    tensor a = small(&random, JW_F32, jw_dims(2, 3, SIDE, SIDE));
    jw_array left = jw_permute(upload(a), 1, 0, 2, 3),
             right = upload(small(&random, JW_F32, jw_dims(3, 2, SIDE, SIDE)));
    jw_array ones = jw_ones(JW_F32, jw_dims(SIDE, 1));
    assert_equal(jw_matmul(jw_matmul(left, right), ones),
                 download(jw_matmul(left, jw_matmul(right, ones))));
}

/* ---- Halves ---- */

static size_t multiply_halves(const void *context, jw_array *results)
{
    const jw_dtype *dtypes = context;
    jw_array a = jw_normal(dtypes[0], jw_dims(19, 300), jw_seed(1)),
             b = jw_normal(dtypes[1], jw_dims(21, 300), jw_seed(2));
    assert_ok(jw_eval(a, b));
    results[0] = jw_matmul(a, jw_transpose(b));
    return 1;
}

TEST(products_of_halves_round_alike_on_every_tier)
{
    skip_unless_compiling();
    assert_tiers_agree(multiply_halves, (jw_dtype[]){JW_BF16, JW_F16});
}

TEST(a_small_product_reads_halves_as_they_are)
{
    static const jw_dtype pairs[][2] = {
        {JW_BF16, JW_BF16}, {JW_F16, JW_F16}, {JW_F32, JW_BF16}, {JW_F16, JW_F32}};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        rng random = {i};
        tensor a = tensor_integers(&random, pairs[i][0], jw_dims(17, 333), -1, 1);
        tensor b = tensor_integers(&random, pairs[i][1], jw_dims(333, 35), -2, 2);
        jw_array product = jw_matmul(upload(a), i % 2 ? upload(b) : upload_transposed(b));
        cost start = begin_counting();
        assert_ok(jw_eval(product));
        assert_int_equal(cost_since(start).launches, 1);
        assert_equal(product, host_matmul(a, b));
    }
}

/* Tiles of both sizes, with vectors in each direction and with none. */
static const int64_t tiled_sizes[][3] = {
    {20, 148, 24}, {19, 37, 21}, {324, 20, 292}, {321, 9, 290}};

static void check_layouts(jw_dtype dtype, const int64_t *sizes, const jw_matmul_options *options)
{
    rng random = {9};
    tensor a = tensor_integers(&random, dtype, jw_dims(sizes[0], sizes[1]), -1, 1);
    tensor b = tensor_integers(&random, dtype, jw_dims(sizes[1], sizes[2]), -1, 1);
    tensor want = host_matmul(a, b);
    describe("%s %s by %s", jw_dtype_name(dtype), shape_text(a.shape), shape_text(b.shape));
    assert_equal(jw_matmul_with(upload(a), upload(b), options), want);
    assert_equal(jw_matmul_with(upload_transposed(a), upload_transposed(b), options), want);
}

TEST(tiles_take_factors_that_lie_either_way)
{
    const jw_matmul_options in_tf32 = {sizeof in_tf32, .allow_tf32 = true};
    for (size_t i = 0; i < COUNT(tiled_sizes); i++) {
        check_layouts(i % 2 ? JW_F16 : JW_BF16, tiled_sizes[i], NULL);
        check_layouts(JW_F32, tiled_sizes[i], i % 2 ? NULL : &in_tf32);
    }
}

/* The rows are no multiple of eight either. */
TEST(a_large_product_of_halves_may_have_odd_rows)
{
    rng random = {10};
    tensor a = tensor_integers(&random, JW_BF16, jw_dims(1027, 256), -1, 1);
    tensor b = tensor_integers(&random, JW_BF16, jw_dims(256, 1029), -1, 1);
    const jw_matmul_options wider = {sizeof wider, .dtype = JW_F32};
    assert_is_product(jw_matmul(upload(a), upload_transposed(b)), a, b);
    assert_is_product(jw_matmul_with(upload(a), upload_transposed(b), &wider), a, b);
}

/* ---- Options ---- */

#define WITH(...) (&(jw_matmul_options){sizeof(jw_matmul_options), __VA_ARGS__})

/* Each sum is too large or too fine for the factors' own dtype. */
static void check_wider_result(jw_dtype from, jw_dtype to, int64_t rows, int64_t depth,
                               int64_t columns)
{
    jw_array a = jw_full(from, jw_dims(rows, depth), 101),
             b = jw_full(from, jw_dims(depth, columns), 103);
    jw_array product = jw_matmul_with(a, b, WITH(.dtype = to));
    assert_int_equal(jw_dtype_of(product), to);
    assert_true(jw_item(jw_all(jw_eq(product, depth * 101 * 103), JW_ALL)));
}

TEST(a_wider_result_keeps_what_rounding_would_lose)
{
    check_wider_result(JW_BF16, JW_F32, 3, 7, 5);
    check_wider_result(JW_F16, JW_F32, 1, 7, 5);
    check_wider_result(JW_I8, JW_I32, 3, 7, 5);
    check_wider_result(JW_I8, JW_I64, 3, 1, 5);
    check_wider_result(JW_F16, JW_F64, 3, 7, 1);
    check_wider_result(JW_BF16, JW_F32, 1024, 513, 1024);
}

TEST(the_cotangent_of_a_wider_result_keeps_its_range)
{
    static const double cotangents[] = {0x1p-26, 0x1p17};
    jw_array a = jw_ones(JW_F16, jw_dims(512, 1024)), gradient;
    for (size_t i = 0; i < COUNT(cotangents); i++) {
        double weight = i ? 0x1p-13 : 4;
        jw_scope recording = jw_begin_grad();
        jw_array product =
            jw_matmul_with(a, jw_full(JW_F16, jw_dims(1024, 1024), weight), WITH(.dtype = JW_F32));
        assert_ok(jw_grad(jw_mul(jw_sum(product, JW_ALL), cotangents[i]), 1, &a, &gradient));
        assert_near(jw_item(jw_max(gradient, JW_ALL)), 1024 * weight * cotangents[i], 0);
        jw_end(recording);
    }
}

TEST(a_narrower_result_is_refused)
{
    jw_array x = jw_ones(JW_F32, jw_dims(2, 2));
    assert_refused(jw_matmul_with(x, x, WITH(.dtype = JW_BF16)), JW_ERR_DTYPE, "jw_matmul_with",
                   "bf16", "f32");
    assert_refused(jw_matmul_with(x, x, WITH(.dtype = JW_I32)), JW_ERR_DTYPE, "i32");
    assert_refused(jw_matmul_with(x, x, &(jw_matmul_options){0}), JW_ERR_ARG, "size");
}

TEST(tf32_stays_within_its_eleven_bits)
{
    enum { SIDE = 816 };
    jw_array x = jw_full(JW_F32, jw_dims(SIDE, SIDE), 1 + 0x1p-12);
    jw_array product = jw_matmul_with(x, jw_ones_like(x), WITH(.allow_tf32 = true));
    assert_near(jw_item(jw_min(product, JW_ALL)), SIDE, SIDE * 0x1p-11);
    assert_near(jw_item(jw_max(product, JW_ALL)), SIDE, SIDE * 0x1p-11);
    if (on_simulator())
        assert_near(jw_item(jw_max(product, JW_ALL)), SIDE, 0);
}

/* ---- A row times a matrix ---- */

enum { INPUTS = 710, OUTPUTS = 750 };

TEST(a_large_matrix_meets_a_vector_on_either_side_in_either_layout)
{
    rng random = {7};
    tensor matrix = small(&random, JW_F32, jw_dims(INPUTS, OUTPUTS));
    tensor vector = small(&random, JW_F32, jw_dims(INPUTS)),
           column = small(&random, JW_F32, jw_dims(OUTPUTS));
    jw_array layouts[] = {upload(matrix), upload_transposed(matrix)};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        assert_equal(jw_matmul(upload(vector), layouts[i]), host_matmul(vector, matrix));
        assert_equal(jw_matmul(layouts[i], upload(column)), host_matmul(matrix, column));
    }
}

static size_t stream_a_matrix(const void *context, jw_array *results)
{
    const int64_t *depth = context;
    jw_array vector = jw_normal(JW_BF16, jw_dims(*depth), jw_seed(1));
    jw_array matrix = jw_normal(JW_BF16, jw_dims(*depth, OUTPUTS), jw_seed(2));
    assert_ok(jw_eval(vector, matrix));
    results[0] = jw_tanh(jw_matmul(vector, matrix));
    jw_array terms = jw_mul(jw_cast(jw_expand_dims(vector, 1), JW_F32), matrix);
    results[1] = jw_sub(terms, jw_max(terms, jw_along_keep(0)));
    return 2;
}

TEST(a_row_times_a_matrix_rounds_alike_on_every_tier)
{
    skip_unless_compiling();
    assert_tiers_agree(stream_a_matrix, &(int64_t){INPUTS});
}

TEST(a_row_times_a_matrix_is_one_kernel_unless_it_is_very_deep)
{
    static const int64_t shapes[][3] = {{INPUTS, OUTPUTS, 1}, {4100, 260, 2}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        rng random = {i};
        tensor matrix = small(&random, JW_F32, jw_dims(shapes[i][0], shapes[i][1]));
        tensor vector = small(&random, JW_F32, jw_dims(shapes[i][0]));
        jw_array bias = upload(small(&random, JW_F32, jw_dims(shapes[i][1])));
        jw_array layer = jw_add(jw_matmul(upload(vector), upload(matrix)), bias);
        cost start = begin_counting();
        assert_ok(jw_eval(layer));
        assert_int_equal(cost_since(start).launches, shapes[i][2]);
        assert_equal(jw_sub(layer, bias), host_matmul(vector, matrix));
    }
}

TEST(quantised_weights_under_a_few_rows_are_never_stored)
{
    rng random = {11};
    tensor rows = small(&random, JW_F32, jw_dims(3, INPUTS));
    tensor bytes = small(&random, JW_I8, jw_dims(INPUTS, OUTPUTS));
    jw_array layouts[] = {upload(bytes), upload_transposed(bytes)};
    jw_array scales = upload(small(&random, JW_F32, jw_dims(OUTPUTS)));
    for (size_t i = 0; i < COUNT(layouts); i++) {
        jw_array weights = jw_mul(jw_cast(layouts[i], JW_F32), scales);
        jw_array product = jw_matmul(upload(rows), weights);
        cost start = begin_counting();
        assert_ok(jw_eval(product));
        assert_at_most(cost_since(start).launches, 2);
        assert_at_most(cost_since(start).peak_bytes, INPUTS * OUTPUTS / 8.0);
        assert_equal(product, host_matmul(rows, download(weights)));
    }
}

/* Two weights of four bits lie in each byte, and each output has a scale. */
TEST(packed_weights_are_unpacked_inside_the_product)
{
    rng random = {8};
    jw_array packed =
        upload(tensor_integers(&random, JW_U8, jw_dims(OUTPUTS, INPUTS / 2, 1), 0, 255));
    jw_array scales = upload(small(&random, JW_F32, jw_dims(OUTPUTS, 1))),
             shifts = VECTOR(JW_U8, 0, 4);
    tensor vector = small(&random, JW_F32, jw_dims(INPUTS));
    jw_scope scope = jw_begin();
    jw_array nibbles =
        jw_reshape(jw_bitwise_and(jw_shift_right(packed, shifts), 15), jw_dims(OUTPUTS, INPUTS));
    jw_array weights = jw_transpose(jw_mul(jw_sub(jw_cast(nibbles, JW_F32), 8), scales));
    jw_array product = jw_matmul(upload(vector), weights);
    cost start = begin_counting();
    assert_ok(jw_eval(product));
    assert_int_equal(cost_since(start).launches, 1);
    assert_at_most(cost_since(start).peak_bytes, 8 * OUTPUTS);
    assert_equal(product, host_matmul(vector, download(weights)));
    jw_end(scope);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(products_round_alike_on_every_tier),
        CASE(a_product_worked_by_hand),
        CASE(matrices_vectors_and_batches_of_any_shape_multiply),
        CASE(every_numeric_dtype_multiplies),
        CASE(operands_are_promoted),
        CASE(operands_may_be_transposed),
        CASE(operands_may_be_any_view),
        CASE(producers_and_consumers_of_a_product_are_right),
        CASE(a_nan_stays_in_its_row),
        CASE(a_large_product_is_exact_in_full_f32),
        CASE(a_large_batch_may_have_any_layout),
        CASE(products_of_halves_round_alike_on_every_tier),
        CASE(a_small_product_reads_halves_as_they_are),
        CASE(tiles_take_factors_that_lie_either_way),
        CASE(a_large_product_of_halves_may_have_odd_rows),
        CASE(a_wider_result_keeps_what_rounding_would_lose),
        CASE(the_cotangent_of_a_wider_result_keeps_its_range),
        CASE(a_narrower_result_is_refused),
        CASE(tf32_stays_within_its_eleven_bits),
        CASE(a_large_matrix_meets_a_vector_on_either_side_in_either_layout),
        CASE(a_row_times_a_matrix_rounds_alike_on_every_tier),
        CASE(a_row_times_a_matrix_is_one_kernel_unless_it_is_very_deep),
        CASE(quantised_weights_under_a_few_rows_are_never_stored),
        CASE(packed_weights_are_unpacked_inside_the_product),
    };
    return RUN_TESTS(tests);
}
