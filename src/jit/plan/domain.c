#include "jit/plan/domain.h"

#include "graph/loop.h"

enum {
    ROW_PIECE = 16384,
    ROWS_THAT_FILL_A_GPU = 512,
    BLOCKS_THAT_FILL_A_GPU = 96,
    LONGEST_WHOLE_ROW = 1 << 20,
    COLUMN_PIECE_PACKS = 32, /* for each thread */
    STREAMED_PIECE = 256,
    STREAMED_PIECE_GROUP = 16,
    STRIPS_THAT_FILL_A_GPU = 128,
    COLUMNS_FOR_THREADS = 1 << 16,
    COLUMN_GROUP = 8,   /* 128 bytes of f32 */
    MANY_COLUMNS = 384, /* from here on a group is twice as wide, which suits halves too */
    LOOP_PACKS = 4,     /* enough loads in flight to hide their latency */
    RESIDENT_PACKS = 8, /* the most that a thread keeps in registers */
};

static i64 power_of_two_from(i64 n)
{
    return n <= 1 ? 1 : INT64_C(2) << (63 - __builtin_clzl((u64)n - 1));
}
static i64 clamp(i64 n, i64 low, i64 high) { return n < low ? low : n > high ? high : n; }
static i64 packs_in(i64 columns) { return ceil_div(columns, GPU_WIDTH); }

static domain domain_over(domain_kind kind, const node *shaped_like, axis_set column_axes,
                          i64 piece)
{
    extents shape = shape_of(shaped_like);
    column_axes &= all_axes_of(shape.rank);
    return (domain){kind,
                    shaped_like,
                    column_axes,
                    piece,
                    count_along(shape, ~column_axes),
                    count_along(shape, column_axes)};
}

static axis_set last_axis_of(const node *value) { return (1U << value->rank) >> 1; }

/* Threads stand side by side along the innermost axis, whether it is folded or kept. */
static domain reducing_domain(const node *input, axis_set axes, i64 piece)
{
    int last = input->rank - 1;
    while (input->dim[last] == 1)
        last--;
    return has_axis(axes, last) ? domain_over(DOMAIN_ROWS, input, axes, piece)
                                : domain_over(DOMAIN_COLUMNS, input, ~axes, piece);
}

static domain fold_domain(const node *fold)
{
    domain over = reducing_domain(fold->input[0], fold->axes, fold->piece);
    over.streams = !is_mean(fold->op) && fold->streams;
    return over;
}

domain map_domain(const node *shaped_like) { return domain_over(DOMAIN_MAP, shaped_like, ~0U, 0); }

domain domain_of(const node *value)
{
    switch (value->kind) {
    case NODE_REDUCE: return fold_domain(value);
    case NODE_PRODUCT: return domain_over(DOMAIN_PRODUCT, value, last_axis_of(value), 0);
    case NODE_SCATTER:
        return domain_over(updates_a_slice(value) ? DOMAIN_UPDATE : DOMAIN_SCATTER, value->input[0],
                           ~0U, 0);
    case NODE_CALL:
        return is_loop(value) ? domain_over(DOMAIN_LOOP, value->call->operands[0], ~0U, 0)
                              : domain_over(DOMAIN_CALL, value, ~0U, 0);
    default: return map_domain(value);
    }
}

domain transposing_domain(const node *shaped_like)
{
    return domain_over(DOMAIN_TRANSPOSE, shaped_like, last_axis_of(shaped_like), 0);
}

domain grid_domain(const node *shaped_like, i64 longest, bool spread)
{
    axis_set column_axes = ~0U;
    while (count_along(shape_of(shaped_like), column_axes) > longest)
        column_axes <<= 1;
    domain grid = domain_over(DOMAIN_GRID, shaped_like, column_axes, 0);
    grid.spread = spread;
    return grid;
}

bool has_columns_for_threads(const domain *self)
{
    return self->kind == DOMAIN_COLUMNS && self->rows <= 16 && self->columns >= COLUMNS_FOR_THREADS;
}

bool has_rows_for_threads(const domain *self)
{
    return self->kind == DOMAIN_ROWS && self->columns <= 64 && self->rows >= 1 << 15;
}

axis_set result_axes(const domain *self)
{
    return self->kind == DOMAIN_ROWS ? ~self->column_axes : self->column_axes;
}

i64 result_count(const domain *self)
{
    return self->kind == DOMAIN_ROWS ? self->rows : self->columns;
}

static i64 column_group(i64 columns)
{
    return clamp(power_of_two_from(packs_in(columns)), 1,
                 columns < MANY_COLUMNS ? COLUMN_GROUP : 2 * COLUMN_GROUP);
}

bool multiplies_a_matrix(const domain *whole)
{
    const i64 shortest = 256, past_the_cache = 1 << 19;
    const node *terms = whole->shaped_like;
    return whole->rows >= shortest && whole->columns >= shortest &&
           domain_size(whole) >= past_the_cache && terms->kind == NODE_ELEMENTWISE &&
           terms->op == OP_mul &&
           (terms->input[0]->kind == NODE_BROADCAST || terms->input[1]->kind == NODE_BROADCAST);
}

/* Strips get narrower until there are enough of them. */
static i64 streaming_group(i64 columns)
{
    i64 group = STREAMED_PIECE_GROUP;
    while (group > 2 && packs_in(columns) / group < STRIPS_THAT_FILL_A_GPU)
        group /= 2;
    return group;
}

/* A second kernel takes as long as a few more trips. */
static i64 streamed_piece(const domain *whole)
{
    const i64 most_trips = 4;
    i64 rows_a_trip = STREAMING_PACKS * GPU_THREADS / streaming_group(whole->columns);
    return whole->rows > most_trips * rows_a_trip ? STREAMED_PIECE : 0;
}

/* Pieces are shorter if there would be too few blocks to keep the memory busy. */
static i64 column_piece(const domain *whole)
{
    const i64 enough_for_long_pieces = 1 << 24;
    i64 piece = (i64)COLUMN_PIECE_PACKS * GPU_THREADS / column_group(whole->columns);
    if (whole->rows <= 2 * piece)
        return 0;
    return whole->columns >= MANY_COLUMNS && domain_size(whole) < enough_for_long_pieces ? piece / 2
                                                                                         : piece;
}

/* Its own rows make good pieces, in which a stencil finds its taps with no division. */
static bool is_a_grid_to_total(const domain *whole)
{
    i64 length = count_along(shape_of(whole->shaped_like), last_axis_of(whole->shaped_like));
    return whole->rows == 1 && length >= ROW_PIECE / 8 && length <= ROW_PIECE &&
           length % GPU_WIDTH == 0 && whole->columns / length >= ROWS_THAT_FILL_A_GPU;
}

reduction_split split_reduction(const node *input, axis_set axes)
{
    domain whole = reducing_domain(input, axes, 0);
    if (whole.kind == DOMAIN_COLUMNS) {
        bool streams = multiplies_a_matrix(&whole);
        i64 piece = streams ? streamed_piece(&whole) : column_piece(&whole);
        return (reduction_split){piece,
                                 {piece ? ceil_div(whole.rows, piece) : 1, whole.columns},
                                 axes,
                                 1U << 0,
                                 streams};
    }
    if (is_a_grid_to_total(&whole)) {
        i64 rows = count_along(shape_of(input), ~last_axis_of(input));
        return (reduction_split){ROW_PIECE, {rows, 1}, last_axis_of(input), 1U << 0};
    }
    i64 longest = whole.rows < ROWS_THAT_FILL_A_GPU ? ROW_PIECE : LONGEST_WHOLE_ROW;
    return (reduction_split){whole.columns > longest ? ROW_PIECE : 0,
                             {whole.rows, ceil_div(whole.columns, ROW_PIECE)},
                             axes,
                             1U << 1};
}

/* A thread takes two packs of a short row, and four or more of a long one. */
static kernel_form row_form(i64 length, bool ragged)
{
    i64 packs = power_of_two_from(packs_in(length));
    i64 group = packs <= 2    ? packs
                : packs <= 16 ? packs / 2
                              : clamp(packs / LOOP_PACKS, 8, GPU_THREADS);
    bool resident = packs / group <= RESIDENT_PACKS;
    return (kernel_form){.skeleton = SKELETON_ALONG,
                         .group = (u8)group,
                         .packs = (u8)(resident ? packs / group : LOOP_PACKS),
                         .one_trip = resident,
                         .spread = ragged && group > 1};
}

static kernel_form down_form(i64 group, i64 packs, bool one_trip)
{
    return (kernel_form){SKELETON_DOWN, (u8)group, (u8)packs, .one_trip = one_trip};
}

/* A tile must cover whole sectors of memory in both directions. The smallest that does is fastest,
 * but rows that start anywhere need a wider one. */
static kernel_form tile_form(bool odd_rows, size_t widest_element, i64 *span)
{
    i64 group = odd_rows || widest_element < 4 ? 8 : 4, packs = widest_element < 4 ? 4 : 1;
    *span = packs * GPU_THREADS / group;
    return down_form(group, packs, true);
}

/* A large tile reads half as much for each of its sums, but makes a quarter of the blocks. */
static kernel_form product_form(const domain *self, i64 rows)
{
    i64 large_tiles =
        self->rows / rows * ceil_div(rows, LARGE_TILE) * ceil_div(self->columns, LARGE_TILE);
    bool is_large = self->shaped_like->dtype == JW_F32 && large_tiles >= BLOCKS_THAT_FILL_A_GPU &&
                    rows > SMALL_TILE && self->columns > SMALL_TILE;
    return (kernel_form){SKELETON_PRODUCT, (is_large ? LARGE_TILE : SMALL_TILE) / GPU_WIDTH, 1,
                         .one_trip = true};
}

/* Sixteen bytes a thread. */
static u8 map_packs(size_t widest_element) { return (u8)clamp(4 / (i64)widest_element, 1, 4); }

/* A warp takes part of a row, and a block a few neighbouring rows, which a stencil reads anyway. */
static kernel_form grid_form(const domain *self, size_t widest_element)
{
    const i64 warp = 32, packs = map_packs(widest_element);
    i64 least = GPU_THREADS / clamp(power_of_two_from(self->rows), 1, GPU_THREADS);
    i64 group = clamp(power_of_two_from(ceil_div(packs_in(self->columns), packs)), 1, warp);
    return (kernel_form){SKELETON_GRID, (u8)(group > least ? group : least), (u8)packs,
                         .one_trip = true, .spread = self->spread};
}

static kernel_form shape_form(const domain *self, size_t widest_element, i64 *span)
{
    bool odd_rows = self->columns % GPU_WIDTH != 0 && self->rows > 1;
    switch (self->kind) {
    case DOMAIN_ROWS:
        *span = self->piece ? self->piece : self->columns;
        if (self->row_a_thread)
            return (kernel_form){SKELETON_ALONG, 1, 1};
        return row_form(*span, odd_rows);
    case DOMAIN_COLUMNS:
        *span = self->piece ? self->piece : self->rows;
        if (self->streams)
            return down_form(self->piece ? STREAMED_PIECE_GROUP : streaming_group(self->columns),
                             STREAMING_PACKS, false);
        if (has_columns_for_threads(self))
            return down_form(GPU_THREADS, ceil_div(self->rows, ceil_div(self->rows, LOOP_PACKS)),
                             false);
        return down_form(column_group(self->columns), 2 * (i64)LOOP_PACKS, false);
    case DOMAIN_TRANSPOSE: return tile_form(odd_rows, widest_element, span);
    case DOMAIN_PRODUCT:
        *span = self->shaped_like->dim[self->shaped_like->rank - 2];
        return product_form(self, *span);
    case DOMAIN_GRID: return grid_form(self, widest_element);
    default:
        return (kernel_form){SKELETON_MAP, GPU_THREADS, map_packs(widest_element),
                             .one_trip = true};
    }
}

kernel_form form_for(const domain *self, size_t widest_element, i64 *span)
{
    *span = 0;
    kernel_form form = shape_form(self, widest_element, span);
    form.ragged = self->columns % GPU_WIDTH != 0 || self->spread;
    if (form.skeleton == SKELETON_DOWN && form.ragged && self->rows > 1)
        form.spread = form.group > 1;
    return form;
}
