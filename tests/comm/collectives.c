/* Collectives, against what one rank computes by itself. */
#include <math.h>

#include "ranks.h"

static bool a_sum_waits_for_slow_kernels(place me)
{
    jw_array mine = after_slow_work(jw_mul(floats(1, 2, 3), me.rank + 1));
    int total = me.size * (me.size + 1) / 2;
    return same(jw_comm_all_reduce(me.comm, mine, JW_COMBINE_ADD), jw_mul(floats(1, 2, 3), total));
}

static bool messages_and_barriers_do_not_mix(place me)
{
    for (int pass = 0; pass < 20; pass++) {
        jw_comm_send(me.comm, jw_int(pass), me.next, 0);
        EXPECT(jw_comm_barrier(me.comm) == JW_OK);
        EXPECT(jw_item(jw_comm_receive(me.comm, me.previous, JW_ANY_TAG)) == pass);
    }
    return true;
}

static bool any_root_broadcasts_and_scatters(place me)
{
    for (int root = 0; root < me.size; root++) {
        jw_array whole = pattern(JW_I16, jw_dims(2, me.size + 1), root);
        jw_array given = me.rank == root ? whole : (jw_array){0};
        jw_range mine = me.rank ? jw_span(me.rank + 1, me.rank + 2) : jw_span(0, 2);
        EXPECT(same(jw_comm_broadcast(me.comm, given, root), whole));
        EXPECT(
            same(jw_comm_scatter(me.comm, given, -1, root), jw_slice(whole, jw_span(0, 2), mine)));
    }
    return true;
}

static bool gathered_lengths_may_differ(place me)
{
    int64_t start = me.rank * (me.rank - 1) / 2, total = me.size * (me.size - 1) / 2;
    jw_array whole = pattern(JW_F64, jw_dims(3, total), 0);
    jw_array mine = jw_slice(whole, jw_span(0, 3), jw_span(start, start + me.rank));
    EXPECT(same(jw_comm_all_gather(me.comm, mine, me.rank % 2 ? 1 : -1), whole));
    for (int root = 0; root < me.size; root++) {
        jw_array got = jw_comm_gather(me.comm, mine, 1, root);
        EXPECT(me.rank == root ? same(got, whole) : got.id == 0);
    }
    return true;
}

static jw_array noise(jw_dtype dtype, jw_shape shape, int rank)
{
    return jw_cast(jw_mul(jw_normal(JW_F32, shape, jw_seed((uint64_t)rank)), 30), dtype);
}

static jw_array in_rank_order(place me, jw_dtype dtype, jw_shape shape, jw_combine how)
{
    jw_array (*const ops[])(jw_array, jw_array) = {jw_add, jw_minimum, jw_maximum, jw_mul};
    jw_dtype wide = dtype == JW_F16 || dtype == JW_BF16 || dtype == JW_BOOL ? JW_F32 : dtype;
    jw_array total = jw_cast(noise(dtype, shape, 0), wide);
    for (int rank = 1; rank < me.size; rank++)
        total = ops[how - JW_COMBINE_ADD](total, jw_cast(noise(dtype, shape, rank), wide));
    return jw_cast(total, dtype);
}

static bool every_dtype_reduces_in_the_order_of_the_ranks(place me)
{
    for (jw_dtype dtype = JW_BOOL; dtype <= JW_F64; dtype++)
        for (jw_combine how = JW_COMBINE_ADD; how <= JW_COMBINE_MUL; how++) {
            jw_shape shape = jw_dims(5, 7);
            EXPECT(same(jw_comm_all_reduce(me.comm, noise(dtype, shape, me.rank), how),
                        in_rank_order(me, dtype, shape, how)));
        }
    return true;
}

static bool the_bits_do_not_depend_on_who_folds(place me)
{
    const int64_t lengths[] = {0, 1, 5003, 300007};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        jw_shape shape = jw_dims(lengths[i]);
        jw_array mine = noise(JW_F32, shape, me.rank);
        jw_array want = in_rank_order(me, JW_F32, shape, JW_COMBINE_ADD);
        jw_array at_root = jw_comm_reduce(me.comm, mine, JW_COMBINE_ADD, me.size - 1);
        EXPECT(me.rank == me.size - 1 ? same(at_root, want) : at_root.id == 0);
        EXPECT(same(jw_comm_all_reduce(me.comm, mine, JW_COMBINE_ADD), want));
    }
    return true;
}

static bool nan_wins_a_minimum_or_maximum(place me)
{
    jw_array mine = jw_float(me.rank == me.size - 1 ? NAN : 1.0);
    EXPECT(isnan(jw_item(jw_comm_all_reduce(me.comm, mine, JW_COMBINE_MIN))));
    return isnan(jw_item(jw_comm_all_reduce(me.comm, mine, JW_COMBINE_MAX)));
}

static bool several_arrays_go_in_one_all_reduce(place me)
{
    const jw_dtype dtypes[] = {JW_F32, JW_I64, JW_F32, JW_F16, JW_F32, JW_F32, JW_F32, JW_F32};
    jw_array arrays[COUNT(dtypes)];
    for (size_t i = 0; i < COUNT(dtypes); i++)
        arrays[i] = noise(dtypes[i], jw_dims(3, (int64_t)i), me.rank);
    EXPECT(jw_comm_all_reduce_many(me.comm, COUNT(arrays), arrays, JW_COMBINE_ADD, arrays) ==
           JW_OK);
    for (size_t i = 0; i < COUNT(dtypes); i++)
        EXPECT(
            same(arrays[i], in_rank_order(me, dtypes[i], jw_dims(3, (int64_t)i), JW_COMBINE_ADD)));
    return jw_comm_all_reduce_many(me.comm, 0, NULL, JW_COMBINE_ADD, NULL) == JW_OK;
}

static bool a_result_has_no_history(place me)
{
    jw_array x = floats(3), gradient;
    jw_begin_grad();
    jw_array total = jw_comm_all_reduce(me.comm, jw_square(x), JW_COMBINE_ADD);
    jw_grad(jw_sum(jw_mul(total, x), JW_ALL), 1, &x, &gradient);
    return same(gradient, total);
}

const rank_case collective_cases[] = {
    RANK_CASE(a_sum_waits_for_slow_kernels, 1),
    RANK_CASE(messages_and_barriers_do_not_mix, 1),
    RANK_CASE(any_root_broadcasts_and_scatters, 1),
    RANK_CASE(gathered_lengths_may_differ, 1),
    RANK_CASE(every_dtype_reduces_in_the_order_of_the_ranks, 1),
    RANK_CASE(the_bits_do_not_depend_on_who_folds, 1),
    RANK_CASE(nan_wins_a_minimum_or_maximum, 1),
    RANK_CASE(several_arrays_go_in_one_all_reduce, 1),
    RANK_CASE(a_result_has_no_history, 1),
    {0},
};
