/* One pass, inputs first. Each entry starts a cluster, and then either merges with each operand's
 * cluster or seals it and reads the operand from memory.
 *
 * So an open cluster only ever depends on sealed ones. Merging open clusters therefore cannot make
 * a cycle, and the order of sealing is an order to run them in. */
#include "jit/plan/partition.h"

#include "graph/loop.h"
#include "jit/plan/latecomers.h"
#include "jit/plan/recompute.h"

enum {
    LIGHT = 8,            /* up to this weight, computing again beats storing and loading */
    FEW_ELEMENTS = 16384, /* up to this size, computing again beats another launch */
    STORE_WEIGHT = 4,     /* of writing through a view, which takes many words */
    SIBLINGS = 8          /* how many open clusters one that is left over tries to merge with */
};

static placement *place_of(const partition *self, u32 entry)
{
    return &self->graph.places.at[entry];
}
static const node *node_of(const partition *self, u32 entry)
{
    return self->graph.entries[entry].node;
}

static u32 base_of_input(const partition *self, u32 entry, u32 which)
{
    return place_of(self, self->graph.entries[entry].input[which])->base;
}

cluster *cluster_of(const partition *self, u32 entry)
{
    u32 *index = &place_of(self, entry)->cluster;
    if (*index == NO_ENTRY)
        return NULL;
    for (cluster *at; (at = &self->clusters.at[*index])->parent != *index;)
        *index = at->parent = self->clusters.at[at->parent].parent;
    return &self->clusters.at[*index];
}

static void seal(partition *self, cluster *group)
{
    if (group->sealed)
        return;
    group->rank = (u32)self->order.count++;
    self->order.at[group->rank] = group->parent;
    group->sealed = true;
}

/* ---- Which clusters can be one kernel ---- */

static bool is_reduction(const domain *over)
{
    return over->kind == DOMAIN_ROWS || over->kind == DOMAIN_COLUMNS;
}

static bool same_reduction(const domain *a, const domain *b)
{
    return is_reduction(a) && a->kind == b->kind && a->column_axes == b->column_axes &&
           a->piece == b->piece && a->streams == b->streams &&
           same_extents(shape_of(a->shaped_like), shape_of(b->shaped_like));
}

/* A map runs at each position of the host's domain, or once for each of its results. */
static bool can_host(const domain *host, const domain *map)
{
    bool both_update = map->kind == DOMAIN_UPDATE && host->kind == DOMAIN_UPDATE;
    if ((map->kind != DOMAIN_MAP && !both_update) || host->kind == DOMAIN_CALL)
        return false;
    return domain_size(map) == domain_size(host) ||
           (is_reduction(host) && !host->piece && domain_size(map) == result_count(host));
}

static bool unite(const partition *self, cluster *into, cluster *other)
{
    if (into->weight + other->weight > self->budget || into->overwrites & other->hazards ||
        into->hazards & other->overwrites)
        return false;
    into->overwrites |= other->overwrites;
    into->hazards |= other->hazards;
    other->parent = into->parent;
    into->weight += other->weight;
    into->escapes += other->escapes;
    return true;
}

bool merge_clusters(const partition *self, cluster *into, cluster *other)
{
    bool hosted = can_host(&other->domain, &into->domain);
    bool fits = hosted || can_host(&into->domain, &other->domain) ||
                same_reduction(&into->domain, &other->domain);
    if (!fits || !unite(self, into, other))
        return false;
    if (hosted)
        into->domain = other->domain;
    return true;
}

/* ---- How an entry reads an operand ---- */

typedef enum {
    IN_STEP,      /* at the position where the operand's cluster has it anyway */
    THROUGH_VIEW, /* at some other position */
    FROM_MEMORY
} reading;

static bool spreads_results(const domain *over, const node *operand, const node *base, view *seen)
{
    return (over->kind == DOMAIN_ROWS || has_columns_for_threads(over)) && !over->piece &&
           size_of(base) == result_count(over) && size_of(operand) == domain_size(over) &&
           view_reshape(seen, shape_of(over->shaped_like)) &&
           view_enumerates(seen, result_axes(over));
}

/* What the reader takes, element for element: the operand, or its own view of the operand. */
static const node *seen_by(const partition *self, u32 entry, u32 which)
{
    const node *reader = node_of(self, entry);
    return is_view(reader) ? reader : inputs_of(reader)[which];
}

static bool is_written_in_part(const partition *self, u32 entry)
{
    return node_of(self, entry)->kind == NODE_SCATTER && !place_of(self, entry)->rewrites;
}

/* A short fold to one result has one block. Slow arithmetic is better done first, by many. */
static bool would_crawl(const node *reader, const node *operand)
{
    const i64 many = 4096;
    return reader->kind == NODE_REDUCE && size_of(reader) == 1 && size_of(operand) > many &&
           operand->kind == NODE_ELEMENTWISE && operand->dtype == JW_F64 &&
           ops[operand->op].cost != COST_CHEAP;
}

/* One value of 64 bits widens all of its kernel's cells, which a long fold of narrow ones would pay
 * for. The position of the greatest logit is an example. */
static bool would_widen(const node *reader, const domain *over)
{
    const i64 long_fold = 1 << 22;
    return is_reduction(over) && domain_size(over) >= long_fold &&
           size_of(reader) < domain_size(over) && dtypes[reader->dtype].size == 8 &&
           dtypes[over->shaped_like->dtype].size < 8;
}

static reading how_read(const partition *self, u32 entry, u32 which, const cluster *source)
{
    u32 input = self->graph.entries[entry].input[which];
    const node *reader = node_of(self, entry), *operand = seen_by(self, entry, which);
    const node *base = node_of(self, place_of(self, input)->base);
    bool folds_results = reader->kind == NODE_REDUCE && source->domain.kind != DOMAIN_MAP &&
                         size_of(operand) != domain_size(&source->domain);
    view seen;
    if (which == 2 && reader->kind == NODE_SCATTER && reader->role == LATER_PIECE)
        return IN_STEP;
    if (folds_results || needs_stored_input(&self->graph, entry, which) ||
        is_written_in_part(self, place_of(self, input)->base) || would_crawl(reader, base) ||
        would_widen(reader, &source->domain))
        return FROM_MEMORY;
    if (which == 0 && place_of(self, entry)->rewrites)
        return THROUGH_VIEW;
    if (operand == base)
        return IN_STEP;
    if (!view_of_base(&self->graph, input, &seen) ||
        (is_view(reader) && !view_apply(&seen, reader)))
        return THROUGH_VIEW;
    if (size_of(operand) == size_of(base) && view_enumerates(&seen, ~0U))
        return IN_STEP;
    return spreads_results(&source->domain, operand, base, &seen) ? IN_STEP : THROUGH_VIEW;
}

/* A map that nothing else uses can be computed wherever its one reader looks. */
static bool can_absorb(const partition *self, u32 entry, u32 which, const cluster *source)
{
    i64 positions = size_of(seen_by(self, entry, which));
    return source->domain.kind == DOMAIN_MAP && source->escapes == 1 &&
           (positions <= 2 * domain_size(&source->domain) || source->weight <= LIGHT ||
            positions <= FEW_ELEMENTS);
}

/* ---- The pass ---- */

static u32 weight_of(const partition *self, u32 entry)
{
    const node *value = node_of(self, entry);
    u32 weight = value->kind == NODE_SCATTER ? STORE_WEIGHT : !is_rearranging_parts(value);
    weight += is_loop(value) ? value->call->body->length / 2U : 0;
    for (u32 i = 0; i < input_count(value); i++) {
        const placement *base = place_of(self, base_of_input(self, entry, i));
        weight += base->cluster == NO_ENTRY ? base->weight : 0;
    }
    return entry < self->strain.count ? weight << self->strain.at[entry] : weight;
}

static u32 light_weight(const partition *self)
{
    return LIGHT < self->budget / 4 ? LIGHT : self->budget / 4;
}

/* A light tree of cheap ops over what is in memory belongs to no cluster. */
static bool is_light(const partition *self, u32 entry)
{
    const node *value = node_of(self, entry);
    if (is_source(value))
        return true;
    bool cheap = value->kind == NODE_CAST ||
                 (value->kind == NODE_ELEMENTWISE && ops[value->op].cost == COST_CHEAP &&
                  value->role != COMPUTED_ONCE);
    for (u32 i = 0; i < input_count(value); i++)
        cheap &= place_of(self, base_of_input(self, entry, i))->cluster == NO_ENTRY;
    return cheap && place_of(self, entry)->weight <= light_weight(self);
}

/* A reader that cannot join its operand's cluster may still do without loading the operand. */
static bool computes_again(partition *self, u32 entry, u32 which, cluster *own)
{
    u32 base = base_of_input(self, entry, which);
    const cluster *source = cluster_of(self, base);
    if (needs_stored_input(&self->graph, entry, which))
        return false;
    repetition asked = {.positions = size_of(seen_by(self, entry, which)),
                        .budget = self->budget,
                        .cluster_weight = source->weight,
                        .through_view = base != self->graph.entries[entry].input[which],
                        .fed_a_reduction = is_reduction(&source->domain)};
    u32 weight = choose_recomputation(&self->graph, base, asked);
    own->weight += weight;
    return weight > 0;
}

static bool can_join(const partition *self, u32 entry, u32 which, const cluster *source)
{
    reading how = how_read(self, entry, which, source);
    return how == IN_STEP || (how == THROUGH_VIEW && can_absorb(self, entry, which, source));
}

/* Clusters that cannot be joined are sealed first: two operands may share one. */
static void join_operands(partition *self, u32 entry, cluster *own)
{
    u32 count = input_count(node_of(self, entry));
    for (u32 i = 0; i < count; i++) {
        cluster *source = cluster_of(self, base_of_input(self, entry, i));
        if (source && !source->sealed && !can_join(self, entry, i, source))
            seal(self, source);
    }
    for (u32 i = 0; i < count; i++) {
        u32 base = base_of_input(self, entry, i);
        cluster *source = cluster_of(self, base);
        if (!source)
            continue;
        bool joined = source == own;
        if (!joined && !source->sealed)
            joined = how_read(self, entry, i, source) == IN_STEP ? merge_clusters(self, own, source)
                                                                 : unite(self, own, source);
        if (joined) {
            own->escapes--;
        } else {
            seal(self, source);
            place_of(self, base)->stored |= !computes_again(self, entry, i, own);
        }
    }
}

static bool ends_its_kernel(const node *value, const domain *over)
{
    return over->kind == DOMAIN_SCATTER || value->kind == NODE_CALL ||
           (value->kind == NODE_REDUCE && over->piece);
}

static void assign(partition *self, u32 entry)
{
    placement *place = place_of(self, entry);
    const node *value = node_of(self, entry);
    if (is_further_result(&self->graph.entries[entry])) {
        place->cluster = place_of(self, entry - 1)->cluster;
        return;
    }
    place->weight = weight_of(self, entry);
    if (place->base != entry || (!place->stored && is_light(self, entry)))
        return;
    place->cluster = (u32)self->clusters.count++;
    cluster *own = &self->clusters.at[place->cluster];
    *own = (cluster){.domain = place->rewrites ? map_domain(value) : domain_of(value),
                     .overwrites = place->overwrites,
                     .hazards = place->hazards,
                     .parent = place->cluster,
                     .weight = place->weight,
                     .escapes = place->uses + place->stored};
    join_operands(self, entry, own);
    place->per_result = is_reduction(&own->domain) && !own->domain.piece &&
                        size_of(value) == result_count(&own->domain);
    if (place->alone || ends_its_kernel(value, &own->domain))
        seal(self, own);
}

/* What is still open at the end is independent, and shares a launch wherever it can. */
static void seal_the_rest(partition *self)
{
    for (u32 index = 0; index < self->clusters.count; index++) {
        cluster *group = &self->clusters.at[index];
        if (group->parent != index || group->sealed)
            continue;
        for (u32 later = index + 1, tried = 0; later < self->clusters.count && tried < SIBLINGS;
             later++) {
            cluster *sibling = &self->clusters.at[later];
            if (sibling->parent == later && !sibling->sealed)
                tried += !merge_clusters(self, group, sibling);
        }
        seal(self, group);
    }
}

static void list_outputs(partition *self)
{
    for (size_t i = 0; i < self->clusters.count; i++)
        self->clusters.at[i].first_output = NO_ENTRY;
    for (u32 entry = self->graph.count; entry-- > 0;) {
        cluster *group = cluster_of(self, entry);
        if (place_of(self, entry)->stored) {
            place_of(self, entry)->next_output = group->first_output;
            group->first_output = entry;
        }
    }
}

jw_status partition_trace(partition *self, const trace *traced, u32 budget)
{
    size_t count = traced->entries.count;
    self->budget = budget;
    self->clusters.count = self->order.count = 0;
    if (place_entries(&self->graph, traced, budget / 4 + 1) != JW_OK ||
        !RESERVE(self->clusters, count) || !RESERVE(self->order, count))
        return JW_ERR_MEMORY;
    for (u32 entry = 0; entry < count; entry++)
        assign(self, entry);
    seal_the_rest(self);
    list_outputs(self);
    join_latecomers(self);
    list_outputs(self);
    return JW_OK;
}

jw_status strain_large_clusters(partition *self)
{
    for (u32 entry = 0; entry < self->graph.count; entry++) {
        if (entry == self->strain.count && !PUSH(self->strain, 0))
            return JW_ERR_MEMORY;
        if (cluster_of(self, entry) && cluster_of(self, entry)->is_too_large)
            self->strain.at[entry]++;
    }
    return JW_OK;
}
