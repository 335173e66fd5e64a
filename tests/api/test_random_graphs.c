/* However a graph is fused, cut and run, it gives the values of its steps taken one by one. */
#include "support/assertions.h"
#include "support/random_graph.h"
#include "support/tiers.h"

static size_t run_with_rounded_sums(const void *g, jw_array *outputs)
{
    return run_graph(g, ROUNDED_SUMS, outputs);
}

static void check_against_single_steps(const graph *g)
{
    jw_array outputs[MAX_RESULTS];
    size_t count = run_graph(g, EXACT_SUMS, outputs);
    for (size_t i = 0; i < count; i++)
        assert_same(outputs[i], graph_output(g, i));
}

static void check_seeds(uint64_t count)
{
    for (uint64_t seed = 0; seed < count; seed++) {
        check_against_single_steps(draw_graph(seed));
        start_afresh();
    }
}

TEST(graphs_give_the_same_bits_on_every_tier)
{
    skip_unless_compiling();
    for (uint64_t seed = 0; seed < seed_count(0, 12); seed++) {
        assert_tiers_agree(run_with_rounded_sums, draw_graph(seed));
        start_afresh();
    }
}

TEST(fused_graphs_match_their_single_steps) { check_seeds(seed_count(1500, 12)); }

TEST(graphs_cut_by_tight_limits_match_their_single_steps)
{
    configure("max_depth", "4");
    configure("max_nodes", "12");
    check_seeds(seed_count(300, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(graphs_give_the_same_bits_on_every_tier),
        CASE(fused_graphs_match_their_single_steps),
        CASE(graphs_cut_by_tight_limits_match_their_single_steps),
    };
    return RUN_TESTS(tests);
}
