/* Seeded random graphs of ops, casts, views, indexing, reductions and products, with cuts.
 *
 * Drawing a graph also computes its every value, one step at a time. An element-wise step runs
 * alone on the library, is checked against the host, and keeps the library's last bits; the other
 * steps run on the host. A fused run must then match exactly, however sensitive the graph is. */
#pragma once

#include "support/tensor.h"

typedef struct graph graph;

typedef enum {
    EXACT_SUMS,  /* the terms of each sum are first rounded to small integers, as when drawn */
    ROUNDED_SUMS /* they are not, so the results show the order of accumulation */
} summation;

/* The graph lasts until the test ends, and describes itself if the test fails. */
const graph *draw_graph(uint64_t seed);

/* Builds the graph lazily, cuts it where drawn, and evaluates its outputs; returns how many. */
size_t run_graph(const graph *g, summation sums, jw_array *outputs);

/* What output i is under EXACT_SUMS. */
tensor graph_output(const graph *g, size_t i);
