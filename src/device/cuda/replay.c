/* A batch has a graph for each set of addresses that recurs. Two do when a loop's state alternates
 * between two buffers, and dozens when one plan serves each layer of a deep model.
 *
 * A kernel's node can also be patched, when its words change or its compiled code arrives. A call's
 * nodes cannot: a library made them, and at other addresses it may choose other kernels. A run
 * whose calls fit no graph is left to the caller. */
#include "device/cuda/replay.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/cuda/capture.h"
#include "device/cuda/launch.h"

enum { KEPT_GRAPHS = 64, GRAPHS_ON_CREDIT = 4, REPLAYS_THAT_PAY_FOR_A_GRAPH = 32 };

/* Hashes of the addresses that a run uses. */
typedef struct {
    u64 calls, all;
} graph_key;
enum { NO_CALLS = 0 };

typedef struct {
    graph_key key;
    u64 last_run;
    volatile index_fault *fault; /* where its calls note a bad index; NULL if none does */
    CUgraph graph;
    CUgraphExec executable;
    struct {
        CUgraphNode node;
        void *kernel;         /* that the node last ran; NULL for the interpreter */
        u64 words[MAX_WORDS]; /* that it was given */
    } items[];
} recorded_graph;

typedef struct {
    u64 runs, replays;
    u64 attempts;    /* to record a graph */
    bool interprets; /* in its latest run */
    recorded_graph *graphs[KEPT_GRAPHS];
    graph_key missed[KEPT_GRAPHS]; /* of recent runs that no graph fitted exactly */
} recorded_batch;

static void remember(recorded_graph *self, u32 index, const launch *work)
{
    self->items[index].kernel = work->kernel;
    memcpy(self->items[index].words, work->words, work->word_count * sizeof(u64));
}

/* ---- Making a graph ---- */

static predecessors nodes_of(const recorded_graph *self, u64 items)
{
    predecessors found = {0};
    for (; items; items &= items - 1)
        found.nodes[found.count++] = self->items[__builtin_ctzl(items)].node;
    return found;
}

static bool are_kernels(const predecessors *earlier)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
    for (size_t i = 0; i < earlier->count && type == CU_GRAPH_NODE_TYPE_KERNEL; i++)
        if (driver.cuGraphNodeGetType(earlier->nodes[i], &type) != CUDA_SUCCESS)
            return false;
    return type == CU_GRAPH_NODE_TYPE_KERNEL;
}

/* Our kernels wait for their turn themselves, so they may start while any others drain. */
static jw_status add_kernel(recorded_graph *self, const gpu *state, const launch *work, u32 index)
{
    CUgraphNode *node = &self->items[index].node;
    CUgraphEdgeData overlap = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                               .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    predecessors earlier = nodes_of(self, work->after);
    bool overlaps =
        state->overlaps_launches && driver.cuGraphAddDependencies_v2 && are_kernels(&earlier);
    size_t awaited = overlaps ? 0 : earlier.count;
    kernel_call call;
    TRY(describe_kernel(&call, state, work));
    CUDA(cuGraphAddKernelNode, node, self->graph, awaited ? earlier.nodes : NULL, awaited,
         &call.node);
    for (size_t i = awaited; i < earlier.count; i++)
        CUDA(cuGraphAddDependencies_v2, self->graph, &earlier.nodes[i], node, &overlap, 1);
    remember(self, index, work);
    return JW_OK;
}

static jw_status add_call(recorded_graph *self, const stream *on, const launch *work, u32 index)
{
    predecessors earlier = nodes_of(self, work->after);
    captured_call made;
    TRY(capture_call(on, work, &self->graph, &earlier, &made));
    self->items[index].node = made.last;
    self->fault = made.uses_fault ? on->fault : self->fault;
    return JW_OK;
}

static jw_status build_graph(recorded_graph *self, const stream *on, const launch *work, u32 count)
{
    CUDA(cuGraphCreate, &self->graph, 0);
    for (u32 i = 0; i < count; i++)
        TRY(work[i].enqueue ? add_call(self, on, &work[i], i)
                            : add_kernel(self, on->device->state, &work[i], i));
    CUDA(cuGraphInstantiateWithFlags, &self->executable, self->graph, 0);
    return JW_OK;
}

/* Launches of it that are still queued run to their end. */
static void destroy_graph(recorded_graph *self)
{
    if (self && self->executable)
        driver.cuGraphExecDestroy(self->executable);
    if (self && self->graph)
        driver.cuGraphDestroy(self->graph);
    free(self);
}

/* A failure is no error, since the items can be launched without a graph. */
static recorded_graph *new_graph(const stream *on, const launch *work, u32 count)
{
    recorded_graph *self = calloc(1, sizeof *self + count * sizeof *self->items);
    error_mute();
    bool is_built = self && build_graph(self, on, work, count) == JW_OK;
    error_unmute();
    if (is_built)
        return self;
    destroy_graph(self);
    return NULL;
}

/* ---- Choosing one ---- */

/* A library's nodes may refer to an allocation and not just to its address, so no graph with a call
 * is trusted after memory has been freed. */
static graph_key key_of(const gpu *state, const launch *work, u32 count)
{
    graph_key key = {NO_CALLS};
    for (const launch *each = work; each < work + count; each++) {
        key.all = mix_address(key.all, each->addresses);
        if (each->enqueue)
            key.calls = mix_address(key.calls + state->frees, each->addresses);
    }
    return key;
}

/* The graph that fits exactly, or else one whose calls fit, or else NULL. */
static recorded_graph *closest_graph(const recorded_batch *self, graph_key key, const stream *on)
{
    recorded_graph *closest = NULL;
    for (int i = 0; i < KEPT_GRAPHS && self->graphs[i]; i++)
        if (self->graphs[i]->key.calls == key.calls &&
            (!self->graphs[i]->fault || self->graphs[i]->fault == on->fault) &&
            (!closest || self->graphs[i]->key.all == key.all))
            closest = self->graphs[i];
    return closest;
}

/* Attempts that replays have not paid for grow only with the logarithm of the runs, so a batch that
 * never settles, or cannot be captured, soon stops making them. */
static bool can_afford_graph(const recorded_batch *self)
{
    u64 on_credit = GRAPHS_ON_CREDIT + (u64)(63 - __builtin_clzl(self->runs));
    return self->attempts < on_credit + self->replays / REPLAYS_THAT_PAY_FOR_A_GRAPH;
}

/* Addresses must recur first, unless patches can follow all their changes. A graph that would only
 * save patches displaces no other. */
static bool earns_graph(recorded_batch *self, graph_key key, bool can_patch)
{
    bool recurs = !can_patch && key.calls == NO_CALLS;
    for (const graph_key *each = self->missed; each < self->missed + KEPT_GRAPHS; each++)
        recurs |= can_patch ? each->all == key.all : each->calls == key.calls;
    self->missed[self->runs % KEPT_GRAPHS] = key;
    return recurs && !(can_patch && self->graphs[KEPT_GRAPHS - 1]) && can_afford_graph(self);
}

/* It takes an empty place, or else that of the graph which has lain unused for longest. */
static void keep_graph(recorded_batch *self, recorded_graph *fresh)
{
    recorded_graph **place = self->graphs;
    for (recorded_graph **each = place; *place && each < self->graphs + KEPT_GRAPHS; each++)
        if (!*each || (*each)->last_run < (*place)->last_run)
            place = each;
    destroy_graph(*place);
    *place = fresh;
}

/* NULL if this run has to do without. */
static recorded_graph *graph_for(recorded_batch *self, graph_key key, const stream *on,
                                 const launch *work, u32 count)
{
    recorded_graph *closest = closest_graph(self, key, on);
    bool captures = key.calls != NO_CALLS;
    if ((closest && closest->key.all == key.all) || !earns_graph(self, key, closest) ||
        (captures && !try_to_begin_captures()))
        return closest;
    self->attempts++;
    recorded_graph *fresh = new_graph(on, work, count);
    if (captures)
        end_captures();
    if (!fresh)
        return closest;
    keep_graph(self, fresh);
    return fresh;
}

/* ---- Launching ---- */

/* Launches that are still queued keep the arguments that they were launched with. */
static jw_status patch(recorded_graph *self, const gpu *state, const launch *work, u32 index)
{
    size_t bytes = work->word_count * sizeof(u64);
    kernel_call call;
    TRY(describe_kernel(&call, state, work)); /* which fills in one of the words */
    if (self->items[index].kernel == work->kernel &&
        memcmp(self->items[index].words, work->words, bytes) == 0)
        return JW_OK;
    CUDA(cuGraphExecKernelNodeSetParams, self->executable, self->items[index].node, &call.node);
    remember(self, index, work);
    return JW_OK;
}

static void clear_batch(recorded_batch *self)
{
    for (int i = 0; i < KEPT_GRAPHS; i++)
        destroy_graph(self->graphs[i]);
    *self = (recorded_batch){0};
}

/* A graph whose kernels were exchanged runs 2 or 3% slower than one that was built with them. */
static void start_afresh_once_compiled(recorded_batch *self, const launch *work, u32 count)
{
    bool interprets = false;
    for (const launch *each = work; each < work + count; each++)
        interprets |= !each->enqueue && !each->kernel;
    if (self->interprets && !interprets)
        clear_batch(self);
    self->interprets = interprets;
}

jw_status cuda_replay(stream *self, void **recording, const launch *work, u32 count,
                      bool *has_launched)
{
    TRY(bind_gpu(self->device));
    if (!*recording && !(*recording = calloc(1, sizeof(recorded_batch))))
        return JW_OK;
    recorded_batch *batch = *recording;
    start_afresh_once_compiled(batch, work, count);
    batch->runs++;
    graph_key key = key_of(self->device->state, work, count);
    recorded_graph *graph = graph_for(batch, key, self, work, count);
    if (!graph)
        return JW_OK;
    batch->replays++;
    graph->key = key;
    graph->last_run = batch->runs;
    for (u32 i = 0; i < count; i++)
        if (!work[i].enqueue)
            TRY(patch(graph, self->device->state, &work[i], i));
    CUDA(cuGraphLaunch, graph->executable, handle_of(self));
    *has_launched = true;
    return JW_OK;
}

void cuda_forget(void *recording)
{
    clear_batch(recording);
    free(recording);
}
