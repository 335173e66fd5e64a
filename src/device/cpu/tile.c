#include "device/cpu/tile.h"

#include <cblas.h>
#include <string.h>

#include "base/dtype.h"

#define CELL_BITS 64
#define POSITION_BITS 64
#define PACKS 1
#include "kernels/cursor.h"
#include "kernels/half.h"

/* Some lines of a factor: rows of the left one, or columns of the right. One stride is 1. */
typedef struct {
    const void *first;
    i64 lines, stride, depth_stride;
} panel;

/* Our own threads share the tiles; OpenBLAS's would only compete with them. */
void tiles_initialise(void) { openblas_set_num_threads(1); }

static cursor rectangle_of(const u64 *word, u64 block)
{
    cursor at;
    start(&at, (kernel_form){.skeleton = SKELETON_PRODUCT}, word, block, 0);
    return at;
}

static panel panel_of(const u64 *word, const cursor *at, int side, size_t size)
{
    const product_words *product = (const product_words *)(word + HEADER_WORDS);
    const factor *from = &product->factors[side];
    u64 line = side ? at->left : at->top - at->chunk * word[WORD_SPAN];
    i64 skipped = batch_offset(product, side, at->chunk) + (i64)(line * from->stride);
    return (panel){(const char *)from->origin + skipped * (i64)size,
                   (i64)(side ? at->right - at->left : at->bottom - at->top), (i64)from->stride,
                   (i64)from->depth_stride};
}

#define PITCH(p) (int)((p).depth_stride == 1 ? (p).stride : (p).depth_stride)
#define GEMM(name, out, left, right, depth, kept)                                       \
    name(CblasRowMajor, (left).depth_stride == 1 ? CblasNoTrans : CblasTrans,           \
         (right).depth_stride == 1 ? CblasTrans : CblasNoTrans, (int)(left).lines,      \
         (int)(right).lines, (int)(depth), 1, (left).first, PITCH(left), (right).first, \
         PITCH(right), kept, out, CPU_TILE_COLUMNS)

#define MULTIPLY_INTEGERS(T)                                                \
    static void multiply_##T(T out[], panel left, panel right, i64 depth)   \
    {                                                                       \
        const T *a = left.first, *b = right.first;                          \
        for (i64 i = 0; i < left.lines; i++, out += CPU_TILE_COLUMNS) {     \
            memset(out, 0, CPU_TILE_COLUMNS * sizeof(T));                   \
            for (i64 k = 0; k < depth; k++)                                 \
                for (i64 j = 0; j < right.lines; j++)                       \
                    out[j] += a[i * left.stride + k * left.depth_stride] *  \
                              b[j * right.stride + k * right.depth_stride]; \
        }                                                                   \
    }
MULTIPLY_INTEGERS(u32)
MULTIPLY_INTEGERS(u64)

enum { WIDENED_DEPTH = 64 };

static panel widen(f32 *out, panel halves, jw_dtype dtype, i64 from, i64 depth)
{
    for (i64 i = 0; i < halves.lines; i++)
        for (i64 k = 0; k < depth; k++) {
            u16 half =
                ((const u16 *)halves.first)[i * halves.stride + (from + k) * halves.depth_stride];
            out[i * WIDENED_DEPTH + k] = dtype == JW_F16 ? f16_value(half) : bf16_value(half);
        }
    return (panel){out, halves.lines, WIDENED_DEPTH, 1};
}

static void multiply_halves(f32 *out, jw_dtype dtype, panel left, panel right, i64 depth)
{
    f32 a[CPU_TILE_ROWS * WIDENED_DEPTH], b[CPU_TILE_COLUMNS * WIDENED_DEPTH];
    for (i64 from = 0; from < depth; from += WIDENED_DEPTH) {
        i64 part = depth - from < WIDENED_DEPTH ? depth - from : WIDENED_DEPTH;
        panel wide_left = widen(a, left, dtype, from, part);
        panel wide_right = widen(b, right, dtype, from, part);
        GEMM(cblas_sgemm, out, wide_left, wide_right, part, from > 0);
    }
}

void multiply_tile(tile *out, jw_dtype dtype, const u64 *word, u64 block)
{
    cursor at = rectangle_of(word, block);
    panel left = panel_of(word, &at, 0, dtypes[dtype].size);
    panel right = panel_of(word, &at, 1, dtypes[dtype].size);
    i64 depth = (i64)((const product_words *)(word + HEADER_WORDS))->depth;
    if (dtype == JW_F32)
        GEMM(cblas_sgemm, out->f32, left, right, depth, 0);
    else if (dtype == JW_F64)
        GEMM(cblas_dgemm, out->f64, left, right, depth, 0);
    else if (is_half(dtype))
        multiply_halves(out->f32, dtype, left, right, depth);
    else if (dtypes[dtype].size == 4)
        multiply_u32(out->u32, left, right, depth);
    else
        multiply_u64(out->u64, left, right, depth);
}

void store_tile(void *result, const tile *in, jw_dtype dtype, const u64 *word, u64 block)
{
    cursor at = rectangle_of(word, block);
    size_t size = dtypes[dtype].size, columns = at.right - at.left;
    for (u64 row = at.top; row < at.bottom; row++) {
        void *to = (char *)result + (row * word[WORD_COLUMNS] + at.left) * size;
        size_t first = (row - at.top) * CPU_TILE_COLUMNS;
        if (!is_half(dtype))
            memcpy(to, (const char *)in + first * size, columns * size);
        for (size_t j = 0; is_half(dtype) && j < columns; j++)
            ((u16 *)to)[j] = (u16)(dtype == JW_F16 ? f16_from : bf16_from)(in->f32[first + j]);
    }
}
