/* NCCL hangs if a rank stays away, so the hosts meet before each of its calls. They meet after a
 * transfer too, since loading a kernel would wait for one that another rank had yet to enqueue. */
#include "comm/clique.h"

#include <math.h>
#include <stdlib.h>

#include "base/vector.h"
#include "comm/agreement.h"
#include "ops/build.h"
#include "ops/transfer.h"

static const sharing *sharing_of(const collective *round)
{
    return round->own->device->backend->sharing;
}

/* ---- Joining ---- */

/* `status` is muted. Unless NCCL was forced, a failure anywhere makes all ranks do without it. */
static jw_status go_on_if_all_can(collective *round, jw_status status)
{
    bool is_forced = round->own->comm->forced == BY_nccl, all_alike;
    claim mine = claim_that("the start of NCCL");
    mine.digest = status == JW_OK;
    TRY(agree(round, status != JW_OK && is_forced ? error_raise_latest() : JW_OK, mine,
              &all_alike));
    round->own->lacks_clique = !all_alike || status != JW_OK;
    if (status != JW_OK && (round->rank == 0 || !all_alike))
        warn("rank %d: collectives go without NCCL: %s", round->rank, error_latest());
    return JW_OK;
}

static jw_status load_and_name(const collective *round, clique_name *name)
{
    unlock_graph();
    error_mute();
    jw_status status = sharing_of(round)->load_cliques();
    if (status == JW_OK && round->rank == 0)
        status = sharing_of(round)->name_clique(name);
    error_unmute();
    lock_graph();
    return status;
}

static jw_status spread_name(collective *round, clique_name *name)
{
    for (int to = 1; round->rank == 0 && to < round->size; to++)
        TRY(send_note(round, to, name, sizeof *name));
    if (round->rank != 0)
        TRY(receive_note(round, 0, name, sizeof *name));
    return await_all(round);
}

static jw_status join_named(const collective *round, const clique_name *name)
{
    endpoint *own = round->own;
    void *joined = NULL;
    unlock_graph();
    error_mute();
    jw_status status = sharing_of(round)->join(own->device, name, own->rank, round->size, &joined);
    error_unmute();
    lock_graph();
    own->clique = status == JW_OK ? joined : NULL;
    return status;
}

static jw_status join(collective *round)
{
    endpoint *own = round->own;
    clique_name name;
    TRY(go_on_if_all_can(round, load_and_name(round, &name)));
    if (own->lacks_clique)
        return JW_OK;
    TRY(spread_name(round, &name));
    jw_status status = go_on_if_all_can(round, join_named(round, &name));
    if (status != JW_OK || own->lacks_clique)
        quit_clique(own);
    if (own->clique && settings.log & LOG_TRANSPORTS)
        warn("rank %d on %s makes collectives by nccl", own->rank, own->device->name);
    return status;
}

/* A round that failed may have ended at another point on each rank. Then all start afresh. */
static jw_status compare_states(collective *round)
{
    endpoint *own = round->own;
    claim mine = claim_that("a step by NCCL");
    bool all_alike;
    mine.digest = own->clique ? 2 : own->lacks_clique;
    TRY(agree(round, JW_OK, mine, &all_alike));
    if (!all_alike) {
        quit_clique(own);
        own->lacks_clique = false;
    }
    return JW_OK;
}

/* ---- Trading ---- */

typedef VECTOR(shipment) shipments;

static jw_status add_shipment(shipments *all, int rank, bool outgoing, const node *array)
{
    if (size_of(array) == 0)
        return JW_OK;
    return PUSH(*all, (shipment){rank, outgoing, array->buffer->memory, bytes_of(array)})
               ? JW_OK
               : JW_ERR_MEMORY;
}

static jw_status plan_send(collective *round, int to, stream *on, shipments *all)
{
    const node *array = handle_value(round->outgoing[to]);
    jw_message about = {.dtype = array->dtype, .shape = shape_from(shape_of(array))};
    TRY(send_note(round, to, &about, sizeof about));
    if (size_of(array) > 0)
        TRY(buffer_will_read(array->buffer, on));
    return add_shipment(all, to, true, array);
}

static jw_status plan_receive(collective *round, int from, stream *on, shipments *all)
{
    jw_message about;
    TRY(receive_note(round, from, &about, sizeof about));
    node *array = unfilled_on(on, about.dtype, extents_of(&about.shape));
    round->incoming[from] = handle_for(array);
    TRY(check_results(1, &round->incoming[from]));
    return add_shipment(all, from, false, array);
}

static jw_status plan_shipments(collective *round, stream *on, shipments *all)
{
    for (int to = 0; to < round->size; to++)
        if (round->outgoing[to].id)
            TRY(plan_send(round, to, on, all));
    for (int from = 0; from < round->size; from++)
        if (round->expected[from])
            TRY(plan_receive(round, from, on, all));
    return await_all(round);
}

static jw_status ship(collective *round, stream *on, const shipments *all)
{
    unlock_graph();
    jw_status status = sharing_of(round)->ship(on, round->own->clique, all->at, all->count);
    lock_graph();
    status = agree(round, status, claim_that("a transfer by NCCL"), NULL);
    if (status != JW_OK)
        quit_clique(round->own);
    return status;
}

static jw_status trade(collective *round)
{
    shipments all = {0};
    stream *on;
    TRY(transfer_stream(round->own, &round->own->inbound, &on));
    jw_status status = plan_shipments(round, on, &all);
    status = status == JW_OK ? ship(round, on, &all) : status;
    free(all.at);
    return status;
}

/* Once all have come, none may time out: another might already be inside NCCL. */
jw_status try_step_in_clique(collective *round, bool *taken)
{
    endpoint *own = round->own;
    double timeout = own->timeout;
    TRY(compare_states(round));
    own->timeout = INFINITY;
    jw_status status = own->clique || own->lacks_clique ? JW_OK : join(round);
    *taken = own->clique;
    status = status == JW_OK && own->clique ? trade(round) : status;
    own->timeout = timeout;
    return status;
}
