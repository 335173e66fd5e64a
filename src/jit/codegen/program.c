#include "jit/codegen/program.h"

#include <stddef.h>
#include <stdio.h>
#include <utlist.h>

#include "base/error.h"
#include "jit/codegen/tape.h"

_Static_assert(offsetof(program, code) == offsetof(program, form) + sizeof(kernel_form) &&
                   offsetof(listing, code) == offsetof(listing, form) + sizeof(kernel_form),
               "a key has no padding");

static program *programs;
static program *unheld; /* in the order in which they became so */

const program *first_program(void) { return programs; }
size_t program_count(void) { return HASH_COUNT(programs); }

bool is_bordered_stencil(kernel_form form, const instruction *code, size_t length)
{
    int taps = 0;
    for (size_t i = 0; i < length; i++)
        taps += is_bordered_tap(code[i]);
    return form.skeleton == SKELETON_GRID && taps >= 4;
}

bool has_op(const instruction *code, size_t length, opcode op)
{
    for (size_t i = 0; i < length; i++)
        if (code[i].op == op)
            return true;
    return false;
}

int words_of(instruction current)
{
    switch (current.op) {
    case OP_load:
    case OP_index:
    case OP_unravel:
    case OP_store:
    case OP_store_result:
        return 1 + digit_words(current.layout, column_digits(current.layout)) +
               digit_words(current.layout, row_digits(current.layout));
    case OP_argument:
    case OP_part:
    case OP_gather:
    case OP_scatter:
    case OP_scatter_add: return 1;
    default: return 0;
    }
}

u32 first_free_word(kernel_form form)
{
    return HEADER_WORDS +
           (form.skeleton == SKELETON_PRODUCT ? sizeof(product_words) / sizeof(u64) : 0);
}

static program *program_new(const listing *source)
{
    program *self = calloc(1, sizeof *self + source->length * sizeof(instruction));
    if (!self)
        return NULL;
    self->length = source->length;
    self->form = source->form;
    memcpy(self->code, source->code, source->length * sizeof(instruction));
    self->word_count = first_free_word(self->form);
    for (size_t i = 0; i < self->length; i++)
        self->word_count += (u32)words_of(self->code[i]);
    return self;
}

bool program_would_fit(const listing *source, u32 word_count)
{
    program *trial = program_new(source);
    if (trial)
        trial->word_count = word_count;
    bool fits = trial && assemble_tape(trial, &trial->script);
    free(trial);
    return fits;
}

static jw_status complete(program *self)
{
    byte_view key = program_bytes(self);
    if (!assemble_tape(self, &self->script))
        return JW_ERR_LIMIT;
    (void)snprintf(self->name, sizeof self->name, "jw_%016lx", XXH3_64bits(key.data, key.size));
    HASH_ADD_KEYPTR(hh, programs, key.data, key.size, self);
    if (!self->hh.tbl)
        return fail_no_memory();
    DL_APPEND(unheld, self);
    return JW_OK;
}

jw_status program_intern(const listing *source, program **found)
{
    size_t code_bytes = source->length * sizeof(instruction);
    HASH_FIND(hh, programs, &source->form, sizeof source->form + code_bytes, *found);
    if (*found)
        return JW_OK;
    program *self = program_new(source);
    if (!self)
        return fail_no_memory();
    jw_status status = complete(self);
    if (status == JW_OK)
        *found = self;
    else
        free(self);
    return status;
}

void program_hold(program *self)
{
    if (self->holders++ == 0)
        DL_DELETE(unheld, self);
}

void program_release(program *self)
{
    if (--self->holders == 0)
        DL_APPEND(unheld, self);
}

program *take_unheld_program(void)
{
    program *oldest = unheld;
    if (oldest) {
        DL_DELETE(unheld, oldest);
        HASH_DELETE(hh, programs, oldest);
    }
    return oldest;
}
