/* The lazy graph. A node is an immutable value: either stored in a buffer, or pending, as an
 * operation on other nodes. Evaluation turns the second into the first, and drops the inputs. */
#pragma once

#include "base/shape.h"
#include "base/vector.h"
#include "device/device.h"
#include "graph/op.h"

/* "Flat" is the row-major position. Inputs have the node's shape, unless the line says otherwise.
 */
typedef enum {
    NODE_STORED,
    NODE_CONSTANT,    /* every element is `cell`; if complex, it has no imaginary part unless it is
                         weak */
    NODE_IOTA,        /* every element is its flat position */
    NODE_ELEMENTWISE, /* `op`, or OP_bound */
    NODE_CAST,        /* between real dtypes, or as its `op` says */
    NODE_GATHER,      /* the elements of input 1, of any shape, at the flat positions input 0 */
    NODE_REDUCE,  /* the fold `op` over `axes`, in pieces of `piece` elements if that is not 0 */
    NODE_PRODUCT, /* of two batches of matrices, the same in number; no length is 1 */
    NODE_SCATTER, /* input 2, with input 0 put at the flat positions input 1. By `op` it overwrites
                   * (OP_scatter), adds (OP_add), or adds integers where positions may repeat. */
    NODE_CALL,    /* result number `result` of `call`; see graph/call.h */

    /* Views of one input. */
    NODE_BROADCAST,
    NODE_RESHAPE,
    NODE_PERMUTE, /* axis i is the input's axis named in byte i of `order` */
    NODE_SLICE,   /* along `axis`, from `start` by `step`; its `op` may be FIXED_START */
    NODE_WINDOW,  /* `axis` becomes two, whose indices step along it by `stride` and by `step` */
    NODE_ROLL,    /* along `axis` by `shift`, which is above 0 and below the length */
    NODE_PAD      /* along `axis`, with the input from `start` on; `op` is the border_rule */
} node_kind;

/* The `op` of a cast. All arithmetic is on real numbers, so complex ones are taken apart for it. */
enum {
    KEEP_BITS = 1, /* between dtypes of one size, of 32 bits or more */
    REAL_PART,
    IMAGINARY_PART,
    FROM_PARTS /* of its two inputs */
};

/* The `op` of a product of f32 whose factors a GPU may round to TF32. Halves lose nothing by it. */
enum { ROUNDS_TO_TF32 = 1 };

/* A slice that only trims its axis, as a stencil's do, is unlikely to move. Plans are made for its
 * start, and so can tell when two such slices show the same elements. */
enum { FIXED_START = 1 };

/* The permutations of runtime/layout.h: one puts the channels back at `axis`, and the other last.
 * The user did not ask for them, so they add nothing to a graph's depth. */
enum { HIDES_LAYOUT = 1, REVEALS_LAYOUT };

/* The `role` of an element-wise node that its readers should share, however cheap it is. */
enum { COMPUTED_ONCE = 1 };

/* What a scatter's `role` tells of it. */
enum {
    FIRST_PIECE = 1, /* of a join: its target's elements mean nothing */
    LATER_PIECE,     /* it writes where no earlier piece has */
    UNDOING          /* it was stored, until an update took over its buffer; see versions.h */
};

/* A fold `streams` if it is a row times a large matrix; see is_streaming.
 *
 * A NODE_REDUCE may also be one of these: the sum of the elements, or of their squares, over
 * `divisor`. The sum may overflow without harm. */
enum { FOLD_MEAN = OP_COUNT, FOLD_MEAN_SQUARE };
static inline bool is_mean(int op) { return op >= FOLD_MEAN; }

/* Two words whose meaning depends on the kind. Code that only copies or hashes them calls them
 * `parameter` and `step`. */
#define NODE_PARAMETERS                                       \
    union {                                                   \
        i64 parameter, piece, key_bits, start, stride, shift; \
        u64 cell, order;                                      \
        struct node *next_dead;                               \
    };                                                        \
    union {                                                   \
        i64 step, streams;                                    \
        double divisor, scale, imaginary;                     \
    }

/* What makes a value from its inputs: a node's kind and the fields that go with it. */
typedef struct {
    u8 kind, op, axes;
    u8 result; /* in history, which of a call's results the value is */
    NODE_PARAMETERS;
} derivation;

#define NO_ENTRY UINT32_MAX

/* What the results of one call share. */
struct call {
    const struct primitive *primitive;
    struct loop_body *body; /* its own, if it is a loop; see graph/loop.h */
    u32 operand_count, result_count, pending_results;
    struct node **results;   /* NULL for one that is stored or gone */
    struct node *operands[]; /* it holds one reference to each */
};

typedef struct node {
    i64 dim[JW_MAX_RANK];
    union {
        struct node *input[3]; /* null past the last */
        buffer *buffer;
        struct {
            struct call *call;
            u32 result;
        };
    };
    NODE_PARAMETERS;
    u32 references; /* by other nodes, and by pins */
    u32 pins;       /* by handles, history and calls in progress */
    u32 depth;      /* the longest chain of pending ops that ended here when it was made */
    u32 entry;      /* its place in the latest trace that met it, or NO_ENTRY */
    u8 kind, op, dtype, rank;
    union {
        u8 axes;
        u8 axis;
        u8 role;
    };
    u8 device, seat;
    bool weak : 1;     /* a scalar constant with no device, whose dtype yields to an array's */
    bool orphaned : 1; /* its bytes count as held by pending nodes alone */
    bool in_step : 1;  /* it was made in a gradient scope */
    bool awaited : 1;  /* a gradient rule is yet to read it */
    bool exposed : 1;  /* code outside the planner has been given its buffer */
    unsigned computations : 2; /* evaluations that have computed it, up to 3 */
} node;

_Static_assert(sizeof(node) == 128, "a node is two cache lines");

static inline extents shape_of(const node *self) { return (extents){self->rank, self->dim}; }
static inline i64 size_of(const node *self) { return count_of(shape_of(self)); }
static inline size_t bytes_of(const node *self)
{
    return (size_t)size_of(self) * dtypes[self->dtype].size;
}
static inline derivation derivation_of(const node *self)
{
    return (derivation){self->kind, self->op, self->axes, .parameter = self->parameter,
                        .step = self->step};
}
static inline bool is_view(const node *self) { return self->kind >= NODE_BROADCAST; }
static inline bool is_rearranging_parts(const node *self)
{
    return self->kind == NODE_CAST && self->op >= REAL_PART;
}
static inline bool is_source(const node *self) { return self->kind <= NODE_IOTA; }

/* What lies under a chain of views of this kind, which may be empty. */
static inline node *under_all(node *view, node_kind kind)
{
    while (view->kind == kind)
        view = view->input[0];
    return view;
}

static inline bool is_piece(const node *self)
{
    return self->kind == NODE_SCATTER && (self->role == FIRST_PIECE || self->role == LATER_PIECE);
}

/* A pool's buffers go on to the end of a GPU's vector. Imported memory may end with its array. */
static inline bool is_unpadded(const node *self)
{
    return self->kind == NODE_STORED && self->buffer->foreign;
}

/* An empty array is always a constant, and never needs a buffer. */
static inline bool is_pending(const node *self)
{
    return self->kind != NODE_STORED &&
           (self->kind != NODE_CONSTANT || (!self->weak && size_of(self)));
}

static inline u32 input_count(const node *self)
{
    if (self->kind == NODE_CALL)
        return self->call->operand_count;
    return is_source(self) ? 0 : self->input[2] ? 3 : self->input[1] ? 2 : 1;
}

static inline node *const *inputs_of(const node *self)
{
    return self->kind == NODE_CALL ? self->call->operands : self->input;
}

/* Whether it is worth storing because evaluations keep coming back to it. A training step may
 * compute a value twice by design, for the loss and then for the gradients. */
static inline bool is_recurring(const node *self) { return self->computations > self->in_step; }

/* What each seat's nodes amount to. The limits on lazy graphs are set against these. */
typedef struct {
    i64 nodes, uncomputed;
    i64 orphaned_bytes;
} ledger;

typedef struct SEAT_ALIGNED {
    ledger totals;
    node *spares; /* dead ones, kept so that a settled loop never calls malloc */
    int spare_count;
} seat_nodes;
extern seat_nodes nodes_by_seat[SEATS];

static inline ledger *ledger_of(int seat) { return &nodes_by_seat[seat].totals; }

extern _Thread_local bool building_a_step;

/* A pending node with one pin, on its first input's device; NULL if there is no memory. */
node *node_new(node_kind kind, jw_dtype dtype, extents shape, node *a, node *b, node *c);

/* A call with no results yet, which must be given them. NULL if there is no memory. */
struct call *call_new(const struct primitive *what, u32 results, u32 count, node *const *operands);

void call_free(struct call *unused); /* which was never given any; its operands are pinned */

/* Turns a new constant into one of them. */
void node_become_result(node *self, struct call *of, u32 number, derivation how);

void node_pin(node *self);
void node_unpin(node *self);

void node_mark_computed(node *self);
void node_measure_depth(node *self);

/* Keeps a node's pin until the thread's outermost call returns. Passes NULL on. */
node *temporary(node *pinned);

typedef VECTOR(node *) node_list;
extern _Thread_local node_list temporaries;

/* Takes over a reference to the buffer. */
void node_store(node *self, buffer *values);

/* For a reshape of a stored array. That is dense, so its buffer serves any shape. */
void node_share(node *self, const node *stored);

/* Gives a node that is no call's result another way to the same value. */
void node_redefine(node *self, derivation how, node *a, node *b, node *c);

static inline long double value_of_weak(const node *weak)
{
    return exact_value(weak->cell, weak->dtype);
}

static inline bool are_alike(const node *a, const node *b)
{
    return a->dtype == b->dtype && a->device == b->device && same_extents(shape_of(a), shape_of(b));
}
