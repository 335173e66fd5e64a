/* Nothing recurses over a graph. */
#include "workers.h"

static jw_array chain(const worker *w)
{
    jw_array x = w->shared;
    for (int64_t i = 0; i < w->parameter; i++)
        x = jw_add(x, 1);
    return x;
}

/* Its last handle goes last, so that one release frees whatever is left of the chain. */
static void drop_chain(worker *w)
{
    int64_t before = jw_counter("live_handles");
    jw_scope scope = jw_begin();
    jw_release(jw_end_with(scope, chain(w)));
    w->result = (double)(jw_counter("live_handles") - before);
}

static void evaluate_chain(worker *w) { w->result = jw_item(chain(w)); }

static void differentiate_chain(worker *w)
{
    jw_begin_grad();
    jw_array slope;
    jw_grad(chain(w), 1, &w->shared, &slope);
    w->result = jw_item(slope);
}

static void check_chain(int64_t links)
{
    jw_array zero = upload(tensor_zeros(JW_F32, SCALAR_SHAPE));
    worker w = {.job = drop_chain, .shared = zero, .parameter = links};
    assert_result(run_workers(1, w), 0);
    w.job = evaluate_chain;
    assert_result(run_workers(1, w), (double)links);
    w.job = differentiate_chain;
    assert_result(run_workers(1, w), 1);
}

TEST(a_million_links_need_little_stack)
{
    skip_under_gpu_sanitizer(); /* under which it outlasts four minutes */
    check_chain(1000000);
}

TEST(a_chain_that_no_limit_cuts_needs_little_stack)
{
    configure("max_depth", "100000");
    configure("max_nodes", "1000000");
    check_chain(20000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_million_links_need_little_stack),
        CASE(a_chain_that_no_limit_cuts_needs_little_stack),
    };
    return RUN_TESTS(tests);
}
