/* Value i is the array v<i>, with a cell for each lane of a trip. Every statement is a call into
 * the prelude, the same one that the interpreter makes for that instruction. */
#include "jit/codegen/emit.h"

#include <stdarg.h>

#include "base/error.h"
#include "device/embedded.h"
#include "jit/codegen/schedule.h"

enum { SHELF_CELLS = 8192, MOST_INLINED_MOVES = 40 };

typedef struct {
    FILE *out;
    const program *source;
    bool for_gpu, one_trip, has_two_bodies;
    const char *moves; /* what ends the names of load and store */
    int depth;
    bool sweeping, in_lane_loop, is_inside_borders, in_whole_trip;
    bool is_known[MAX_INSTRUCTIONS]; /* of an access: its words are in the array words<i> */
    bool defined[MAX_INSTRUCTIONS];
    enum { NO_SHELF, EMPTY_SHELF, FULL_SHELF } shelves[MAX_INSTRUCTIONS];
} emitter;

static PRINTF_LIKE(2) void line(emitter *self, const char *format, ...)
{
    va_list values;
    self->depth -= format[0] == '}';
    (void)fprintf(self->out, "%*s", 4 * self->depth, "");
    va_start(values, format);
    (void)vfprintf(self->out, format, values);
    va_end(values);
    (void)fputc('\n', self->out);
    self->depth += format[strlen(format) - 1] == '{';
}

/* Neighbouring lane-wise statements share one loop. */
static void set_lane_loop(emitter *self, bool wanted)
{
    if (wanted && !self->in_lane_loop)
        line(self, "EACH_LANE (l) {");
    if (!wanted && self->in_lane_loop)
        line(self, "}");
    self->in_lane_loop = wanted;
}

static const char *combiner_of(instruction fold) { return ops[fold.op].name + strlen("fold_"); }

static bool packs_in_pairs(const emitter *self, instruction current)
{
    return self->for_gpu && (current.op == OP_pack_f16 || current.op == OP_pack_bf16);
}

static void emit_elementwise(emitter *self, int v, instruction current)
{
    const char *name = ops[current.op].name, *type = type_names[current.type];
    int arity = ops[current.op].arity;
    if (packs_in_pairs(self, current))
        line(self, "PACK_IN_PAIRS(%s, v%d, v%d);", name + strlen("pack_"), v, current.a);
    else if (!self->in_lane_loop)
        line(self, "LIBRARY_CALL(%s, %s, v%d, v%d, v%d);", name, type, v, current.a,
             arity > 1 ? current.b : current.a);
    else if (arity == 1)
        line(self, "v%d[l] = %s_%s(v%d[l], 0, 0);", v, name, type, current.a);
    else if (arity == 2)
        line(self, "v%d[l] = %s_%s(v%d[l], v%d[l], 0);", v, name, type, current.a, current.b);
    else
        line(self, "v%d[l] = %s_%s(v%d[l], v%d[l], v%d[l]);", v, name, type, current.a, current.b,
             current.c);
}

/* What ends the name of the function that loads value v. */
static const char *way_to_load(const emitter *self, int v)
{
    instruction current = self->source->code[v];
    bool has_fields =
        self->is_known[v] || (column_digits(current.layout) < 2 && row_digits(current.layout) < 2 &&
                              !(current.layout & LAYOUT_BENT));
    if (self->in_whole_trip && has_fields)
        return "_whole";
    if (current.op == OP_index)
        return "";
    return self->is_inside_borders && is_bordered_tap(current) ? "_inside" : self->moves;
}

static void emit_structural(emitter *self, int v, instruction current)
{
    const char *type = type_names[current.type];
    char access[40];
    (void)snprintf(access, sizeof access,
                   self->is_known[v] ? "at, words%d, 0x%04x" : "at, word + %d, 0x%04x",
                   self->is_known[v] ? v : current.word, current.layout);
    switch (current.op) {
    case OP_load: line(self, "load%s(v%d, %s);", way_to_load(self, v), v, access); break;
    case OP_index: line(self, "load_index%s(v%d, %s);", way_to_load(self, v), v, access); break;
    case OP_product:
        line(self, "load_product(v%d, at, TILE_PRODUCT(%s, %d, 0x%03x), TYPE_%s);", v, type,
             self->source->form.group * GPU_WIDTH, current.layout, type);
        break;
    case OP_unravel:
    case OP_gather:
        line(self, "%s(v%d, v%d, %s);", ops[current.op].name, v, current.a, access);
        break;
    case OP_carry: line(self, "copy_lanes(v%d, v%d);", v, current.a); break;
    case OP_next: line(self, "copy_lanes(v%d, v%d);", current.a, current.b); break;
    case OP_repeat: line(self, "} while (any_live(v%d, at));", current.a); break;
    case OP_bound:
        line(self, "bound(v%d, v%d, v%d, v%d, at, word, TYPE_%s);", v, current.a, current.b,
             current.c, type);
        break;
    case OP_store:
    case OP_store_result: line(self, "store%s(v%d, %s);", self->moves, current.a, access); break;
    case OP_scatter:
    case OP_scatter_add:
        line(self, "%s(v%d, v%d, %s);", ops[current.op].name, current.a, current.b, access);
        break;
    default:
        line(self, "accumulate(v%d, v%d, at, %s_%s);", v, current.a, combiner_of(current), type);
    }
}

static bool calls_library(const emitter *self, instruction current)
{
    return !self->for_gpu && ops[current.op].cost >= COST_COMMON;
}

static bool is_between_floats_and_long_integers(instruction cast)
{
    if (cast.op == OP_to_f32 || cast.op == OP_to_f64)
        return cast.type == TYPE_i64 || cast.type == TYPE_u64;
    return (cast.op == OP_to_i64 || cast.op == OP_to_u64) &&
           (cast.type == TYPE_f32 || cast.type == TYPE_f64);
}

/* A CPU may have no vector instruction for such an op, and would then run all its loop on scalars.
 */
static void part_from_neighbours(emitter *self, instruction current)
{
    if (!self->for_gpu &&
        (ops[current.op].cost == COST_COSTLY || is_between_floats_and_long_integers(current)))
        set_lane_loop(self, false);
}

static void emit_instruction(emitter *self, int v)
{
    instruction current = self->source->code[v];
    if (self->defined[v])
        return;
    self->defined[v] = true;
    part_from_neighbours(self, current);
    set_lane_loop(self, is_elementwise(current.op) && !calls_library(self, current) &&
                            !packs_in_pairs(self, current));
    if (self->sweeping && self->shelves[v] == FULL_SHELF) {
        line(self, "copy_lanes(v%d, trip_in(shelf%d, at));", v, v);
        return;
    }
    (is_elementwise(current.op) ? emit_elementwise : emit_structural)(self, v, current);
    part_from_neighbours(self, current);
    if (self->sweeping && self->shelves[v] == EMPTY_SHELF) {
        line(self, "copy_lanes(trip_in(shelf%d, at), v%d);", v, v);
        self->shelves[v] = FULL_SHELF;
    }
}

/* Loads go first, so that all of them are in flight at once, and stores last, except in a loop.
 * What every row reads alike is cached, and not worth the registers. Nor are a stencil's taps. */
static int phase_of(const emitter *self, const section *part, instruction current)
{
    bool is_shared = self->source->form.skeleton == SKELETON_ALONG && self->source->form.one_trip &&
                     row_digits(current.layout) == 0;

    bool is_cached = is_shared || self->has_two_bodies;
    return current.op == OP_load && !is_cached ? 0 : is_sink(current.op) && !part->loops ? 2 : 1;
}

static void emit_members(emitter *self, const section *part)
{
    for (int phase = 0; phase < 3; phase++)
        for (int i = 0; i < part->length; i++) {
            if (phase == 1 && part->loops && i == part->loop_start) {
                set_lane_loop(self, false);
                line(self, "do {");
            }
            if (phase_of(self, part, self->source->code[part->members[i]]) == phase)
                emit_instruction(self, part->members[i]);
        }
    set_lane_loop(self, false);
}

/* A CPU spends longer on finding a pack's live lanes than on a cheap fold of them. */
static bool repays_a_second_loop(const emitter *self, const section *part)
{
    const int longest = 16;
    bool folds = false, calls = false;
    for (int i = 0; i < part->length; i++) {
        folds |= is_fold(self->source->code[part->members[i]].op);
        calls |= calls_library(self, self->source->code[part->members[i]]);
    }
    kernel_form form = self->source->form;
    bool is_short = form.skeleton == SKELETON_ALONG && form.group <= 8;
    return !self->for_gpu && part->sweeps && folds && !calls && !is_short &&
           part->length <= longest;
}

/* A GPU's lanes may be spread if a row is ragged. */
static bool streams_in_whole_trips(const emitter *self, const section *part)
{
    const program *source = self->source;
    bool streams = (self->for_gpu && is_streaming(source->form)) ||
                   has_op(source->code, source->length, OP_known);
    return streams && part->sweeps && !(self->for_gpu && source->form.ragged);
}

static void emit_loop(emitter *self, const section *part, const char *advance)
{
    memset(self->defined, 0, sizeof self->defined);
    line(self, "while (%s(at)) {", advance);
    emit_members(self, part);
    line(self, "}");
}

static void emit_visit(emitter *self, const section *part)
{
    bool loops = part->sweeps && !self->one_trip;
    self->sweeping = part->sweeps;
    if (!self->one_trip)
        memset(self->defined, 0, sizeof self->defined);
    if (is_bundle(self->source->code))
        line(self, "begin_part(at, word, word[%d]);", self->source->code[part->part].word);
    if (!part->sweeps)
        line(self, "move_to_results(at);");
    self->in_whole_trip = loops && streams_in_whole_trips(self, part);
    if (self->in_whole_trip || repays_a_second_loop(self, part))
        emit_loop(self, part, "advance_whole");
    self->in_whole_trip = false;
    if (loops)
        emit_loop(self, part, "advance");
    else
        emit_members(self, part);
}

static void emit_finish(emitter *self, const section *part)
{
    for (int i = 0; i < part->length; i++) {
        instruction current = self->source->code[part->members[i]];
        if (is_fold(current.op))
            line(self, "finish_fold(v%d, at, %s_%s);", part->members[i], combiner_of(current),
                 type_names[current.type]);
    }
}

static void emit_sections(emitter *self, const schedule *order, int first)
{
    for (int i = first; i < order->count; i++) {
        emit_visit(self, &order->sections[i]);
        emit_finish(self, &order->sections[i]);
    }
}

static void emit_declarations(emitter *self)
{
    for (int v = 0; v < (int)self->source->length; v++) {
        instruction current = self->source->code[v];
        if (current.op == OP_argument || is_fold(current.op))
            line(self, "cell v%d[LANES]; splat(v%d, at, word[%d]);", v, v,
                 is_fold(current.op) ? self->source->code[current.b].word : current.word);
        else if (has_value(current.op))
            line(self, "cell v%d[LANES];", v);
    }
}

/* Where a GPU keeps a row in registers between sweeps, a CPU keeps what the math library gave for
 * it on a shelf, as far as its stack can spare the room. */
static void emit_shelves(emitter *self, const schedule *order)
{
    kernel_form form = self->source->form;
    if (form.skeleton != SKELETON_ALONG || !form.one_trip)
        return;
    int length = form.group * form.packs * GPU_WIDTH, room = SHELF_CELLS;
    u8 sweeps[MAX_INSTRUCTIONS] = {0};
    for (const section *part = order->sections; part < order->sections + order->count; part++)
        for (int i = 0; part->sweeps && i < part->length; i++) {
            int v = part->members[i];
            if (++sweeps[v] != 2 || !calls_library(self, self->source->code[v]) || room < length)
                continue;
            line(self, "cell shelf%d[%d + LANES];", v, length);
            self->shelves[v] = EMPTY_SHELF;
            room -= length;
        }
}

/* A GPU's kernel may touch no memory before this. */
static void emit_wait(emitter *self)
{
    const program *source = self->source;
    for (const instruction *each = source->code; each < source->code + source->length; each++)
        if (is_streaming(source->form) && each->op == OP_load && is_matrix(each->layout))
            line(self, "prefetch_strip(at, word + %d, 0x%04x);", each->word, each->layout);
    line(self, "await_turn();");
}

/* Applying a border to each lane of each tap costs a GPU more than a stencil's arithmetic does.
 * Most blocks meet no border, so they get a body of their own. */
static void emit_body_inside_borders(emitter *self, const schedule *order)
{
    const program *source = self->source;
    line(self, "bool is_inside = true;");
    for (const instruction *each = source->code; each < source->code + source->length; each++)
        if (is_bordered_tap(*each))
            line(self, "is_inside &= clears_border(at, word + %d);", each->word);
    emitter inside = *self;
    inside.is_inside_borders = true;
    line(&inside, "if (is_inside) {");
    emit_sections(&inside, order, 0);
    line(&inside, "return;");
    line(&inside, "}");
}

static void emit_for_block(emitter *self, const schedule *order)
{
    emit_declarations(self);
    emit_shelves(self, order);
    if (self->one_trip)
        line(self, "advance(at);");
    if (self->for_gpu)
        emit_wait(self);
    if (self->has_two_bodies)
        emit_body_inside_borders(self, order);
    emit_sections(self, order, 0);
}

static void emit_shelving(emitter *self, const section *part, const char *move)
{
    for (const u8 *v = part->members; v < part->members + part->length; v++)
        if (is_fold(self->source->code[*v].op))
            line(self, "%s(v%d, shelf%d, at, &whole);", move, *v, *v);
}

/* The first sweep goes by tiles, and all the rest strip by strip; see kernels/band.h. */
static void emit_for_band(emitter *self, const schedule *order)
{
    const section *first = order->sections;
    line(self, "band whole = band_of(at, word);");
    for (const u8 *v = first->members; v < first->members + first->length; v++)
        if (is_fold(self->source->code[*v].op))
            line(self, "cell shelf%d[CPU_BAND_COLUMNS];", *v);
    line(self, "while (next_tile(at, &whole, BAND_TILE_ROWS)) {");
    emit_declarations(self);
    emit_shelving(self, first, "unshelve_unless_first");
    emit_visit(self, first);
    emit_shelving(self, first, "shelve");
    line(self, "}");
    line(self, "while (next_strip(at, &whole)) {");
    emit_declarations(self);
    emit_shelving(self, first, "unshelve");
    emit_finish(self, first);
    emit_sections(self, order, 1);
    line(self, "}");
}

/* The words of an access, with those that are known as constants. */
static void emit_known_words(emitter *self, int v)
{
    const program *source = self->source;
    line(self, "const u64 words%d[] = {", v);
    for (int place = 0; place < words_of(source->code[v]); place++) {
        const instruction *known = source->code, *end = source->code + source->length;
        while (known < end &&
               (known->op != OP_known || known->a != v || known_word(*known) != place))
            known++;
        if (known < end)
            line(self, "%#lx,", known_value(*known));
        else
            line(self, "word[%d],", source->code[v].word + place);
    }
    line(self, "};");
}

static void emit_knowledge(emitter *self)
{
    const program *source = self->source;
    for (const instruction *each = source->code; each < source->code + source->length; each++)
        if (each->op == OP_known && !self->is_known[each->a]) {
            self->is_known[each->a] = true;
            emit_known_words(self, each->a);
        }
}

static void emit_body(emitter *self)
{
    const program *source = self->source;
    kernel_form form = source->form;
    schedule order;
    schedule_program(source, &order);
    line(self, "const kernel_form form = {%d, %d, %d, %d, %d, %d, %d, %d};", form.skeleton,
         form.group, form.packs, form.one_trip, form.ragged, form.spread, form.wide, form.huge);
    emit_knowledge(self);
    line(self, "cursor place, *at = &place;");
    line(self, "start(at, form, word, THIS_BLOCK, THIS_THREAD);");
    (!self->for_gpu && is_streaming(form) ? emit_for_band : emit_for_block)(self, &order);
}

static int types_used(const program *source)
{
    int used = 0;
    for (size_t i = 0; i < source->length; i++)
        used |= 1 << source->code[i].type;
    return used;
}

/* On the CPU several packs a trip pay for the call to a math routine, unless rows are short. They
 * also pay for a scan's jump to its next slice. */
static int cpu_packs(const program *source)
{
    bool calls = false;
    if (has_op(source->code, source->length, OP_repeat) &&
        has_op(source->code, source->length, OP_gather))
        return 16;
    for (size_t i = 0; i < source->length; i++)
        calls |= ops[source->code[i].op].cost >= COST_COMMON;
    return calls && (source->form.skeleton != SKELETON_ALONG || source->form.group > 8) ? 4 : 1;
}

/* A C compiler's time grows with the square of the moves that it inlines, and by then their values
 * no longer fit in registers. */
static bool moves_by_call(const program *source)
{
    int moves = 0;
    for (size_t i = 0; i < source->length; i++)
        moves += source->code[i].op == OP_load || is_sink(source->code[i].op);
    return moves * cpu_packs(source) > MOST_INLINED_MOVES;
}

/* Unless it is told, NVRTC saves registers by making a trip's loads wait for each other. */
static const char *resident_blocks(const program *source)
{
    int folds = 0;
    for (size_t i = 0; i < source->length; i++)
        folds += is_fold(source->code[i].op);
    if (has_op(source->code, source->length, OP_known))
        return folds == 1 ? ", 8" : ", 4";
    return is_streaming(source->form) ? ", 4" : "";
}

void emit_kernel(FILE *out, const program *source, bool for_gpu, bool with_prelude)
{
    kernel_form form = source->form;
    emitter self = {out,
                    source,
                    for_gpu,
                    .one_trip = for_gpu && form.one_trip,
                    .has_two_bodies =
                        for_gpu && is_bordered_stencil(form, source->code, source->length),
                    .moves = !for_gpu && moves_by_call(source) ? "_by_call" : ""};
    line(&self, "#define CELL_BITS %d", form.wide ? 64 : 32);
    line(&self, "#define POSITION_BITS %d", form.huge ? 64 : 32);
    line(&self, "#define PACKS %d", for_gpu ? form.packs : cpu_packs(source));
    line(&self, "#define TYPES_USED %d", types_used(source));
    if (!for_gpu && cpu_width(form) < CPU_WIDTH)
        line(&self, "#define NARROW_WIDTH %d", cpu_width(form));
    if (has_op(source->code, source->length, OP_unpack_bf16))
        line(&self, "#define WIDENS_BF16");
    byte_view prelude = embedded_file("prelude.h");
    if (with_prelude)
        (void)fwrite(prelude.data, 1, prelude.size, out);
    else
        line(&self, "#include \"kernels/prelude.h\"");
    line(&self, "\nKERNEL(%s, %u, %d%s)\n{", source->name, source->word_count,
         form.skeleton == SKELETON_PRODUCT ? GPU_PRODUCT_THREADS : GPU_THREADS,
         resident_blocks(source));
    emit_body(&self);
    line(&self, "}");
}
