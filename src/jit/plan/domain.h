/* How an operation is laid over a skeleton. The order of a reduction or a product follows from its
 * domain, which knows logical shapes and nothing of alignment or tiers. */
#pragma once

#include "graph/node.h"

typedef enum {
    DOMAIN_MAP,
    DOMAIN_TRANSPOSE, /* a map in square tiles, for operands that lie the other way */
    DOMAIN_GRID,      /* a map in rows, for operands that are cut out of larger arrays */
    DOMAIN_ROWS,      /* a reduction over the columns */
    DOMAIN_COLUMNS,   /* a reduction over the rows */
    DOMAIN_PRODUCT,
    DOMAIN_UPDATE, /* a map that writes into a slice */
    DOMAIN_SCATTER,
    DOMAIN_LOOP, /* a map in which each element takes all its passes */
    DOMAIN_CALL  /* no skeleton at all, and nothing fuses with it */
} domain_kind;

typedef struct {
    domain_kind kind;
    const node *shaped_like;
    axis_set column_axes; /* the others make up the row */
    i64 piece;            /* of a split reduction; else 0 */
    i64 rows, columns;
    bool row_a_thread; /* each thread takes a whole row */
    bool streams;      /* see is_streaming */
    bool spread;       /* in a grid, lanes lie apart, since few packs would be aligned vectors */
} domain;

enum { LONGEST_PART = 1 << 20 }; /* of a bundle; a longer map is worth its own launch */

/* The domain that a pending node needs for itself. */
domain domain_of(const node *value);
domain map_domain(const node *shaped_like);
domain transposing_domain(const node *shaped_like);

/* Its rows are as long as they can be with no more than `longest` columns. */
domain grid_domain(const node *shaped_like, i64 longest, bool spread);

static inline bool is_flat(const domain *self)
{
    return self->kind == DOMAIN_MAP || self->kind == DOMAIN_UPDATE ||
           self->kind == DOMAIN_SCATTER || self->kind == DOMAIN_LOOP;
}

static inline i64 domain_size(const domain *self) { return self->rows * self->columns; }

/* Whether rows are so short and so many that a thread could take one, if memory allowed. */
bool has_rows_for_threads(const domain *self);

/* Whether columns are so short and so many that each thread takes its own. */
bool has_columns_for_threads(const domain *self);

/* Whether each term of a reduction is an element of a large matrix, times one of a row. */
bool multiplies_a_matrix(const domain *whole);

/* The axes that index a reduction's results, and how many results that makes. */
axis_set result_axes(const domain *self);
i64 result_count(const domain *self);

/* All of a kernel's form but `wide` and `huge`, and its WORD_SPAN. */
kernel_form form_for(const domain *self, size_t widest_element, i64 *span);

/* How a reduction that would leave the GPU idle, or lose precision, is split: the shape of its
 * partial results, the axes that its first stage folds, the axis along which the results remain to
 * be folded, and the piece, else 0. */
typedef struct {
    i64 piece, dim[2];
    axis_set first, remaining;
    bool streams;
} reduction_split;
reduction_split split_reduction(const node *input, axis_set axes);
