#include "support/random_graph.h"

#include "support/assertions.h"
#include "support/graph_steps.h"

#include <stdio.h>

static void print_step(FILE *out, const step *s, int index)
{
    (void)fprintf(out, "\n  v%d: %s %s = %s", index, jw_dtype_name(s->value.dtype),
                  shape_text(s->value.shape), s->text);
    for (int k = 0; k < s->operand_count; k++)
        (void)fprintf(out, "%s v%d", k ? "," : " of", s->operands[k]);
    (void)fprintf(out, "%s%s", s->is_cut ? " [cut]" : "", s->is_output ? " [output]" : "");
}

static void describe_graph(const graph *g)
{
    size_t capacity = (size_t)2 * MAX_TEXT * MAX_STEPS;
    char *text = test_memory(capacity + 1);
    FILE *out = fmemopen(text, capacity, "w");
    assert_non_null(out);
    for (int i = 0; i < g->count; i++)
        print_step(out, &g->steps[i], i);
    (void)fclose(out);
    describe("the graph of seed %llu:%s", (unsigned long long)g->seed, text);
}

const graph *draw_graph(uint64_t seed)
{
    graph *g = test_memory(sizeof *g);
    g->seed = g->random.state = seed;
    describe("the single steps of seed %llu", (unsigned long long)seed);

    configure("jit", "off"); /* a kernel for each single step would take most of the time */
    draw_steps(g);
    restore_setting("jit");

    for (int i = 0; i < g->count; i++) {
        g->steps[i].is_output |= !g->steps[i].last_reader;
        if (g->steps[i].is_output)
            g->outputs[g->output_count++] = i;
    }
    describe_graph(g);
    return g;
}

/* Leaves nothing but the result behind, so that only the graph holds the temporaries. */
static jw_array build_step(const step *s, summation sums, const jw_array *arrays)
{
    jw_scope scope = jw_begin();
    jw_array x[MAX_ARITY];
    for (int k = 0; k < s->operand_count; k++) {
        jw_array operand = arrays[s->operands[k]];
        x[k] = s->is_sum && sums == EXACT_SUMS ? small_terms(operand) : operand;
    }
    return jw_end_with(scope, s->build(s, x));
}

size_t run_graph(const graph *g, summation sums, jw_array *outputs)
{
    jw_array arrays[MAX_STEPS];
    for (int i = 0; i < g->count; i++) {
        arrays[i] = build_step(&g->steps[i], sums, arrays);
        /* Handles go as early as they can, which invites the library to reuse their buffers. */
        for (int earlier = 0; earlier < i; earlier++)
            if (g->steps[earlier].last_reader == i && !g->steps[earlier].is_output)
                jw_release(arrays[earlier]);
        if (g->steps[i].is_cut)
            assert_ok(jw_eval(arrays[i]));
    }
    for (size_t i = 0; i < g->output_count; i++)
        outputs[i] = arrays[g->outputs[i]];
    assert_ok(jw_eval_n(g->output_count, outputs));
    return g->output_count;
}

tensor graph_output(const graph *g, size_t i) { return g->steps[g->outputs[i]].value; }
