/* NCCL hangs if a rank stays away, so the hosts meet before each of its calls. They meet after a
 * transfer too, since loading a kernel would wait for one that another rank had yet to enqueue. */
#include "comm/clique.h"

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

static jw_status load_everywhere(collective *round, clique_name *name, bool *loaded)
{
    bool may_do_without = round->own->comm->forced != BY_nccl, all_alike;
    unlock_graph();
    error_mute();
    jw_status status = sharing_of(round)->load_cliques();
    if (status == JW_OK && round->rank == 0)
        status = sharing_of(round)->name_clique(name);
    error_unmute();
    lock_graph();
    claim mine = claim_that("the start of NCCL");
    mine.digest = status == JW_OK;
    TRY(agree(round, status == JW_OK || may_do_without ? JW_OK : error_raise_latest(), mine,
              &all_alike));
    *loaded = all_alike && status == JW_OK;
    if (status != JW_OK && (round->rank == 0 || !all_alike))
        warn("rank %d: collectives go without NCCL: %s", round->rank, error_latest());
    return JW_OK;
}

static jw_status join(collective *round, clique_name *name)
{
    endpoint *own = round->own;
    void *joined = NULL;
    for (int to = 1; round->rank == 0 && to < round->size; to++)
        TRY(send_note(round, to, name, sizeof *name));
    if (round->rank != 0)
        TRY(receive_note(round, 0, name, sizeof *name));
    TRY(await_all(round));
    unlock_graph();
    jw_status status =
        sharing_of(round)->join(own->device, name, round->rank, round->size, &joined);
    lock_graph();
    own->clique = status == JW_OK ? joined : NULL;
    return agree(round, status, claim_that("joined by NCCL"), NULL);
}

jw_status join_clique_if_due(collective *round)
{
    endpoint *own = round->own;
    clique_name name;
    bool loaded;
    if (!own->comm->suits_clique || own->clique || own->lacks_clique)
        return JW_OK;
    TRY(load_everywhere(round, &name, &loaded));
    own->lacks_clique = !loaded;
    jw_status status = loaded ? join(round, &name) : JW_OK;
    if (status != JW_OK)
        quit_clique(own);
    if (own->clique && settings.log & LOG_TRANSPORTS)
        warn("rank %d on %s makes collectives by nccl", own->rank, own->device->name);
    return status;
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

jw_status trade_in_clique(collective *round)
{
    shipments all = {0};
    stream *on;
    TRY(transfer_stream(round->own, &round->own->inbound, &on));
    jw_status status = plan_shipments(round, on, &all);
    status = status == JW_OK ? ship(round, on, &all) : status;
    free(all.at);
    return status;
}
