/* A program is one kernel's canonical bytes: its form and its instructions. They hold no address or
 * scalar, no size but those of OP_known, and nothing of the device. They are the key of both
 * caches, and all that the emitter and the interpreter's tape are made from. */
#pragma once

#include "base/bytes.h"
#include "base/table.h"
#include "device/device.h"
#include "graph/op.h"

enum { MAX_INSTRUCTIONS = 250 };

/* Each instruction's operands come before it. Unused fields are 0. */
typedef struct {
    size_t length;
    kernel_form form;
    instruction code[MAX_INSTRUCTIONS];
} listing;

typedef struct program {
    UT_hash_handle hh;
    struct program *prev, *next; /* among those that nothing holds */
    u32 holders;
    char name[24]; /* its kernel's */
    u32 word_count;
    struct kernel *_Atomic kernels; /* one for each device that has run it */
    tape script;
    size_t length;
    kernel_form form; /* the key starts here */
    instruction code[];
} program;

static inline byte_view program_bytes(const program *self)
{
    return (byte_view){&self->form, sizeof self->form + self->length * sizeof *self->code};
}

static inline int operand_of(instruction current, int which)
{
    return which == 0 ? current.a : which == 1 ? current.b : current.c;
}

/* A bundle is several maps, one after another, each of which begins with OP_part. */
static inline bool is_bundle(const instruction *code) { return code[0].op == OP_part; }

static inline bool is_bordered_tap(instruction current)
{
    return current.op == OP_load && border_of(current.layout) && column_digits(current.layout) == 1;
}

/* Whether it is a grid with several of those. */
bool is_bordered_stencil(kernel_form form, const instruction *code, size_t length);

static inline int known_word(instruction known) { return known.layout % KNOWN_BITS; }
static inline u64 known_value(instruction known)
{
    int bits = known.layout / KNOWN_BITS;
    return bits ? UINT64_C(1) << (bits - 1) : 0;
}

bool has_op(const instruction *code, size_t length, opcode op);

/* How many argument words the instruction has. */
int words_of(instruction current);

/* A program's first word that is neither the header's nor its product's. */
u32 first_free_word(kernel_form form);

/* The one program with these bytes. Unless it is held, any evaluation may drop it. JW_ERR_LIMIT,
 * with no error raised, if it is too much for the interpreter: both tiers must split a graph at the
 * same places. */
jw_status program_intern(const listing *source, program **found);

/* Whether it would be accepted, if it had this many words. */
bool program_would_fit(const listing *source, u32 word_count);

void program_hold(program *self);
void program_release(program *self);

/* Takes out of the table the program that has gone longest without a holder, for the caller to
 * free. NULL if all are held. */
program *take_unheld_program(void);

size_t program_count(void);

/* Every program in the table, oldest first; `hh.next` leads on. */
const program *first_program(void);
