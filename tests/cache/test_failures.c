/* Each allocation and each file operation of a put fails in turn. A process warns only once, so
 * each put runs in a child. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scratch/faults.h"
#include "cache/folder.h"
#include "samples.h"

typedef enum { PAST_THE_LAST_CALL = 10, STORED_ANYWAY, REFUSED } outcome;

/* Room for two samples, so that putting a third evicts. */
static const disk_cache small = {"new/cache", 2UL * SAMPLE_FOOTPRINT};

static bool has_drafts(void)
{
    glob_t found;
    bool any = glob("new/cache/*" CACHE_DRAFT_SUFFIX, 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static void assert_warned(bool stored, fault_kind kind)
{
    char *text = read_text("stderr");
    if (!stored) {
        assert_contains(text, "cannot write to the kernel cache new/cache: ");
        assert_contains(text, strerror(kind == ALLOCATION ? ENOMEM : ENOSPC));
    }
    assert_int_equal(strlen(text), stored ? 0 : strcspn(text, "\n") + 1);
    free(text);
}

static outcome fail_put(int number, fault_kind kind, int nth)
{
    lookup old = get_sample(small, number);
    holdings before = take_stock();
    arm_fault(kind, nth);
    bool stored = put_sample(small, number);
    const char *failed = disarm_fault();
    assert_no_leak_since(before);
    assert_true(stored || failed);
    assert_int_equal(jw_error(), JW_OK);
    assert_int_equal(get_sample(small, number), stored ? HIT : old);
    assert_false(has_drafts());

    assert_true(put_sample(small, number));
    assert_int_equal(get_sample(small, number), HIT);
    assert_in_range(usage_of(small).entries, 1, 2);
    return !failed ? PAST_THE_LAST_CALL : stored ? STORED_ANYWAY : REFUSED;
}

static outcome fail_put_in_child(int number, fault_kind kind, int nth)
{
    int status;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", true); /* or a failed child would run the other tests */
        assert_non_null(freopen("stderr", "w", stderr));
        setbuf(stderr, NULL);
        exit((int)fail_put(number, kind, nth));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status) || WEXITSTATUS(status) < PAST_THE_LAST_CALL ||
        WEXITSTATUS(status) > REFUSED)
        fail_msg("call %d: %s", nth, read_text("stderr"));
    assert_warned(WEXITSTATUS(status) != REFUSED, kind);
    return WEXITSTATUS(status);
}

/* Puts a sample into a cache that holds those below `present`. Returns how often it was refused. */
static int fail_each(int present, int number, fault_kind kind)
{
    int refusals = 0;
    for (int nth = 1;; nth++) {
        for (int i = 0; i < present; i++)
            assert_true(put_sample(small, i));
        outcome result = fail_put_in_child(number, kind, nth);
        assert_int_equal(cache_clear(small, &(cache_usage){0}), JW_OK);
        assert_int_equal(rmdir("new/cache") || rmdir("new"), 0);
        if (result == PAST_THE_LAST_CALL)
            return refusals;
        refusals += result == REFUSED;
    }
}

static void any_step_of_the_first_put_may_fail(void **state)
{
    (void)state;
    assert_true(fail_each(0, 0, ALLOCATION) >= 1);
    assert_true(fail_each(0, 0, FILE_OPERATION) >= 9);
}

static void any_step_of_replacing_an_entry_may_fail(void **state)
{
    (void)state;
    assert_true(fail_each(1, 0, FILE_OPERATION) >= 7);
}

static void any_step_of_a_put_that_evicts_may_fail(void **state)
{
    (void)state;
    assert_int_equal(fail_each(2, 2, ALLOCATION), 0);
    assert_true(fail_each(2, 2, FILE_OPERATION) >= 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(any_step_of_the_first_put_may_fail),
        scratch_test(any_step_of_replacing_an_entry_may_fail),
        scratch_test(any_step_of_a_put_that_evicts_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
