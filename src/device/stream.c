#include "device/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/vector.h"
#include "device/device.h"

const object_kind lease_kind = {"stream", "a thread, as its own or current stream or in a call"};

/* On the heap, to keep thread-local storage small. Each pointer counts as a user of its lease. */
static _Thread_local struct {
    lease *own[MAX_DEVICES], *current[MAX_DEVICES];
    VECTOR(u64) used; /* ids, some of which may have been freed */
} * mine;

stream *next_stream(struct device *owner, stream_set *rest)
{
    if (!*rest)
        return NULL;
    stream *first = &owner->streams[__builtin_ctzl(*rest)];
    *rest &= *rest - 1;
    return first;
}

jw_status stream_wait(stream *self)
{
    unlock_graph();
    jw_status status = self->device->backend->wait(self);
    lock_graph();
    return status == JW_OK ? fault_report(self->fault) : status;
}

/* ---- Faults ---- */

volatile index_fault *fault_new(struct device *owner)
{
    enum { AT_ONCE = 1024 }; /* pinning takes far longer than a callback may */
    if (owner->faults_left == 0) {
        owner->faults =
            owner->backend->allocate(owner, JW_POOL_PINNED, sizeof(index_fault[AT_ONCE]));
        if (!owner->faults) {
            fail_no_memory();
            return NULL;
        }
        owner->faults_left = AT_ONCE;
    }
    owner->faults[--owner->faults_left] = (index_fault){0};
    return &owner->faults[owner->faults_left];
}

jw_status fault_report(volatile index_fault *self)
{
    int64_t length = self->length, index = self->index;
    if (length == 0)
        return JW_OK;
    self->length = 0;
    return fail(JW_ERR_INDEX, "index %" PRId64 " was out of range for length %" PRId64, index,
                length);
}

/* ---- Leases ---- */

static jw_status open_least_leased(struct device *owner, stream **found)
{
    stream *self = owner->streams;
    for (stream *each = self; each < owner->streams + STREAMS; each++)
        self = each->leases < self->leases ? each : self;
    *found = self;
    if (self->state)
        return JW_OK;
    self->device = owner;
    self->number = (int)(self - owner->streams);
    if (!self->fault && !(self->fault = fault_new(owner)))
        return JW_ERR_MEMORY;
    return owner->backend->open_stream(self);
}

jw_status lease_new(struct device *owner, bool unattended, lease **made)
{
    stream *leased;
    TRY(check_not_a_fork());
    TRY(open_least_leased(owner, &leased));
    lease *self = object_new(&lease_kind, sizeof *self);
    if (!self)
        return JW_ERR_MEMORY;
    self->stream = leased;
    self->unattended = unattended;
    leased->leases++;
    leased->unattended += unattended;
    *made = self;
    return JW_OK;
}

void lease_free(lease *self)
{
    self->stream->leases--;
    self->stream->unattended -= self->unattended;
    object_free(&self->head);
}

/* ---- A thread's leases ---- */

static void rebind(lease **place, lease *next)
{
    if (*place)
        (*place)->head.users--;
    if (next)
        next->head.users++;
    *place = next;
}

static void forget_freed_leases(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < mine->used.count; i++)
        if (object_or_null(mine->used.at[i]))
            mine->used.at[kept++] = mine->used.at[i];
    mine->used.count = kept;
}

jw_status note_use(const lease *used)
{
    if (!mine && !(mine = calloc(1, sizeof *mine)))
        return fail_no_memory();
    for (size_t i = 0; i < mine->used.count; i++)
        if (mine->used.at[i] == used->head.id)
            return JW_OK;
    if (mine->used.count == mine->used.capacity)
        forget_freed_leases();
    return PUSH(mine->used, used->head.id) ? JW_OK : JW_ERR_MEMORY;
}

jw_status use_lease(lease *next)
{
    TRY(note_use(next));
    rebind(&mine->current[next->stream->device->number], next);
    return JW_OK;
}

static RARELY_CALLED jw_status take_own_lease(struct device *owner)
{
    lease *own;
    TRY(lease_new(owner, false, &own));
    jw_status status = use_lease(own);
    if (status == JW_OK)
        rebind(&mine->own[owner->number], own);
    else
        lease_free(own);
    return status;
}

jw_status current_lease(struct device *owner, lease **found)
{
    TRY(check_not_a_fork());
    if (!mine || !mine->current[owner->number])
        TRY(take_own_lease(owner));
    *found = mine->current[owner->number];
    return JW_OK;
}

jw_status stream_on(struct device *owner, stream **found)
{
    lease *current;
    TRY(current_lease(owner, &current));
    *found = current->stream;
    return JW_OK;
}

void use_own_leases(void)
{
    for (int number = 0; mine && number < MAX_DEVICES; number++)
        rebind(&mine->current[number], mine->own[number]);
}

jw_status wait_for_used_streams(jw_status (*wait)(stream *))
{
    jw_status first = mine ? check_not_a_fork() : JW_OK;
    for (size_t i = 0; mine && !is_forked_child() && i < mine->used.count; i++) {
        const lease *each = object_or_null(mine->used.at[i]);
        jw_status status = each ? wait(each->stream) : JW_OK;
        first = first == JW_OK ? status : first;
    }
    return first;
}

/* If another thread is using this one's own lease, it is left for the program to free. */
void leave_streams(void)
{
    if (!mine)
        return;
    for (int number = 0; number < MAX_DEVICES; number++) {
        lease *own = mine->own[number];
        rebind(&mine->current[number], NULL);
        if (own && --own->head.users == 0)
            lease_free(own);
    }
    free(mine->used.at);
    free(mine);
    mine = NULL;
}
