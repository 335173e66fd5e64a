#include "jit/codegen/notation.h"

#include <stddef.h>

#include "base/error.h"
#include "base/vector.h"

#define VERSION "jw1"

const char *const skeleton_names[SKELETON_COUNT] = {"map", "along", "down", "product", "grid"};

/* A field of a form or a layout. A flag is written by its name alone, a number as name=N. */
typedef struct {
    const char *name;
    unsigned shift;
    u64 most;
} field;

#define FORM_FIELD(name, most)                       \
    {                                                \
#name, 8 * offsetof(kernel_form, name), most \
    }
static const field form_fields[] = {
    FORM_FIELD(group, 255), FORM_FIELD(packs, 255), FORM_FIELD(one_trip, 1), FORM_FIELD(ragged, 1),
    FORM_FIELD(spread, 1),  FORM_FIELD(wide, 1),    FORM_FIELD(huge, 1),     {0}};

#define LAYOUT_FIELD(name, unit, most)  \
    {                                   \
        name, __builtin_ctz(unit), most \
    }
static const field layout_fields[] = {LAYOUT_FIELD("log_size", LAYOUT_SIZE, 3),
                                      LAYOUT_FIELD("columns", LAYOUT_COLUMN_DIGIT, 15),
                                      LAYOUT_FIELD("rows", LAYOUT_ROW_DIGIT, 15),
                                      LAYOUT_FIELD("rolled", LAYOUT_ROLLED, 1),
                                      LAYOUT_FIELD("dense", LAYOUT_DENSE, 1),
                                      LAYOUT_FIELD("uniform", LAYOUT_UNIFORM, 1),
                                      LAYOUT_FIELD("aligned", LAYOUT_ALIGNED, 1),
                                      LAYOUT_FIELD("border", LAYOUT_BORDER, 3),
                                      {0}};

static const field product_fields[] = {
    LAYOUT_FIELD("left", PRODUCT_FORMAT, 3),
    LAYOUT_FIELD("right", PRODUCT_FORMAT << FACTOR_BITS, 3),
    LAYOUT_FIELD("left_vectors", PRODUCT_VECTORS, 3),
    LAYOUT_FIELD("right_vectors", PRODUCT_VECTORS << FACTOR_BITS, 3),
    LAYOUT_FIELD("tf32", PRODUCT_IN_TF32, 1),
    {0}};

static const field known_fields[] = {
    LAYOUT_FIELD("word", KNOWN_WORD, 255), LAYOUT_FIELD("bits", KNOWN_BITS, 127), {0}};

static const field *fields_of(int op)
{
    return op == OP_product ? product_fields : op == OP_known ? known_fields : layout_fields;
}

/* ---- Writing ---- */

static void write_fields(FILE *out, const field *fields, u64 bits)
{
    for (; fields->name; fields++) {
        u64 number = bits >> fields->shift & fields->most;
        if (number)
            fprintf(out, fields->most > 1 ? " %s=%lu" : " %s", fields->name, number);
    }
}

void write_notation(FILE *out, const program *source)
{
    u64 form;
    memcpy(&form, &source->form, sizeof form);
    fprintf(out, VERSION " %s", skeleton_names[source->form.skeleton]);
    write_fields(out, form_fields, form);
    for (size_t i = 0; i < source->length; i++) {
        instruction current = source->code[i];
        fprintf(out, "; %s %s", ops[current.op].name, type_names[current.type]);
        for (int k = 0; k < ops[current.op].arity; k++)
            fprintf(out, " %d", operand_of(current, k));
        write_fields(out, fields_of(current.op), current.layout);
    }
    fputs("; end", out);
}

/* ---- Checking ---- */

static bool is_defined_on(instruction current)
{
    if (current.op == OP_bound)
        return current.type == TYPE_i32 || current.type == TYPE_i64;
    if (current.op == OP_scatter_add)
        return current.type != TYPE_f32 && current.type != TYPE_f64;
    return !is_elementwise(current.op) || host_op(current.op, current.type);
}

static bool fits_a_bundle(kernel_form form, instruction current)
{
    return form.skeleton == SKELETON_ALONG && !form.one_trip && !is_fold(current.op) &&
           current.op != OP_store_result;
}

static bool is_sound_product(kernel_form form, instruction product)
{
    int edge = form.group * GPU_WIDTH;
    bool is_sound = form.skeleton == SKELETON_PRODUCT;
    if (product.type != TYPE_f32)
        return is_sound && edge == SMALL_TILE && product.layout == 0;
    for (int side = 0; side < 2; side++)
        is_sound &= format_of_factor(product.layout, side) <= FACTOR_OF_BF16 &&
                    vectors_of_factor(product.layout, side) <= VECTORS_ACROSS_LINES;
    return is_sound && (edge == SMALL_TILE || edge == LARGE_TILE) &&
           product.layout < 2 * PRODUCT_IN_TF32;
}

static bool is_sound_knowledge(const listing *text, instruction known)
{
    instruction access = text->code[known.a];
    return (access.op == OP_load || access.op == OP_index) &&
           known_word(known) < words_of(access) && known.layout / KNOWN_BITS <= 64;
}

static bool is_sound(const listing *text, size_t position)
{
    instruction current = text->code[position];
    if (current.op >= OP_COUNT || !ops[current.op].name || current.type >= TYPE_COUNT ||
        !is_defined_on(current))
        return false;
    for (int k = 0; k < ops[current.op].arity; k++)
        if ((size_t)operand_of(current, k) >= position ||
            !has_value(text->code[operand_of(current, k)].op))
            return false;
    bool folds = text->form.skeleton == SKELETON_ALONG || text->form.skeleton == SKELETON_DOWN;
    return (text->form.wide || !is_wide(current.type)) &&
           (current.op != OP_product || is_sound_product(text->form, current)) &&
           (current.op != OP_known || is_sound_knowledge(text, current)) &&
           (current.op != OP_part || is_bundle(text->code)) &&
           (!is_bundle(text->code) || fits_a_bundle(text->form, current)) &&
           (!is_fold(current.op) || (folds && text->code[current.b].op == OP_argument));
}

/* Values are carried from before the one `repeat`, and are changed only between the two. */
static bool has_sound_loop(const listing *text)
{
    int carries = 0, nexts = 0, repeats = 0, results = 0;
    bool is_in_order = true;
    for (const instruction *each = text->code; each < text->code + text->length; each++) {
        is_in_order &= each->op != OP_carry || nexts + repeats == 0;
        is_in_order &= each->op != OP_next || (repeats == 0 && text->code[each->a].op == OP_carry);
        carries += each->op == OP_carry;
        nexts += each->op == OP_next;
        repeats += each->op == OP_repeat;
        results += each->op == OP_store_result;
    }
    bool is_map = text->form.skeleton == SKELETON_MAP || text->form.skeleton == SKELETON_GRID;
    return carries + nexts + repeats == 0 ||
           (is_in_order && is_map && repeats == 1 && results == 0);
}

/* Words are given out in the order of the instructions, so the text need not name them. */
static jw_status check_and_intern(listing *text, program **found)
{
    kernel_form form = text->form;
    u32 words = first_free_word(form);
    if (form.skeleton >= SKELETON_COUNT || __builtin_popcount(form.group) != 1 || form.packs < 1 ||
        form.packs > 16)
        return fail(JW_ERR_FORMAT, "its skeleton, group or packs is out of range");
    for (size_t i = 0; i < text->length; i++) {
        if (!is_sound(text, i))
            return fail(JW_ERR_FORMAT, "instruction %zu has a wrong type or operand", i);
        if (words_of(text->code[i]))
            text->code[i].word = (u8)words;
        words += (u32)words_of(text->code[i]);
    }
    if (!has_sound_loop(text))
        return fail(JW_ERR_FORMAT, "its loop is out of order");
    if (text->length == 0 || !is_sink(text->code[text->length - 1].op))
        return fail(JW_ERR_FORMAT, "it does not end by storing something");
    jw_status status = words > MAX_WORDS ? JW_ERR_LIMIT : program_intern(text, found);
    return status == JW_ERR_LIMIT ? fail(JW_ERR_FORMAT, "it is too large for one kernel") : status;
}

jw_status program_from_bytes(byte_view bytes, program **found)
{
    listing text = {.length = bytes.size / sizeof(instruction) - 1};
    if (bytes.size % sizeof(instruction) != 0 || text.length > MAX_INSTRUCTIONS)
        return fail(JW_ERR_FORMAT, "it is not a program");
    memcpy((char *)&text + offsetof(listing, form), bytes.data, bytes.size);
    return check_and_intern(&text, found);
}

/* ---- Reading ---- */

static char *next_word(char **rest)
{
    char *word = strtok_r(*rest, " \t", rest);
    return word ? word : *rest;
}

static jw_status read_number(const char *word, u64 most, u64 *number)
{
    char *end;
    *number = strtoul(word, &end, 10);
    if (end == word || *end || *number > most)
        return fail(JW_ERR_FORMAT, "expected a number up to %lu, not \"%.40s\"", most, word);
    return JW_OK;
}

static jw_status read_fields(char *rest, const field *fields, u64 *bits)
{
    for (char *word; *(word = next_word(&rest));) {
        const char *name = strsep(&word, "=");
        const field *known = fields;
        u64 number = 1;
        while (known->name && strcmp(known->name, name) != 0)
            known++;
        if (!known->name)
            return fail(JW_ERR_FORMAT, "\"%.40s\" means nothing here", name);
        if (word || known->most > 1)
            TRY(read_number(word ? word : "", known->most, &number));
        *bits |= number << known->shift;
    }
    return JW_OK;
}

static jw_status read_name(char **rest, const char *kind, const char *const *first, size_t count,
                           size_t pitch, u8 *index)
{
    const char *word = next_word(rest);
    for (*index = 0; *index < count; ++*index) {
        const char *name = *(const char *const *)((const char *)first + *index * pitch);
        if (name && strcmp(name, word) == 0)
            return JW_OK;
    }
    return fail(JW_ERR_FORMAT, "there is no %s \"%.40s\"", kind, word);
}

static jw_status read_instruction(char *rest, instruction *current)
{
    u64 operands[3] = {0}, layout = 0;
    u8 op, type;
    TRY(read_name(&rest, "op", &ops[0].name, OP_COUNT, sizeof *ops, &op));
    TRY(read_name(&rest, "type", type_names, TYPE_COUNT, sizeof *type_names, &type));
    for (int k = 0; k < ops[op].arity; k++)
        TRY(read_number(next_word(&rest), MAX_INSTRUCTIONS, &operands[k]));
    TRY(read_fields(rest, fields_of(op), &layout));
    *current = (instruction){
        op, type, (u8)operands[0], (u8)operands[1], .c = (u8)operands[2], .layout = (u16)layout};
    return JW_OK;
}

static jw_status read_form(char *rest, kernel_form *form)
{
    const char *version = next_word(&rest);
    u64 bits = 0;
    if (strcmp(version, VERSION) != 0)
        return fail(JW_ERR_FORMAT, "it starts with \"%.40s\", and this release reads " VERSION,
                    version);
    u8 kind;
    TRY(read_name(&rest, "skeleton", skeleton_names, SKELETON_COUNT, sizeof *skeleton_names,
                  &kind));
    TRY(read_fields(rest, form_fields, &bits));
    memcpy(form, &bits, sizeof bits);
    form->skeleton = kind;
    return JW_OK;
}

jw_status read_notation(char *line, program **found)
{
    listing text = {0};
    TRY(read_form(strsep(&line, ";"), &text.form));
    while (line && strchr(line, ';')) {
        if (text.length == MAX_INSTRUCTIONS)
            return fail(JW_ERR_FORMAT, "it has more than %d instructions", MAX_INSTRUCTIONS);
        TRY(read_instruction(strsep(&line, ";"), &text.code[text.length++]));
    }
    if (!line || strcmp(next_word(&line), "end") != 0 || *next_word(&line))
        return fail(JW_ERR_FORMAT, "it does not finish with \"; end\"");
    return check_and_intern(&text, found);
}
