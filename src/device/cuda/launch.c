#include "device/cuda/launch.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/cuda/driver.h"
#include "device/grid.h"

static interpreter_kind interpreter_for(const tape *script)
{
    return script->plain_map ? INTERPRET_MAPS : script->form.wide ? INTERPRET_64 : INTERPRET_32;
}

static unsigned slot_bytes(const tape *script)
{
    return script->plain_map ? GPU_MAP_SLOT_BYTES : GPU_SLOT_BYTES;
}

static unsigned shared_bytes(const launch *work)
{
    unsigned slots =
        work->kernel ? 0 : work->script->slots * slot_bytes(work->script) * GPU_THREADS;
    bool product = work->form.skeleton == SKELETON_PRODUCT;
    unsigned staging = product ? GPU_PRODUCT_BYTES << (work->script->steps[0].type >= TYPE_i64) : 0;
    return slots > staging ? slots : staging;
}

static u64 blocks_of(const launch *work)
{
    kernel_form form = work->form;
    u64 lanes = work->kernel ? (u64)form.packs * GPU_WIDTH
                             : slot_bytes(work->script) / (form.wide ? 8U : 4U);
    block_shape block = {form.group, GPU_THREADS / (u64)form.group,
                         GPU_WIDTH,  lanes * GPU_THREADS,
                         GPU_TILE,   GPU_TILE};
    return count_blocks(form.skeleton, block, work->words);
}

/* The one description that both ways of launching start from. */
typedef struct {
    CUDA_KERNEL_NODE_PARAMS node;
    void *arguments[2];
} kernel_call;

static jw_status describe(kernel_call *call, const gpu *state, const launch *work)
{
    u64 blocks = blocks_of(work);
    if (blocks > INT32_MAX)
        return fail(JW_ERR_LIMIT, "a kernel would need %lu blocks; a GPU takes 2^31 - 1", blocks);
    unsigned threads = work->form.skeleton == SKELETON_PRODUCT ? GPU_PRODUCT_THREADS : GPU_THREADS;
    CUfunction code =
        work->kernel ? work->kernel : state->interpreters[interpreter_for(work->script)];
    *call = (kernel_call){
        {code, (unsigned)blocks, 1, 1, threads, 1, 1, shared_bytes(work), call->arguments},
        {work->words, (void *)work->script}};
    return JW_OK;
}

jw_status cuda_launch(stream *self, const launch *work)
{
    const gpu *state = self->device->state;
    kernel_call call;
    TRY(describe(&call, state, work));
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {call.node.gridDimX,
                             1,
                             1,
                             call.node.blockDimX,
                             1,
                             1,
                             call.node.sharedMemBytes,
                             handle_of(self),
                             &overlap,
                             state->overlaps_launches};
    TRY(bind_gpu(self->device));
    CUDA(cuLaunchKernelEx, &config, call.node.func, call.arguments, NULL);
    return JW_OK;
}

typedef struct {
    CUgraph graph;
    CUgraphExec executable;
    struct {
        CUgraphNode node;
        u64 words[MAX_WORDS]; /* that it was last given */
    } kernels[];
} recorded_graph;

static jw_status add_kernel(recorded_graph *self, const gpu *state, const launch *work, u32 index)
{
    CUgraphNode *node = &self->kernels[index].node, earlier[MAX_REPLAYED];
    CUgraphEdgeData overlap = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                               .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    kernel_call call;
    TRY(describe(&call, state, work));
    size_t count = 0;
    for (u64 after = work->after; after; after &= after - 1)
        earlier[count++] = self->kernels[__builtin_ctzl(after)].node;
    bool overlaps = state->overlaps_launches && driver.cuGraphAddDependencies_v2;
    CUDA(cuGraphAddKernelNode, node, self->graph, count && !overlaps ? earlier : NULL,
         overlaps ? 0 : count, &call.node);
    for (size_t i = 0; overlaps && i < count; i++)
        CUDA(cuGraphAddDependencies_v2, self->graph, &earlier[i], node, &overlap, 1);
    memcpy(self->kernels[index].words, work->words, work->word_count * sizeof(u64));
    return JW_OK;
}

static jw_status build_graph(recorded_graph *self, const gpu *state, const launch *work, u32 count)
{
    CUDA(cuGraphCreate, &self->graph, 0);
    for (u32 i = 0; i < count; i++)
        TRY(add_kernel(self, state, &work[i], i));
    CUDA(cuGraphInstantiateWithFlags, &self->executable, self->graph, 0);
    return JW_OK;
}

static jw_status record(void **recording, const gpu *state, const launch *work, u32 count)
{
    recorded_graph *self = calloc(1, sizeof *self + count * sizeof *self->kernels);
    jw_status status = self ? build_graph(self, state, work, count) : fail_no_memory();
    if (status == JW_OK)
        *recording = self;
    else if (self)
        cuda_forget(self);
    return status;
}

/* Launches that are still queued keep the arguments that they were launched with. */
static jw_status patch(recorded_graph *self, const gpu *state, const launch *work, u32 index)
{
    size_t bytes = work->word_count * sizeof(u64);
    kernel_call call;
    TRY(describe(&call, state, work));
    if (memcmp(self->kernels[index].words, work->words, bytes) == 0)
        return JW_OK;
    CUDA(cuGraphExecKernelNodeSetParams, self->executable, self->kernels[index].node, &call.node);
    memcpy(self->kernels[index].words, work->words, bytes);
    return JW_OK;
}

jw_status cuda_replay(stream *self, void **recording, const launch *work, u32 count)
{
    TRY(bind_gpu(self->device));
    if (!*recording)
        TRY(record(recording, self->device->state, work, count));
    recorded_graph *graph = *recording;
    for (u32 i = 0; i < count; i++)
        TRY(patch(graph, self->device->state, &work[i], i));
    CUDA(cuGraphLaunch, graph->executable, handle_of(self));
    return JW_OK;
}

void cuda_forget(void *recording)
{
    recorded_graph *self = recording;
    if (self->executable)
        driver.cuGraphExecDestroy(self->executable);
    if (self->graph)
        driver.cuGraphDestroy(self->graph);
    free(self);
}
