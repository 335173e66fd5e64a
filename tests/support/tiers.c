#include "support/tiers.h"

#include "support/assertions.h"

typedef struct {
    size_t count;
    tensor results[MAX_RESULTS];
    int64_t interpreted_launches;
} outcome;

static const outcome *run_on_tier(const char *tier, computation *compute, const void *context)
{
    configure("jit", tier);
    outcome *run = test_memory(sizeof *run);
    int64_t before = jw_counter("interpreted_launches");

    jw_scope scope = jw_begin();
    jw_array results[MAX_RESULTS];
    run->count = compute(context, results);
    for (size_t i = 0; i < run->count; i++)
        run->results[i] = download(results[i]);
    jw_end(scope);

    run->interpreted_launches = jw_counter("interpreted_launches") - before;
    restore_setting("jit");
    return run;
}

static void check_same_outcome(const char *where, const outcome *got, const outcome *want)
{
    assert_int_equal(got->count, want->count);
    for (size_t i = 0; i < want->count; i++)
        check_same(where, got->results[i], want->results[i]);
}

void assert_tiers_agree(computation *compute, const void *context)
{
    const outcome *interpreted = run_on_tier("off", compute, context);

    /* Before sync, so that no kernel is ready; twice, because the second sight queues a compile. */
    for (int run = 0; run < 2; run++)
        check_same_outcome("async against off", run_on_tier("async", compute, context),
                           interpreted);

    const outcome *compiled = run_on_tier("sync", compute, context);
    check_same_outcome("sync against off", compiled, interpreted);
    assert_int_equal(compiled->interpreted_launches, 0);
}

void skip_unless_compiling(void)
{
    if (!compiles_every_kernel())
        skip();
}
