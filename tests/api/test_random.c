/* Random arrays. The seeds are fixed, so the statistical tests pass always or never. */
#include "support/assertions.h"
#include "support/host_views.h"

enum { DRAWS = 200000, SIGMAS = 5 };

typedef jw_array distribution(jw_dtype dtype, jw_shape shape, jw_key key);

static number moment(tensor x, int power)
{
    number sum = 0;
    for (int64_t i = 0; i < x.size; i++)
        sum += powl(x.at[i], power);
    return sum / x.size;
}

static number mean_product(tensor a, tensor b)
{
    number sum = 0;
    for (int64_t i = 0; i < a.size; i++)
        sum += a.at[i] * b.at[i];
    return sum / a.size;
}

/* How far the mean of DRAWS values with this variance may stray. */
static number margin(number variance) { return SIGMAS * sqrtl(variance / DRAWS); }

static tensor draw(distribution *from, jw_dtype dtype, jw_key key)
{
    return download(from(dtype, jw_dims(DRAWS), key));
}

TEST(uniform_values_fill_the_unit_interval_evenly)
{
    enum { BINS = 16 };
    for (jw_dtype dtype = JW_F16; dtype <= JW_F64; dtype++) {
        describe("%s", jw_dtype_name(dtype));
        tensor x = draw(jw_uniform, dtype, jw_seed(1));
        number share[BINS] = {0};
        for (int64_t i = 0; i < x.size; i++) {
            assert_true(x.at[i] >= 0 && x.at[i] < 1);
            share[(int)(x.at[i] * BINS)] += 1.0L / DRAWS;
        }
        for (int bin = 0; bin < BINS; bin++)
            assert_near(share[bin], 1.0L / BINS, margin(1.0L / BINS));
        assert_near(moment(x, 1), 0.5, margin(1.0L / 12) + ulp_at(dtype, 0.5));
    }
}

TEST(uniform_halves_never_round_up_to_one)
{
    for (jw_dtype half = JW_F16; half <= JW_BF16; half++) {
        double largest = jw_item(jw_max(jw_uniform(half, jw_dims(10000000), jw_seed(2)), JW_ALL));
        assert_true(largest > 0.99 && largest < 1);
    }
}

TEST(normal_values_have_the_moments_of_a_gaussian)
{
    for (jw_dtype dtype = JW_F16; dtype <= JW_F64; dtype++) {
        describe("%s", jw_dtype_name(dtype));
        tensor x = draw(jw_normal, dtype, jw_seed(3));
        assert_near(moment(x, 1), 0, margin(1));
        assert_near(moment(x, 2), 1, margin(2));
        assert_near(moment(x, 3), 0, margin(15));
        assert_near(moment(x, 4), 3, margin(96));
    }
}

TEST(different_keys_and_positions_are_uncorrelated)
{
    jw_key key = jw_seed(0);
    const jw_key keys[] = {key,
                           jw_seed(1),
                           jw_seed(UINT64_C(1) << 32),
                           jw_fold(key, 0),
                           jw_fold(key, 1),
                           jw_fold(key, UINT64_C(1) << 32),
                           jw_fold(jw_seed(1), 0),
                           jw_fold(jw_fold(key, 0), 1),
                           jw_fold(jw_fold(key, 1), 0)};
    tensor streams[COUNT(keys)];
    for (size_t i = 0; i < COUNT(keys); i++) {
        streams[i] = draw(jw_normal, JW_F32, keys[i]);
        for (size_t earlier = 0; earlier < i; earlier++) {
            describe("keys %zu and %zu", earlier, i);
            assert_near(mean_product(streams[earlier], streams[i]), 0, margin(1));
        }
    }
    for (int64_t lag = 1; lag <= 4; lag++) {
        describe("a lag of %lld", (long long)lag);
        assert_near(mean_product(streams[0], host_roll(streams[0], 0, lag)), 0, margin(1));
    }
}

static void check_every_reading(distribution *from)
{
    jw_shape shape = SHAPE(37, 50);
    jw_key key = jw_seed(4);
    jw_range part[] = {{30, 2, -3}, {1, JW_END, 1}}, first_row = {0, 50, 1};
    tensor dense = download(from(JW_F32, shape, key));

    assert_same(jw_transpose(from(JW_F32, shape, key)), host_transpose(dense));
    assert_same(jw_slice_n(from(JW_F32, shape, key), 2, part), host_slice(dense, 2, part));
    assert_same(from(JW_F32, jw_dims(50), key),
                host_slice(host_reshape(dense, jw_dims(dense.size)), 1, &first_row));

    jw_array shared = from(JW_F32, shape, key);
    assert_same(jw_mul(shared, 1), dense);
    assert_same(jw_cast(shared, JW_F64), host_cast(dense, JW_F64));
}

TEST(a_value_depends_on_its_key_and_index_alone)
{
    check_every_reading(jw_uniform);
    check_every_reading(jw_normal);
}

/* ---- Permutations ------------------------------------------------------------------------- */

static void assert_is_permutation(tensor x, int64_t length)
{
    check_shape(HERE, x.shape, jw_dims(length));
    bool *seen = test_memory((size_t)length);
    for (int64_t i = 0; i < length; i++) {
        assert_true(x.at[i] >= 0 && x.at[i] < length);
        assert_false(seen[(int64_t)x.at[i]]);
        seen[(int64_t)x.at[i]] = true;
    }
}

TEST(a_permutation_holds_each_index_once)
{
    static const int64_t lengths[] = {0, 1, 2, 3, 17, 255, 256, 257, 1000, 60000, 65537};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        describe("a length of %lld", (long long)lengths[i]);
        assert_is_permutation(download(jw_permutation(JW_I32, lengths[i], jw_seed(i))), lengths[i]);
    }
    assert_is_permutation(download(jw_permutation(JW_U8, 256, jw_seed(5))), 256);
    assert_is_permutation(download(jw_permutation(JW_I64, 1000, jw_seed(5))), 1000);
}

static tensor standardised(tensor indices)
{
    tensor x = host_cast(indices, JW_F64);
    for (int64_t i = 0; i < x.size; i++)
        x.at[i] = ((x.at[i] + 0.5) / x.size - 0.5) * sqrtl(12);
    return x;
}

TEST(a_permutation_keeps_no_trace_of_the_order)
{
    tensor x = standardised(download(jw_permutation(JW_I32, DRAWS, jw_seed(6))));
    tensor other = standardised(download(jw_permutation(JW_I32, DRAWS, jw_seed(7))));
    assert_near(mean_product(x, standardised(tensor_counting(JW_I32, x.shape))), 0, margin(1));
    assert_near(mean_product(x, host_roll(x, 0, 1)), 0, margin(1));
    assert_near(mean_product(x, other), 0, margin(1));
}

TEST(a_short_permutation_puts_anything_anywhere)
{
    enum { LENGTH = 5, TRIALS = 2000, EXPECTED = TRIALS / LENGTH };
    int counts[LENGTH][LENGTH] = {{0}};
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        tensor x = download(jw_permutation(JW_I32, LENGTH, jw_fold(jw_seed(8), trial)));
        assert_is_permutation(x, LENGTH);
        for (int place = 0; place < LENGTH; place++)
            counts[place][(int)x.at[place]]++;
    }
    for (int place = 0; place < LENGTH; place++)
        for (int value = 0; value < LENGTH; value++)
            assert_near(counts[place][value], EXPECTED, SIGMAS * sqrtl(EXPECTED));
}

/* ---- Devices ------------------------------------------------------------------------------ */

static jw_array shuffled(jw_dtype dtype, jw_shape shape, jw_key key)
{
    return jw_permutation(dtype, shape_size(shape), key);
}

static void check_same_as_on_cpu(distribution *from, jw_dtype dtype)
{
    describe("%s", jw_dtype_name(dtype));
    jw_device gpu = jw_current_device();
    assert_ok(jw_use(jw_cpu()));
    tensor on_cpu = draw(from, dtype, jw_seed(9));
    assert_ok(jw_use(gpu));
    check_same(HERE, draw(from, dtype, jw_seed(9)), on_cpu);
}

TEST(the_gpu_draws_the_same_bits_as_the_cpu)
{
    if (!on_gpu())
        skip();
    for (jw_dtype dtype = JW_F16; dtype <= JW_F64; dtype++) {
        check_same_as_on_cpu(jw_uniform, dtype);
        check_same_as_on_cpu(jw_normal, dtype);
    }
    check_same_as_on_cpu(shuffled, JW_I32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(uniform_values_fill_the_unit_interval_evenly),
        CASE(uniform_halves_never_round_up_to_one),
        CASE(normal_values_have_the_moments_of_a_gaussian),
        CASE(different_keys_and_positions_are_uncorrelated),
        CASE(a_value_depends_on_its_key_and_index_alone),
        CASE(a_permutation_holds_each_index_once),
        CASE(a_permutation_keeps_no_trace_of_the_order),
        CASE(a_short_permutation_puts_anything_anywhere),
        CASE(the_gpu_draws_the_same_bits_as_the_cpu),
    };
    return RUN_TESTS(tests);
}
