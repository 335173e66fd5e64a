/* Every element-wise op in every dtype, against the host and across the tiers. */
#include "support/assertions.h"
#include "support/host_ops.h"
#include "support/samples.h"
#include "support/tiers.h"

/* One evaluation for all the ops lets them share kernels, which keeps the compiling short. */
static size_t apply_every_op(const void *context, jw_array *results)
{
    const tensor *operands = context;
    jw_array x[] = {upload(operands[0]), upload(operands[1]), upload(operands[2])};
    size_t count = 0;
    for (const op *f = ops; f < ops + op_count; f++)
        if (op_result(f, operands[0].dtype))
            results[count++] = f->call(x);
    assert_ok(jw_eval_n(count, results));
    return count;
}

TEST(every_op_gives_the_same_bits_on_every_tier)
{
    skip_unless_compiling();
    for (jw_dtype dtype = JW_BOOL; dtype <= JW_F64; dtype++) {
        describe("%s", jw_dtype_name(dtype));
        tensor operands[MAX_ARITY];
        sample_operands(dtype, operands);
        assert_tiers_agree(apply_every_op, operands);
        start_afresh();
    }
}

TEST(every_op_matches_the_host)
{
    for (jw_dtype dtype = JW_BOOL; dtype <= JW_F64; dtype++) {
        describe("%s", jw_dtype_name(dtype));
        tensor operands[MAX_ARITY];
        sample_operands(dtype, operands);
        jw_array results[MAX_RESULTS] = {{0}}, *result = results;
        apply_every_op(operands, results);
        for (const op *f = ops; f < ops + op_count; f++)
            if (op_result(f, dtype))
                check_op(HERE, f, operands, download(*result++));
        start_afresh();
    }
}

TEST(ops_refuse_the_dtypes_they_do_not_take)
{
    for (jw_dtype dtype = JW_BOOL; dtype <= JW_F64; dtype++) {
        jw_array x = VECTOR(dtype, 0, 1);
        for (const op *f = ops; f < ops + op_count; f++) {
            describe("%s of %s", f->name, jw_dtype_name(dtype));
            if (!op_result(f, dtype))
                assert_refused(f->call((jw_array[]){x, x, x}), JW_ERR_DTYPE, f->name,
                               jw_dtype_name(dtype));
        }
    }
}

TEST(operands_broadcast)
{
    static const jw_shape cases[][MAX_ARITY] = {
        {NO_AXES, NO_AXES, NO_AXES},
        {SHAPE(5, 7), SHAPE(7), NO_AXES},
        {SHAPE(5, 1), SHAPE(1, 7), SHAPE(3, 1, 1)},
        {SHAPE(1), SHAPE(64, 32), SHAPE(64, 1)},
        {SHAPE(0, 3), SHAPE(1, 3), SHAPE(1)},
        {SHAPE(2, 1, 2, 1, 2, 1, 2, 1), SHAPE(3, 1, 3, 1, 3, 1, 3), SHAPE(2, 3)},
    };
    const op *f = op_named("fma");
    rng random = {1};
    for (size_t i = 0; i < COUNT(cases); i++) {
        describe("case %zu", i);
        tensor operands[MAX_ARITY];
        jw_array x[MAX_ARITY];
        for (int k = 0; k < MAX_ARITY; k++) {
            operands[k] = tensor_reals(&random, JW_F32, cases[i][k], -9, 9);
            x[k] = upload(operands[k]);
        }
        check_op(HERE, f, operands, download(f->call(x)));
    }
}

/* Around the widths of vectors, warps and blocks, and long enough to need several threads. */
TEST(every_length_and_alignment_is_covered_to_its_end)
{
    static const int64_t lengths[] = {1, 2, 3, 4, 7, 31, 32, 33, 255, 257, 1024, 4099, 300001};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        for (int64_t offset = 0; offset < 4; offset++) {
            describe("%lld elements from %lld", (long long)lengths[i], (long long)offset);
            jw_array whole = upload(tensor_counting(JW_I32, jw_dims(lengths[i] + offset)));
            jw_array y = jw_sub(jw_slice(whole, jw_span(offset, JW_END)), offset);
            assert_same(y, tensor_counting(JW_I32, jw_dims(lengths[i])));
        }
        start_afresh();
    }
}

TEST(integer_overflow_wraps)
{
    jw_array x = VECTOR(JW_I8, 127, -128, 100);
    jw_array next = jw_add(x, 1), negated = jw_neg(x), tripled = jw_mul(x, 3), size = jw_abs(x);
    assert_ok(jw_eval(next, negated, tripled, size));
    assert_values(next, JW_I8, -128, -127, 101);
    assert_values(negated, JW_I8, -127, -128, -100);
    assert_values(tripled, JW_I8, 125, -128, 44);
    assert_values(size, JW_I8, 127, -128, 100);
}

TEST(shifts_past_the_width_lose_every_bit)
{
    jw_array x = VECTOR(JW_I32, 1, 1, 1, -8, -8, -8), count = VECTOR(JW_I32, 31, 32, -1, 1, 40, -1);
    assert_values(jw_shift_left(x, count), JW_I32, INT32_MIN, 0, 0, -16, 0, 0);
    assert_values(jw_shift_right(x, count), JW_I32, 0, 0, 0, -4, -1, -1);
}

TEST(integer_powers_wrap_and_negative_ones_truncate)
{
    jw_array base = VECTOR(JW_I32, 0, -3, 2, 2, 2, 1, -1, -1, 0);
    jw_array exponent = VECTOR(JW_I32, 0, 3, 31, 32, -1, -5, -5, -4, -1);
    assert_values(jw_pow(base, exponent), JW_I32, 1, -27, INT32_MIN, 0, 0, 1, -1, 1, 0);
}

TEST(float_floor_division_follows_python)
{
    jw_array a = VECTOR(JW_F64, 7.5, -7.5, 7.5, 1), b = VECTOR(JW_F64, 2, 2, -2, 0.1);
    assert_values(jw_floor_div(a, b), JW_F64, 3, -4, -4, 9);
    assert_values(jw_remainder(a, b), JW_F64, 1.5, 0.5, -0.5, 0.09999999999999995);
}

TEST(halves_round_at_every_node)
{
    assert_values(jw_sub(jw_add(VECTOR(JW_F16, 2048), 1), 2048), JW_F16, 0);
    assert_values(jw_sub(jw_add(VECTOR(JW_BF16, 256), 1), 256), JW_BF16, 0);
    assert_values(jw_div(jw_mul(VECTOR(JW_F16, 60000), 2), 2), JW_F16, INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_op_gives_the_same_bits_on_every_tier),
        CASE(every_op_matches_the_host),
        CASE(ops_refuse_the_dtypes_they_do_not_take),
        CASE(operands_broadcast),
        CASE(every_length_and_alignment_is_covered_to_its_end),
        CASE(integer_overflow_wraps),
        CASE(shifts_past_the_width_lose_every_bit),
        CASE(integer_powers_wrap_and_negative_ones_truncate),
        CASE(float_floor_division_follows_python),
        CASE(halves_round_at_every_node),
    };
    return RUN_TESTS(tests);
}
