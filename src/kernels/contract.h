/* What the host and a kernel agree on: instructions, argument words and the shape of a launch.
 *
 * A kernel covers a domain of rows by columns. Each block takes a rectangle of it, and each thread
 * of a block takes packs: a few neighbouring columns of one row, one to a lane. */
#pragma once

#include "kernels/op_table.h"
#include "kernels/portable.h"

typedef enum {
    SKELETON_MAP,     /* one long row */
    SKELETON_ALONG,   /* threads walk along rows, and folds give one result a row */
    SKELETON_DOWN,    /* threads walk down columns, and folds give one result a column */
    SKELETON_PRODUCT, /* a block multiplies one tile, then walks down it */
    SKELETON_GRID,    /* a map in rows, so that no access has to divide its column */
    SKELETON_COUNT
} skeleton;

/* All that a program is specialised on besides its instructions. Each is a small finite class. */
typedef struct {
    u8 skeleton;
    u8 group;    /* GPU threads side by side across the columns: a power of two */
    u8 packs;    /* how many a thread of compiled GPU code takes in one trip */
    u8 one_trip; /* one trip covers a block, so values stay in registers between sweeps */
    u8 ragged;   /* a row may end inside a pack */
    u8 spread;   /* a GPU thread's lanes lie `group` columns apart, which coalesces odd rows */
    u8 wide;     /* some value has 64 bits */
    u8 huge;     /* some position or offset needs more than 31 bits */
} kernel_form;

/* In a program, operands number earlier instructions. On a tape, they are places. */
typedef struct __attribute__((aligned(8))) {
    u8 op, type;
    u8 a, b;
    union {
        u8 c;
        u8 word; /* the first of its argument words */
    };
    u8 keep; /* on a tape: the slot that also gets the result */
    u16 layout;
} instruction;

INLINE bool widens(int op) { return op >= OP_to_i64 && op <= OP_ranked; }

/* Places. Slots count down from LAST_SLOT, and a place below a tape's slots is that argument word.
 */
enum { MAX_WORDS = 240, LAST_SLOT = 253, ACCUMULATOR = 254, NOWHERE = 255 };

/* Shared memory has room for so many slots. A block of a map that needs more is interpreted in
 * quarters, each of which has the room to itself. */
enum { ROOMY_SLOTS = 14, QUARTERS = 4, MAX_SLOTS = QUARTERS * ROOMY_SLOTS };

/* On a tape, the layout of an instruction whose `c` is an operand and not a word. */
enum { THIRD_OPERAND = 0xffff };

/* An access finds an element by splitting the row and the column into mixed-radix digits. Its
 * words are an origin, the column's digits, then the row's, least significant first:
 *
 *     stride; turn and jump, if ROLLED; shift and length, if it has a border;
 *     extent and its inverse, unless the digit is the last
 *
 * A digit d adds d * stride, and jump too if d >= turn. With a border, d is first shifted, and then
 * brought back within the length. An access's layout is the sum of: */
enum {
    LAYOUT_COLUMN_DIGIT = 1,   /* times their number */
    LAYOUT_ROW_DIGIT = 1 << 4, /* times their number */
    LAYOUT_SIZE = 1 << 8,      /* times log2 of an element's bytes */
    LAYOUT_ROLLED = 1 << 10,
    LAYOUT_DENSE = 1 << 11,   /* the first column digit has stride 1 */
    LAYOUT_UNIFORM = 1 << 12, /* it has stride 0, or there is none */
    LAYOUT_ALIGNED = 1 << 13, /* every GPU pack is one element, or one aligned vector */
    LAYOUT_BORDER = 1 << 14,  /* times its border_rule; never with ROLLED */
    LAYOUT_BENT = LAYOUT_ROLLED | 3 * LAYOUT_BORDER
};

/* What stands beyond the ends of an axis. All but the first reach less than a length beyond it.
 *
 * A symmetric border is a reflection that repeats the ends. It has a reflection's layout, and
 * REPEATS_ITS_ENDS in the word of its length. */
typedef enum { NO_BORDER, BORDER_EDGE, BORDER_REFLECT, BORDER_WRAP, BORDER_SYMMETRIC } border_rule;
#define REPEATS_ITS_ENDS ((u64)1 << 63)

INLINE int border_of(int layout) { return layout / LAYOUT_BORDER & 3; }
INLINE int column_digits(int layout) { return layout & 15; }
INLINE int row_digits(int layout) { return layout / LAYOUT_ROW_DIGIT & 15; }
INLINE int element_size(int layout) { return 1 << (layout / LAYOUT_SIZE & 3); }

/* Whether it reads dense rows that are one stride apart. */
INLINE bool is_matrix(int layout)
{
    return column_digits(layout) == 1 && row_digits(layout) == 1 &&
           (layout & (LAYOUT_DENSE | LAYOUT_BENT)) == LAYOUT_DENSE;
}

INLINE int digit_words(int layout, int digits)
{
    return digits ? digits * (layout & LAYOUT_BENT ? 5 : 3) - 2 : 0;
}

/* Packed weights share bytes and scales among neighbours, so finding one costs more than unpacking
 * it, unless the compiler knows the extents. OP_known gives it a word that is 0 or a power of two.
 * Its layout is the sum of: */
enum {
    KNOWN_WORD = 1,     /* times the word's place in the access */
    KNOWN_BITS = 1 << 8 /* times the number of binary digits in its value */
};

/* Every kernel's first words. */
enum {
    WORD_ROWS,
    WORD_COLUMNS,
    WORD_SPAN,   /* the most that one block walks along or down; of a product, a matrix's rows */
    WORD_ACROSS, /* blocks side by side */
    WORD_FAULT,  /* the stream's index_fault */
    HEADER_WORDS
};

/* A map or grid has no span. If this is not 0, it is the last block's number, and the blocks take
 * the domain from its end. */
enum { WORD_BACKWARDS = WORD_SPAN };
INLINE bool can_go_backwards(int kind) { return kind == SKELETON_MAP || kind == SKELETON_GRID; }

typedef struct {
    i64 length; /* 0 until an index is out of range */
    i64 index;
    u32 culprit;
} index_fault;

/* OP_bound's second operand is the sum of these, the last times the number of the public function
 * to blame. */
enum { BOUND_FROM_END = 1, BOUND_CULPRIT = 2 };

/* A product's words follow the header. Strides count elements. */
typedef struct {
    u64 origin, stride, depth_stride; /* stride: between rows of the left, columns of the right */
} factor;

typedef struct {
    u64 depth, batch_digits;
    factor factors[2];
    struct {
        u64 extent, stride[2];
    } batch[6]; /* least significant first; only `batch_digits` of them are present */
} product_words;

typedef enum { FACTOR_AS_TYPED, FACTOR_OF_F16, FACTOR_OF_BF16 } factor_format;

/* The direction in which a factor is made of aligned GPU packs, with none left over. */
typedef enum { NO_VECTORS, VECTORS_ALONG_DEPTH, VECTORS_ACROSS_LINES } factor_vectors;

/* Only a product of f32 has a layout. It is the sum of these, where a field for the right factor
 * lies FACTOR_BITS above that for the left: */
enum {
    FACTOR_BITS = 2,
    PRODUCT_FORMAT = 1,       /* times a factor_format */
    PRODUCT_VECTORS = 1 << 4, /* times a factor_vectors; only in TF32 */
    PRODUCT_IN_TF32 = 1 << 8  /* a GPU may round the factors so, and use its tensor cores */
};

INLINE int format_of_factor(int layout, int side) { return layout >> FACTOR_BITS * side & 3; }
INLINE int vectors_of_factor(int layout, int side)
{
    return layout / PRODUCT_VECTORS >> FACTOR_BITS * side & 3;
}

/* A GPU has fewer than 2^32 blocks, and takes far longer to compile and run a wider division. */
#if ON_GPU
typedef u32 batch_number;
#else
typedef u64 batch_number;
#endif

/* Where a factor's matrix starts, in elements from its origin. */
INLINE i64 batch_offset(const product_words *product, int side, batch_number batch)
{
    u64 offset = 0;
    NO_UNROLL
    for (u32 d = 0; d < (u32)product->batch_digits; d++) {
        batch_number extent = (batch_number)product->batch[d].extent;
        offset += batch % extent * product->batch[d].stride[side];
        batch /= extent;
    }
    return (i64)offset;
}

/* With the words, a tape fits the 4,096 bytes that a GPU kernel's arguments may take. */
enum { MAX_TAPE = 256 };
typedef struct {
    kernel_form form;
    u16 length, slots;
    u32 plain_map; /* it needs no more than the GPU's interpreter for maps has */
    instruction code[MAX_TAPE];
} tape;

enum {
    GPU_WIDTH = 4, /* lanes a pack */
    GPU_THREADS = 128,
    GPU_SLOT_BYTES = 32, /* what a thread of the interpreter holds of one value */
    GPU_MAP_SLOT_BYTES = 64,
    SMALL_TILE = 16, /* the edge of a product's tile on a GPU */
    LARGE_TILE = 32, /* for f32 alone */
    GPU_PRODUCT_THREADS = SMALL_TILE * SMALL_TILE,
    SLICE_PADDING = 16,        /* elements between a tile's partial products */
    GPU_PRODUCT_BYTES = 20480, /* of shared memory; twice that for 64 bits or a large tile */
    CPU_WIDTH = 16,
    CPU_MAP_SPAN = 16384,
    CPU_TILE_ROWS = 128,
    CPU_TILE_COLUMNS = 128,
    STREAMING_PACKS = 16,
    CPU_BAND_COLUMNS = 1024 /* the most */
};

/* A fold down a matrix that is read just once, as a layer's weights are under one row of inputs. A
 * GPU keeps many loads in flight for it. A CPU takes it in bands (band.h). */
INLINE bool is_streaming(kernel_form form)
{
    return form.skeleton == SKELETON_DOWN && form.packs == STREAMING_PACKS;
}

/* The lanes of a pack in a CPU's compiled code. Rows of a few columns, such as points in space, get
 * narrow packs. The lanes that this drops would all be dead, so no fold changes its order. */
INLINE int cpu_width(kernel_form form)
{
    int columns = CPU_WIDTH;
    if (form.skeleton == SKELETON_ALONG && form.one_trip)
        columns = form.group * form.packs * GPU_WIDTH;
    if (form.skeleton == SKELETON_DOWN && !is_streaming(form))
        columns = form.group * GPU_WIDTH;
    return columns < CPU_WIDTH ? columns : CPU_WIDTH;
}

/* The math library on the CPU: x[i] = f(x[i], y[i]) for i below n. It works in whole vectors, so
 * the arrays must go on to a multiple of CPU_WIDTH. */
typedef void math_routine(void *x, const void *y, int n);

/* What a CPU kernel is told besides its words. It does the work of one thread of one block. */
typedef struct {
    u64 block;
    u32 thread;
    const void *tile;               /* the block's product */
    math_routine *const (*math)[2]; /* by opcode, then f32 or f64 */
    const tape *script;
} cpu_context;

typedef void cpu_kernel(const u64 *word, const cpu_context *context);
