#include "jit/plan/draft.h"

#include <stddef.h>

#include "device/product.h"
#include "device/types.h"

void draft_begin(draft *self, const domain *over)
{
    i64 span;
    self->domain = *over;
    self->text.form = form_for(over, 1, &span);
    self->text.length = self->after_loop = 0;
    self->word_count = first_free_word(self->text.form);
    memset(self->words, 0, self->word_count * sizeof *self->words);
    self->words[WORD_ROWS] = (u64)over->rows;
    self->words[WORD_COLUMNS] = (u64)over->columns;
    self->relocation_count = 0;
    self->widest_element = 1;
    self->shortest_run = over->columns;
    self->moves_parts = self->overflowed = false;
    draft_reaches(self, domain_size(over));
}

/* Whether each pack of a trip loads elements of its own. */
static bool differs_by_pack(kernel_form form, instruction load)
{
    return column_digits(load.layout) && (!is_streaming(form) || row_digits(load.layout));
}

/* A trip's loads are all in flight at once, and need registers for that. */
static u8 packs_that_fit(const listing *text, u8 wanted)
{
    const int most_bytes_a_lane = 64;
    int bytes = 0;
    for (const instruction *each = text->code; each < text->code + text->length; each++)
        bytes += each->op == OP_load && differs_by_pack(text->form, *each)
                     ? element_size(each->layout)
                     : 0;
    while (wanted > 1 && wanted * bytes > most_bytes_a_lane)
        wanted = (u8)((wanted + 1) / 2);
    return wanted;
}

/* Only whole trips gain by what is known, so the last, broken one should be a small part of a row.
 */
static void suit_to_whole_trips(listing *text, i64 length)
{
    const int most_packs = 8;
    kernel_form *form = &text->form;
    form->one_trip = false;
    form->packs = packs_that_fit(text, most_packs);
    while (form->packs > 1 && length % ((i64)form->packs * form->group * GPU_WIDTH) > length / 8)
        form->packs /= 2;
}

/* How much a thread takes depends on the elements' size, which is known only now. A bordered
 * stencil of f32 takes two packs, as halves do, since they share each tap's address. */
void draft_end(draft *self)
{
    i64 span;
    size_t widest = self->widest_element;
    if (widest == 4 && is_bordered_stencil(self->text.form, self->text.code, self->text.length))
        widest = 2;
    kernel_form tuned = form_for(&self->domain, widest, &span);
    self->text.form.group = tuned.group;
    self->text.form.packs = tuned.one_trip ? tuned.packs : packs_that_fit(&self->text, tuned.packs);
    if (tuned.skeleton == SKELETON_ALONG && has_op(self->text.code, self->text.length, OP_known))
        suit_to_whole_trips(&self->text, span);
    self->words[WORD_SPAN] = (u64)span;
}

void draft_reaches(draft *self, i64 elements)
{
    if (elements > INT32_MAX)
        self->text.form.huge = self->text.form.wide = true;
}

static ref append(draft *self, instruction added)
{
    self->text.form.wide |= is_wide(added.type) || widens(added.op);
    self->overflowed |= self->text.length == MAX_INSTRUCTIONS;
    if (self->overflowed)
        return 0;
    self->text.code[self->text.length] = added;
    return (ref)self->text.length++;
}

static bool undoes(opcode op, opcode earlier)
{
    return (op == OP_pack_f16 && earlier == OP_unpack_f16) ||
           (op == OP_pack_bf16 && earlier == OP_unpack_bf16);
}

ref draft_op(draft *self, opcode op, compute_type type, ref a, ref b, ref c)
{
    instruction added = {(u8)op, (u8)type, a, b, .c = c};
    if (!self->overflowed && undoes(op, self->text.code[a].op))
        return self->text.code[a].a;
    for (size_t i = a > self->after_loop ? a : self->after_loop; i < self->text.length; i++)
        if (memcmp(&self->text.code[i], &added, sizeof added) == 0)
            return (ref)i;
    return append(self, added);
}

ref draft_recipe(draft *self, recipe steps, ref x)
{
    for (int i = 0; i < steps.count; i++)
        x = draft_op(self, steps.steps[i].op, steps.steps[i].type, x, 0, 0);
    return x;
}

ref draft_in_place(draft *self, opcode op, compute_type type, ref a, ref b)
{
    ref added = append(self, (instruction){(u8)op, (u8)type, a, b});
    self->after_loop = op == OP_repeat ? self->text.length : self->after_loop;
    return added;
}

/* ---- Operations on dtypes ---- */

/* In a chain of these, each unpacking cancels against the next packing. */
static ref on_packed(draft *self, opcode op, ref first, ref last)
{
    first = draft_recipe(self, packing(JW_F16), first);
    last = ops[op].arity > 1 ? draft_recipe(self, packing(JW_F16), last) : 0;
    return draft_recipe(self, unpacking(JW_F16), draft_op(self, op, TYPE_u32, first, last, 0));
}

ref draft_elementwise(draft *self, opcode op, jw_dtype takes, jw_dtype gives, const ref *operands)
{
    int arity = ops[op].arity;
    if (gives == JW_F16 && on_packed_f16(op) != op)
        return on_packed(self, on_packed_f16(op), operands[0], operands[arity > 1]);
    compute_type type = compute_type_of(takes);
    ref result = draft_op(self, op, ops[op].takes == TAKES_RAW ? raw_type(type) : type, operands[0],
                          arity > 1 ? operands[1] : 0, arity > 2 ? operands[2] : 0);
    return ops[op].gives == GIVES_SAME ? draft_recipe(self, narrowing(gives), result) : result;
}

ref draft_cast(draft *self, int how, jw_dtype from, jw_dtype to, ref x)
{
    return how == KEEP_BITS ? x : draft_recipe(self, casting(from, to), x);
}

ref draft_gather(draft *self, target table, ref position)
{
    return draft_recipe(self, unpacking(table.dtype),
                        draft_indexed(self, OP_gather, table, position, 0));
}

/* ---- Words ---- */

static u8 add_word(draft *self, i64 word)
{
    self->overflowed |= self->word_count == MAX_WORDS;
    if (self->overflowed)
        return 0;
    self->words[self->word_count] = (u64)word;
    return (u8)self->word_count++;
}

static void relocate(draft *self, u8 word, relocation_kind kind, u32 entry, i64 scale)
{
    self->overflowed |= self->relocation_count == MAX_RELOCATIONS;
    if (!self->overflowed)
        self->relocations[self->relocation_count++] = (relocation){entry, word, (u8)kind, scale};
}

ref draft_literal(draft *self, compute_type type, u64 cell)
{
    return append(self, (instruction){OP_argument, (u8)type, .word = add_word(self, (i64)cell)});
}

ref draft_constant(draft *self, const node *constant)
{
    relocate(self, (u8)self->word_count, ADD_PARAMETER, constant->entry, 1);
    return draft_literal(self, compute_type_of(constant->dtype), 0);
}

/* An origin is in bytes if it is an address. Its slices' starts are left to be added at each run.
 */
static void set_origin(draft *self, u8 word, target array, const view *seen)
{
    i64 unit = array.entry == NO_ENTRY ? 1 : (i64)dtypes[array.dtype].size, origin = seen->origin;
    if (array.entry != NO_ENTRY)
        relocate(self, word, array.kind, array.entry, 0);
    for (int i = 0; i < seen->shift_count; i++) {
        origin -= seen->shifts[i].slice->start * seen->shifts[i].stride;
        relocate(self, word, ADD_PARAMETER, seen->shifts[i].slice->entry,
                 seen->shifts[i].stride * unit);
    }
    self->words[word] = (u64)(origin * unit);
}

/* ---- Accesses ---- */

typedef struct {
    view_axis at[2 * JW_MAX_RANK]; /* the column's, then the row's */
    int columns, count;
    border_rule border;
} digits;

static bool is_aligned(const digits *all, i64 origin)
{
    const view_axis *first = &all->at[0];
    i64 multiples = first->turn | (all->columns > 1 ? first->extent : 0);
    for (int d = 0; d < all->count && first->stride == 1; d++)
        multiples |= origin | all->at[d].jump | (d > 0 ? all->at[d].stride : 0);
    return multiples % GPU_WIDTH == 0 && !first->length;
}

/* A broadcast operand, such as a bias, stays in the cache, and has no say in how much to take. */
static u16 size_class(draft *self, target array, bool is_broadcast)
{
    size_t size = array.entry == NO_ENTRY ? 1 : dtypes[array.dtype].size;
    if (!is_broadcast && size > self->widest_element)
        self->widest_element = size;
    return (u16)(LAYOUT_SIZE * __builtin_ctzl(size));
}

static bool repeats_elements(const view *seen)
{
    bool repeats = false;
    for (int i = 0; i < seen->rank; i++)
        repeats |= seen->axis[i].stride == 0 && seen->axis[i].extent > 1;
    return repeats;
}

static u16 classify(const digits *all, i64 origin, bool may_align)
{
    border_rule rule = all->border == BORDER_SYMMETRIC ? BORDER_REFLECT : all->border;
    int layout =
        all->columns * LAYOUT_COLUMN_DIGIT + (all->count - all->columns) * LAYOUT_ROW_DIGIT;
    for (int d = 0; d < all->count; d++)
        layout |= all->at[d].jump     ? LAYOUT_ROLLED
                  : all->at[d].length ? (int)rule * LAYOUT_BORDER
                                      : 0;
    if (all->columns == 0)
        return (u16)(layout | LAYOUT_UNIFORM | LAYOUT_ALIGNED);
    int spacing = all->at[0].stride == 1   ? LAYOUT_DENSE
                  : all->at[0].stride == 0 ? LAYOUT_UNIFORM
                                           : 0;
    return (u16)(layout | spacing |
                 (spacing && may_align && is_aligned(all, origin) ? LAYOUT_ALIGNED : 0));
}

static void add_digit_words(draft *self, const digits *all, int layout)
{
    for (int d = 0; d < all->count; d++) {
        view_axis digit = all->at[d];
        add_word(self, digit.stride);
        if (layout & LAYOUT_ROLLED) {
            add_word(self, digit.turn);
            add_word(self, digit.jump);
        } else if (border_of(layout)) {
            add_word(self, digit.shift);
            add_word(self, (i64)length_word(digit, all->border));
        }
        if (d + 1 != all->columns && d + 1 != all->count) {
            add_word(self, digit.extent);
            add_word(self, (i64)(UINT64_MAX / (u64)digit.extent + 1));
        }
    }
}

/* Relocations are added in the order of their words, so those of one word are together. */
static bool same_holes(const draft *self, u8 word, u32 newest)
{
    const relocation *old = self->relocations, *end = &self->relocations[self->relocation_count];
    const relocation *const first_new = &self->relocations[newest];
    while (old < first_new && old->word != word)
        old++;
    for (const relocation *fresh = first_new; fresh < end; fresh++, old++)
        if (old == first_new || old->word != word || old->entry != fresh->entry ||
            old->kind != fresh->kind || old->scale != fresh->scale)
            return false;
    return old == first_new || old->word != word;
}

/* Appends an instruction whose words and holes were just added, unless it repeats an earlier one.
 */
static ref append_unless_repeated(draft *self, instruction added, u32 newest_relocation)
{
    size_t bytes = (self->word_count - added.word) * sizeof *self->words;
    for (size_t i = 0; i < self->text.length && !self->overflowed; i++) {
        instruction old = self->text.code[i];
        if (old.op == added.op && old.type == added.type && old.layout == added.layout &&
            old.a == added.a &&
            memcmp(&self->words[old.word], &self->words[added.word], bytes) == 0 &&
            same_holes(self, old.word, newest_relocation)) {
            self->word_count = added.word;
            self->relocation_count = newest_relocation;
            return (ref)i;
        }
    }
    return append(self, added);
}

static bool is_a_bit_or_none(u64 word) { return (word & (word - 1)) == 0; }

/* Whether a row times a matrix reads it through digits that are fields of the depth's bits. */
static bool unpacks_weights(const draft *self, const digits *all, instruction access)
{
    bool is_along = self->domain.kind == DOMAIN_ROWS;
    bool holds = (access.op == OP_load || access.op == OP_index) &&
                 !(access.layout & LAYOUT_BENT) &&
                 (is_along || self->domain.kind == DOMAIN_COLUMNS) &&
                 (is_along ? all->columns : all->count - all->columns) > 1;
    for (int d = 0; holds && d + 1 < all->count; d++)
        holds = d + 1 == all->columns || is_a_bit_or_none((u64)all->at[d].extent);
    return holds && multiplies_a_matrix(&self->domain);
}

/* The origin is left out, since it may be a hole. */
static void make_known(draft *self, ref access)
{
    instruction about = self->text.code[access];
    for (int place = 1; place < words_of(about); place++) {
        u64 word = self->words[about.word + place];
        int bits = word ? __builtin_ctzl(word) + 1 : 0;
        if (is_a_bit_or_none(word))
            append(self, (instruction){OP_known, TYPE_u32, access,
                                       .layout = (u16)(place * KNOWN_WORD + bits * KNOWN_BITS)});
    }
}

/* A complex array is a real one of twice the length, in which a part is every other element. */
static ref access_part(draft *self, opcode op, target array, view seen, axis_set column_axes, ref a)
{
    view_interleave(&seen, array.part);
    array.dtype = part_dtype(array.dtype);
    self->moves_parts = true;
    return draft_access(self, op, array, &seen, column_axes, a);
}

ref draft_access(draft *self, opcode op, target array, const view *seen, axis_set column_axes,
                 ref a)
{
    if (is_complex(array.dtype))
        return access_part(self, op, array, *seen, column_axes, a);
    digits all;
    all.border = seen->border;
    all.columns = view_digits(seen, column_axes, all.at);
    all.count = all.columns + view_digits(seen, ~column_axes, all.at + all.columns);
    u32 newest_relocation = self->relocation_count;
    bool would_overrun = array.unpadded && self->text.form.ragged;
    bool may_align = !self->text.form.spread && op != OP_unravel && !would_overrun;
    instruction added = {(u8)op, (u8)compute_type_of(array.dtype), a, .word = add_word(self, 0),
                         .layout = classify(&all, seen->origin, may_align) |
                                   size_class(self, array, repeats_elements(seen))};
    set_origin(self, added.word, array, seen);
    add_digit_words(self, &all, added.layout);
    if (all.columns > 1 && op != OP_unravel && all.at[0].extent < self->shortest_run)
        self->shortest_run = all.at[0].extent;
    size_t length = self->text.length;
    ref made = append_unless_repeated(self, added, newest_relocation);
    if (self->text.length > length && unpacks_weights(self, &all, added))
        make_known(self, made);
    return made;
}

static ref position_of_part(draft *self, ref position, int part)
{
    compute_type type = self->text.form.huge ? TYPE_u64 : TYPE_u32;
    position = draft_op(self, OP_add, type, position, position, 0);
    return part ? draft_op(self, OP_add, type, position, draft_literal(self, type, 1), 0)
                : position;
}

ref draft_indexed(draft *self, opcode op, target array, ref a, ref b)
{
    ref *position = op == OP_gather ? &a : &b;
    if (is_complex(array.dtype))
        *position = position_of_part(self, *position, array.part);
    array.dtype = part_dtype(array.dtype);
    u32 newest_relocation = self->relocation_count;
    instruction added = {
        (u8)op, (u8)compute_type_of(array.dtype), a,
        b,      .word = add_word(self, 0),        .layout = size_class(self, array, false)};
    relocate(self, added.word, array.kind, array.entry, 0);
    return append_unless_repeated(self, added, newest_relocation);
}

/* ---- Products ---- */

/* `side` tells which of the last two axes has its lines. */
static factor_vectors vectors_in(const view *matrices, int side)
{
    int lines = matrices->rank - 2 + side, depth = matrices->rank - 1 - side;
    int unit = matrices->axis[depth].stride == 1 ? depth : lines;
    i64 multiples = matrices->origin | matrices->axis[unit].extent;
    for (int i = 0; i < matrices->rank; i++)
        multiples |= i != unit && matrices->axis[i].extent > 1 ? matrices->axis[i].stride : 0;
    if (multiples % GPU_WIDTH != 0)
        return NO_VECTORS;
    return unit == depth ? VECTORS_ALONG_DEPTH : VECTORS_ACROSS_LINES;
}

static u16 product_layout(const node *made, const view factors[2])
{
    bool in_tf32 = made->op == ROUNDS_TO_TF32;
    unsigned layout = in_tf32 * PRODUCT_IN_TF32;
    for (int side = 0; side < 2; side++) {
        unsigned vectors = in_tf32 ? vectors_in(&factors[side], side) : NO_VECTORS;
        layout |=
            (format_for(made->input[side]->dtype) * PRODUCT_FORMAT + vectors * PRODUCT_VECTORS)
            << FACTOR_BITS * side;
    }
    return (u16)layout;
}

ref draft_product(draft *self, const node *made, const view factors[2], const u32 entries[2])
{
    i64 strides[2][JW_MAX_RANK];
    jw_shape left = view_shape(&factors[0]);
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < left.rank; i++)
            strides[side][i] = factors[side].axis[i].stride;
    product_words product = describe_product(extents_of(&left), strides[0], strides[1]);
    memcpy(&self->words[HEADER_WORDS], &product, sizeof product);
    instruction added = {OP_product, (u8)compute_type_of(made->dtype),
                         .layout = product_layout(made, factors)};
    for (size_t side = 0; side < 2; side++) {
        jw_dtype dtype = made->input[side]->dtype;
        size_t origin = offsetof(product_words, factors) + side * sizeof(factor);
        set_origin(self, (u8)(HEADER_WORDS + origin / sizeof(u64)),
                   (target){ADD_INPUT, entries[side], dtype}, &factors[side]);
    }
    return append(self, added);
}
