/* The skeletons: which packs a thread visits, and in what order. Compiled code passes a constant
 * form, so all choices fold away; the interpreter passes its tape's.
 *
 * A thread takes PACKS packs in one trip. That only unrolls the walk: the packs and their order
 * are the same for any PACKS, and so are the bits of a fold.
 *
 * The includer sets POSITION_BITS to 32 or 64, and PACKS. On a CPU it may set NARROW_WIDTH. */
#pragma once

#include "kernels/cell.h"
#include "kernels/contract.h"

/* Offsets are summed modulo 2^POSITION_BITS, which makes negative strides work. */
typedef PASTE(u, POSITION_BITS) position;
typedef PASTE(i, POSITION_BITS) offset;

#if ON_GPU
#define WIDTH GPU_WIDTH
#define MAP_SPAN (GPU_THREADS * LANES)
#else
#ifdef NARROW_WIDTH
#define WIDTH NARROW_WIDTH
#else
#define WIDTH CPU_WIDTH
#endif
#define MAP_SPAN CPU_MAP_SPAN
#endif
#define LANES (PACKS * WIDTH)

/* The CPU's interpreter takes many packs a trip, and skips those that a short row leaves idle. */
#if defined(INTERPRETING) && !ON_GPU
#define BUSY_PACKS (at->busy_packs)
#else
#define BUSY_PACKS PACKS
#endif

#if defined(INTERPRETING) && ON_GPU
#define UNROLL_IF_COMPILED NO_UNROLL
#else
#define UNROLL_IF_COMPILED UNROLL
#endif

/* With constant indices, the cursor can stay in registers. */
#if !defined(INTERPRETING) && !LANES_ARE_SCALARS
#define UNROLL_PACKS _Pragma("GCC unroll 4")
#else
#define UNROLL_PACKS
#endif

#define UNROLLED(i, count) \
    UNROLL                 \
    for (int i = 0; i < (count); i++)
#define EACH_PACK(p) UNROLL_PACKS UNROLLED (p, BUSY_PACKS)
#define EACH_IN_PACK(l) UNROLLED (l, WIDTH)
#if LANES_ARE_SCALARS
#define EACH_LANE(l) UNROLLED (l, LANES)
#else /* an inner loop of fixed length vectorises with no remainder to handle */
#define EACH_LANE(l) \
    EACH_PACK (p_)   \
        for (int l = p_ * WIDTH, n_ = WIDTH; n_ > 0; l++, n_--)
#endif

/* Where a pack is. One with no live lane still names a valid position, so loads need no branch. */
typedef struct {
    position row, column;
    int live;
} spot;

typedef struct {
    kernel_form form;
    u32 x, y;               /* the thread's place among its block's */
    u32 across, down;       /* how many threads stand in each direction */
    u32 lane_gap;           /* columns from one lane to the next */
    position chunk;         /* which part of a split reduction the block folds */
    position top, left;     /* the block's rectangle */
    position bottom, right; /* exclusive */
    position next;          /* the number of the thread's next pack */
    u32 board;              /* the one that the last fold used; see fold.h */
    int busy_packs;
    spot spots[PACKS];
} cursor;

INLINE position lesser(position a, position b) { return a < b ? a : b; }

#if ON_GPU
INLINE int log2_of(u32 power) { return 31 - __clz(power); }
#else
INLINE int log2_of(u32 power) { return __builtin_ctz(power); }
#endif

/* Whether a thread's packs follow each other along a row, and not down a column. */
INLINE bool walks_along(const cursor *at)
{
    return at->form.skeleton != SKELETON_DOWN && at->form.skeleton != SKELETON_PRODUCT;
}

/* A product's tile is square. */
INLINE u32 tile_columns(const cursor *at) { return at->across * WIDTH; }

/* The interpreter has slots for only some of the threads that multiply a tile. */
#ifdef INTERPRETING
#define THREADS_IF_TILED(tiled) GPU_THREADS
#else
#define THREADS_IF_TILED(tiled) ((tiled) ? GPU_PRODUCT_THREADS : GPU_THREADS)
#endif

INLINE void place_thread(cursor *at, u32 thread)
{
    bool tiled = at->form.skeleton == SKELETON_PRODUCT;
    at->across = ON_GPU ? at->form.group : tiled ? CPU_TILE_COLUMNS / WIDTH : 1;
    at->down = !ON_GPU ? 1 : THREADS_IF_TILED(tiled) >> log2_of(at->across);
#if ON_GPU && !defined(INTERPRETING)
    __builtin_assume(thread < THREADS_IF_TILED(tiled));
#endif
    at->x = thread & (at->across - 1);
    at->y = thread >> log2_of(at->across);
    at->lane_gap = at->form.spread ? at->across : 1;
}

/* The host counts blocks by the same rule, in device/grid.h. */
INLINE void place_block(cursor *at, const u64 *word, position block)
{
    position rows = (position)word[WORD_ROWS], span = (position)word[WORD_SPAN];
    position height = 1, breadth = MAP_SPAN, i = 0, j = block;
    if (at->form.skeleton != SKELETON_MAP) {
        position across = (position)word[WORD_ACROSS];
        i = across > 1 ? block / across : block;
        j = block - i * across;
        height = walks_along(at) ? at->down : span;
        breadth = at->form.skeleton == SKELETON_GRID ? (u32)MAP_SPAN >> log2_of(at->down)
                  : walks_along(at)                  ? span
                                                     : at->across * WIDTH;
    }
    at->chunk = at->form.skeleton == SKELETON_ALONG ? j : i;
    at->top = i * height;
    if (at->form.skeleton == SKELETON_PRODUCT) { /* a tile stays within one matrix of the batch */
        height = tile_columns(at);
        position tiles = (span + height - 1) >> log2_of((u32)height);
        at->chunk = i / tiles;
        at->top = at->chunk * span + i % tiles * height;
        rows = (at->chunk + 1) * span;
    }
    at->bottom = at->form.skeleton == SKELETON_MAP ? 1 : lesser(at->top + height, rows);
    at->left = j * breadth;
    at->right = lesser(at->left + breadth, (position)word[WORD_COLUMNS]);
}

INLINE void start(cursor *at, kernel_form form, const u64 *word, position block, u32 thread)
{
    at->form = form;
    at->next = at->board = 0;
    at->busy_packs = PACKS;
    if (form.skeleton == SKELETON_MAP) { /* spelt out, to spare the interpreter a division */
        at->across = ON_GPU ? GPU_THREADS : 1;
        at->down = at->lane_gap = 1;
        at->x = thread;
        at->y = 0;
    } else {
        place_thread(at, thread);
    }
    bool backwards = ON_GPU && can_go_backwards(form.skeleton) && word[WORD_BACKWARDS];
    place_block(at, word, backwards ? (position)word[WORD_BACKWARDS] - block : block);
}

INLINE int live_lanes(const cursor *at, position column)
{
    if (ON_GPU && !at->form.ragged)
        return WIDTH;
    return (int)lesser(((at->right - column - 1) >> log2_of(at->lane_gap)) + 1, WIDTH);
}

/* The pack may lie outside the block. */
INLINE spot whole_spot_of(const cursor *at, position pack)
{
    position row = at->top + at->y, column = at->left + at->x * (at->lane_gap == 1 ? WIDTH : 1);
    if (walks_along(at))
        column += pack * at->across * WIDTH;
    else
        row += pack * at->down;
    spot here = {row, column, WIDTH};
    return here;
}

INLINE spot spot_of(const cursor *at, position pack)
{
    position row = whole_spot_of(at, pack).row, column = whole_spot_of(at, pack).column;
    bool inside = row < at->bottom && column < at->right;
    spot here = {row < at->bottom ? row : at->top, column < at->right ? column : at->left,
                 inside ? live_lanes(at, column) : 0};
    return here;
}

/* Moves to the thread's next trip. After the last it returns false, ready for another sweep. */
INLINE bool advance(cursor *at)
{
    at->busy_packs = PACKS;
    EACH_PACK (p) {
        at->spots[p] = spot_of(at, at->next + (u32)p);
        if (p > 0 && at->spots[p].live == 0)
            at->busy_packs = p < at->busy_packs ? p : at->busy_packs;
    }
    bool more = at->spots[0].live > 0;
    at->next = more ? at->next + PACKS : 0;
    at->busy_packs = more ? at->busy_packs : PACKS;
    return more;
}

/* Like `advance`, but it stops before the first trip that has a dead lane. A loop by this needs no
 * tests, and a loop by `advance` then takes the trips that are left. A GPU's lanes must not be
 * spread. */
INLINE bool advance_whole(cursor *at)
{
    spot last = whole_spot_of(at, at->next + PACKS - 1);
    if (last.row >= at->bottom || last.column + WIDTH > at->right)
        return false;
    EACH_PACK (p)
        at->spots[p] = whole_spot_of(at, at->next + (u32)p);
    at->next += PACKS;
    return true;
}

INLINE bool any_live(const cell *truth, const cursor *at)
{
    cell any = 0;
    EACH_LANE (l)
        any |= l % WIDTH < at->spots[l / WIDTH].live ? truth[l] : 0;
    return any != 0;
}

/* The parts of a bundle are maps of their own lengths. Each sees all that its block has written in
 * those before it. */
INLINE void begin_part(cursor *at, const u64 *word, u64 columns)
{
#if ON_GPU
    __syncthreads();
#endif
    at->right = lesser(at->left + (position)word[WORD_SPAN], (position)columns);
}

/* Moves to the results of the block's folds. Of the threads that folded together, one is live. */
INLINE void move_to_results(cursor *at)
{
    spot here = spot_of(at, 0);
    if (at->form.skeleton == SKELETON_ALONG) {
        here.column = at->chunk;
        here.live = at->x == 0 && here.live > 0;
    } else {
        here.row = at->chunk;
        here.live = at->y == 0 ? here.live : 0;
    }
    at->busy_packs = 1;
    EACH_PACK (p) {
        at->spots[p] = here;
        here.live = 0;
    }
}
