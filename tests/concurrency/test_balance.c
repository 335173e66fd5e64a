/* The choice of moves, on numbers alone. */
#include "jit/fixture.h"

#include <math.h>
#include <string.h>

#include "spmd/balance.h"

enum { MOST_RANKS = 16 };

typedef struct {
    double imbalance;
    size_t moves;
} outcome;

static outcome balanced(const placed_load *start, size_t count, int ranks)
{
    placed_load *items = memcpy(test_memory(count * sizeof *items), start, count * sizeof *items);
    double room[MOST_RANKS], totals[MOST_RANKS] = {0}, sum = 0, most = 0;
    outcome result = {0};
    balance(items, count, room, ranks);
    for (size_t i = 0; i < count; i++) {
        most = fmax(most, totals[items[i].rank] += items[i].load);
        sum += items[i].load;
        result.moves += items[i].rank != start[i].rank;
    }
    result.imbalance = most * ranks / sum;
    return result;
}

#define BALANCED(ranks, ...) \
    balanced((placed_load[]){__VA_ARGS__}, COUNT(((placed_load[]){__VA_ARGS__})), ranks)

TEST(what_no_move_would_help_is_left_alone)
{
    assert_int_equal(BALANCED(2, {1.01, 0}, {0.01, 0}, {1, 1}).moves, 0);
    assert_int_equal(BALANCED(3, {10, 0}, {1, 1}, {1, 1}).moves, 0);
    assert_int_equal(BALANCED(2, {0, 0}, {0, 0}).moves, 0);
    assert_int_equal(BALANCED(1, {1, 0}, {2, 0}).moves, 0);
}

TEST(a_swap_serves_where_no_move_does)
{
    outcome result = BALANCED(2, {5, 0}, {5, 0}, {3, 1}, {3, 1});
    assert_true(result.moves == 2 && result.imbalance == 1);
}

TEST(random_loads_end_even_and_most_stay_put)
{
    uint64_t random = 1;
    for (int trial = 0; trial < 200; trial++) {
        int ranks = 2 + trial % (MOST_RANKS - 1);
        size_t count = (size_t)ranks * (trial % 2 ? 8 : 100);
        placed_load *items = test_memory(count * sizeof *items);
        for (size_t i = 0; i < count; i++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            int rank = (int)(i % (size_t)ranks);
            items[i] = (placed_load){(double)(1 + (random >> 58)) * (rank == 0 ? 2 : 1), rank};
        }
        outcome result = balanced(items, count, ranks);
        describe("%zu loads on %d ranks: %g in %zu moves", count, ranks, result.imbalance,
                 result.moves);
        assert_true(result.imbalance < 1.07 && result.moves <= count / 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(what_no_move_would_help_is_left_alone),
        CASE(a_swap_serves_where_no_move_does),
        CASE(random_loads_end_even_and_most_stay_put),
    };
    return RUN_TESTS(tests);
}
