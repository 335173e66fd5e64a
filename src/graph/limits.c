#include "graph/limits.h"

#include "base/error.h"
#include "base/settings.h"

node *pending_variable(jw_array handle)
{
    handle_slot *slot = handle_find(handle);
    return slot && is_pending(slot->value) ? slot->value : NULL;
}

/* A view stays a view, since it may be far larger than what it shows. */
node *unread_result(jw_array handle)
{
    node *value = pending_variable(handle);
    if (!value || value->references > value->pins)
        return NULL;
    while (is_view(value))
        value = value->input[0];
    return is_source(value) ? NULL : value;
}

/* A full list first drops what no longer matters, and grows only if that frees too little. */
static RARELY_CALLED bool compact(watch_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (pending_variable(list->at[i]))
            list->at[kept++] = list->at[i];
    list->count = kept;
    return RESERVE(*list, 2 * kept + 1);
}

bool make_room(watch_list *list) { return list->count < list->capacity || compact(list); }

void note_variables_cut(const pending_work *self)
{
    for (size_t i = 0; i < self->variables.count; i++)
        if (pending_variable(self->variables.at[i]))
            handle_find(self->variables.at[i])->cut_in_pass = self->passes + 1;
}

bool is_pending_this_pass(const pending_work *self, const handle_slot *variable)
{
    return is_pending(variable->value) || variable->cut_in_pass == self->passes + 1;
}

static u64 signature_of(const node *self)
{
    u64 signature = (u64)self->kind << 16 | (u64)self->op << 8 | self->dtype;
    for (int i = 0; i < self->rank; i++)
        signature = signature * 1000003 + (u64)self->dim[i];
    for (int i = 0; i < input_count(self); i++)
        signature = signature * 1000003 + (is_source(self->input[i]) ? 0 : self->input[i]->op + 1U);
    return signature;
}

static i64 held_bytes_limit(void)
{
    i64 share = settings.memory_limit / 4;
    return share > 0 && share < settings.max_held_bytes ? share : settings.max_held_bytes;
}

static i64 growth(i64 now, i64 *floor)
{
    *floor = now < *floor ? now : *floor;
    return now - *floor;
}

static inline const char *limit_passed(pending_work *self, const node *newest, int doublings)
{
    const ledger *now = &ledgers[this_seat];
    if (growth(now->orphaned_bytes, &self->floor.orphaned_bytes) >> doublings >= held_bytes_limit())
        return "max_held_bytes";
    if (growth(now->uncomputed, &self->floor.uncomputed) >> doublings >= settings.max_nodes)
        return "max_nodes";
    return (i64)newest->depth >> doublings >= settings.max_depth ? "max_depth" : NULL;
}

bool is_past_a_limit(pending_work *self, const node *newest)
{
    return limit_passed(self, newest, 0);
}

/* Waiting for a node like the last cut's puts the cut at the same place in a loop's body. */
const char *limit_reached(pending_work *self, const node *newest)
{
    const char *limit = limit_passed(self, newest, self->failures);
    if (!limit || is_source(newest))
        return NULL;
    bool is_alike = !self->last_cut || signature_of(newest) == self->last_cut;
    return is_alike || limit_passed(self, newest, self->failures + 1) ? limit : NULL;
}

void note_cut_at(pending_work *self, const node *newest) { self->last_cut = signature_of(newest); }

void note_cut_outcome(pending_work *self, bool succeeded)
{
    self->failures = succeeded ? 0 : self->failures + (self->failures < 32);
    if (succeeded) {
        self->floor = ledgers[this_seat];
        self->results.count = 0;
    }
}
