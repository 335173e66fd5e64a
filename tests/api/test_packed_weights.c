/* Weights of a few bits, unpacked by ordinary ops inside a product. */
#include <string.h>

#include "costs.h"
#include "support/host_reductions.h"
#include "support/host_views.h"
#include "support/tiers.h"

typedef struct {
    jw_dtype word;
    int bits;
    int64_t run;   /* neighbouring weights that take the same bits of neighbouring words */
    int64_t group; /* weights that share a scale */
} packing;

typedef struct {
    int64_t rows, inputs, outputs;
    bool outputs_last;
} layer;

static jw_shape stored_shape(layer sizes, int64_t outputs, jw_shape each)
{
    jw_shape shape = {.rank = each.rank + 1};
    memcpy(shape.dim + !sizes.outputs_last, each.dim, (size_t)each.rank * sizeof *each.dim);
    shape.dim[sizes.outputs_last ? each.rank : 0] = outputs;
    return shape;
}

/* As (inputs, outputs). */
static jw_array unpacked(rng *random, packing how, layer sizes)
{
    int64_t word_bits = 8 * (int64_t)jw_dtype_size(how.word), parts = word_bits / how.bits;
    int64_t groups = sizes.inputs / how.group, runs = how.group / parts / how.run;
    jw_shape of_words = stored_shape(sizes, sizes.outputs, jw_dims(groups, runs, 1, how.run));
    jw_shape of_scales = stored_shape(sizes, sizes.outputs, jw_dims(groups, 1, 1, 1));
    jw_array words = upload(tensor_integers(random, how.word, of_words, 0, (1L << word_bits) - 1));
    jw_array scales = upload(tensor_integers(random, JW_F32, of_scales, -9, 9));
    jw_array shifts = jw_reshape(jw_arange_int(how.word, 0, word_bits, how.bits),
                                 stored_shape(sizes, 1, jw_dims(parts, 1)));
    jw_array levels = jw_bitwise_and(jw_shift_right(words, shifts), (1 << how.bits) - 1);
    jw_array weights = jw_reshape(jw_mul(jw_sub(jw_cast(levels, JW_F32), 2), scales),
                                  stored_shape(sizes, sizes.outputs, jw_dims(sizes.inputs)));
    return sizes.outputs_last ? weights : jw_transpose(weights);
}

static void check_layer(packing how, layer sizes)
{
    rng random = {8};
    jw_scope scope = jw_begin();
    tensor x = tensor_integers(&random, JW_F32, jw_dims(sizes.rows, sizes.inputs), -9, 9);
    jw_array weights = unpacked(&random, how, sizes), product = jw_matmul(upload(x), weights);
    cost start = begin_counting();
    assert_ok(jw_eval(product));
    assert_at_most(cost_since(start).launches, 2);
    assert_at_most(cost_since(start).peak_bytes, (double)jw_size(weights) / 8);
    assert_equal(product, host_matmul(x, download(weights)));
    jw_end(scope);
}

static void check_both_orders(packing how, layer sizes)
{
    check_layer(how, sizes);
    sizes.outputs_last = true;
    check_layer(how, sizes);
}

/* A row ends in the middle of a trip. */
static const layer usual = {1, 17 * 128, 256};
static const packing byte_pairs = {JW_U8, 4, 1, 128};

TEST(neighbours_may_share_a_byte) { check_both_orders(byte_pairs, usual); }
TEST(eight_may_share_a_word) { check_both_orders((packing){JW_U32, 4, 1, 128}, usual); }
TEST(the_halves_of_a_group_may_share_its_bytes)
{
    check_both_orders((packing){JW_U8, 4, 16, 32}, usual);
}

TEST(a_group_need_not_be_a_power_of_two)
{
    check_both_orders((packing){JW_U8, 2, 1, 96}, (layer){1, 22 * 96, 256});
}

TEST(there_may_be_several_rows_and_an_odd_number_of_outputs)
{
    check_both_orders(byte_pairs, (layer){3, 1024, 515});
}

TEST(a_long_depth_may_be_folded_in_pieces)
{
    check_both_orders(byte_pairs, (layer){1, 129 * 128, 256});
}

TEST(gradients_pass_through_each_of_a_few_rows)
{
    enum { ROWS = 3, INPUTS = 1024, OUTPUTS = 512 };
    rng random = {3};
    tensor levels = tensor_integers(&random, JW_I8, jw_dims(OUTPUTS, INPUTS), -9, 9);
    tensor seeds = tensor_integers(&random, JW_F32, jw_dims(ROWS, OUTPUTS), -9, 9);
    jw_array inputs[] = {jw_ones(JW_F32, jw_dims(ROWS, INPUTS)), jw_ones(JW_F32, JW_SCALAR)},
             slopes[2];
    jw_scope scope = jw_begin_grad();
    jw_array y = jw_matmul(inputs[0], jw_transpose(jw_mul(upload(levels), inputs[1])));
    assert_ok(jw_grad(jw_sum(jw_mul(y, upload(seeds)), JW_ALL), 2, inputs, slopes));
    assert_equal(slopes[0], host_matmul(seeds, host_cast(levels, JW_F32)));
    assert_equal(slopes[1], download(jw_sum(slopes[0], JW_ALL)));
    jw_end(scope);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(neighbours_may_share_a_byte),
        CASE(eight_may_share_a_word),
        CASE(the_halves_of_a_group_may_share_its_bytes),
        CASE(a_group_need_not_be_a_power_of_two),
        CASE(there_may_be_several_rows_and_an_odd_number_of_outputs),
        CASE(a_long_depth_may_be_folded_in_pieces),
        CASE(gradients_pass_through_each_of_a_few_rows),
    };
    return RUN_TESTS(tests);
}
