/* What the host spends on a graph, whatever the size of its arrays. Prints lines of JSON. */
#include <jitweld.h>

#include "clock.h"
#include "report.h"

enum { TRIALS = 15, OPS_A_SCOPE = 100, SCOPES = 1000 };

static jw_array stored_ones(int64_t length)
{
    jw_array x = jw_ones(JW_F32, jw_dims(length));
    jw_eval(x);
    return x;
}

/* Releasing the results is part of the time. */
static double seconds_to_build_an_op(jw_array operand)
{
    jw_array x = stored_ones(16);
    double start = now();
    for (int i = 0; i < SCOPES; i++) {
        jw_scope scope = jw_begin();
        jw_array sum = x;
        for (int op = 0; op < OPS_A_SCOPE; op++)
            sum = jw_add(sum, operand);
        jw_end(scope);
    }
    return (now() - start) / (SCOPES * OPS_A_SCOPE);
}

/* A length that no evaluation has had before misses the plan cache. */
static double seconds_to_plan_a_node(int64_t nodes)
{
    static int64_t length = 16;
    jw_scope scope = jw_begin();
    jw_array one = stored_ones(length += 4), older = one, newer = one;
    for (int64_t i = 0; i < nodes; i += 2) {
        jw_array next = jw_add(jw_maximum(newer, older), one);
        older = newer;
        newer = next;
    }
    newer = jw_end_with(scope, newer);
    double start = now();
    jw_eval(newer);
    double elapsed = now() - start;
    if (jw_item_int(jw_min(newer, JW_ALL)) != 1 + nodes / 2)
        give_up("a graph of %ld nodes has the wrong value", (long)nodes);
    return elapsed / (double)nodes;
}

static void report_times(const char *name, double *seconds)
{
    give_up_on_error();
    report_text("measure", name);
    report_number("ns", 1e9 * median(seconds, TRIALS));
    report_end();
}

static void time_building(const char *name, jw_array operand)
{
    double seconds[TRIALS];
    for (int i = 0; i < TRIALS; i++)
        seconds[i] = seconds_to_build_an_op(operand);
    report_times(name, seconds);
}

static void time_planning(const char *name, int64_t nodes)
{
    double seconds[TRIALS];
    for (int i = 0; i < TRIALS; i++)
        seconds[i] = seconds_to_plan_a_node(nodes);
    report_times(name, seconds);
}

int main(void)
{
    time_building("an op on two arrays", stored_ones(16));
    time_building("an op with a scalar", jw_float(2));

    jw_configure("max_depth", "1M"); /* so that each graph is planned whole */
    jw_configure("max_nodes", "1M");
    time_planning("planning and launching a node of 10^4", 10000);
    time_planning("planning and launching a node of 10^5", 100000);
}
