/* What the library keeps for each thread that calls it. */
#pragma once

#include "graph/history.h"
#include "graph/limits.h"

typedef VECTOR(node *) node_list;

extern _Thread_local struct caller {
    int depth;             /* of public calls in progress */
    scope_index frame;     /* owns the handles that they make */
    node_list temporaries; /* and pins the nodes */
    scope_index innermost, gradient_scope;
    struct device *device; /* NULL until one is needed */
    history history;
    pending_work pending;
    node_list roots; /* of the evaluation in progress */
    void *scratch;   /* jw_grad's, kept so that a settled loop does not allocate */
    size_t scratch_bytes;
} caller;

void end_innermost_scope(void);

jw_status current_device(struct device **found);
struct device *device_named(jw_device name); /* NULL, and an error, if there is none */

/* Stores the thread's pending variables and one more node, if there is one. */
jw_status evaluate_with_variables(node *extra, const char *cause);

/* Cuts the graph if this new result has taken it past a limit. */
void cut_if_due(node *newest);
