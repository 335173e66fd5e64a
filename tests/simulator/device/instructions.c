/* The instructions of kernels/ptx.h, from the CPU's definitions of the same roundings. A NaN that a
 * GPU makes has every bit set but its sign. */
#include <math.h>

#include "device/intrinsics.h"

#define CELL_BITS 32
#include "kernels/half.h"

enum { HALF_NAN = 0x7fff, FLOAT_NAN = 0x7fffffff };

uint16_t ptx_f16_from_f32(float a) { return isnan(a) ? HALF_NAN : (uint16_t)f16_from(a); }
uint16_t ptx_bf16_from_f32(float a) { return isnan(a) ? HALF_NAN : (uint16_t)bf16_from(a); }
float ptx_f32_from_f16(uint16_t a) { return f16_value(a); }

uint32_t ptx_f16_pair(float first, float second)
{
    return ptx_f16_from_f32(first) | (uint32_t)ptx_f16_from_f32(second) << 16;
}
uint32_t ptx_bf16_pair(float first, float second)
{
    return ptx_bf16_from_f32(first) | (uint32_t)ptx_bf16_from_f32(second) << 16;
}

uint16_t ptx_add_f16(uint16_t a, uint16_t b)
{
    return ptx_f16_from_f32(f16_value(a) + f16_value(b));
}
uint16_t ptx_sub_f16(uint16_t a, uint16_t b)
{
    return ptx_f16_from_f32(f16_value(a) - f16_value(b));
}
uint16_t ptx_mul_f16(uint16_t a, uint16_t b)
{
    return ptx_f16_from_f32(f16_value(a) * f16_value(b));
}

float ptx_rough_inverse(float a) { return 1 / a; }
float ptx_rough_root(float a) { return sqrtf(a); }

/* Both take -0 to be less than 0. */
float ptx_max_with_nan(float a, float b)
{
    return isunordered(a, b) ? as_f32(FLOAT_NAN) : a > b || (a == b && signbit(b)) ? a : b;
}

float ptx_min_with_nan(float a, float b)
{
    return isunordered(a, b) ? as_f32(FLOAT_NAN) : a < b || (a == b && signbit(a)) ? a : b;
}

/* A stream runs one kernel at a time, so each has its turn already. */
/* To the nearest, with ties away from zero. */
unsigned ptx_tf32_from_f32(float a)
{
    return isnan(a) ? bits_of(a) : (bits_of(a) + 0x1000) & ~0x1fffU;
}

/* A quad holds 8 elements of one row or column. Each lane has one of the first 4, and one of the
 * rest. */
static float tf32_at(const uint64_t *quad, unsigned k)
{
    return as_f32((u32)(quad[k % 4] >> k / 4 * 32) & ~0x1fffU);
}

void ptx_multiply_tf32(float *sums, const unsigned *left, const unsigned *right)
{
    uint64_t rows[2][32], columns[32];
    size_t own_quad = threadIdx.x % 32 & ~3U, first_column = threadIdx.x % 4 * 2UL;
    simulator_gather(left[0] | (uint64_t)left[2] << 32, rows[0]);
    simulator_gather(left[1] | (uint64_t)left[3] << 32, rows[1]);
    simulator_gather(right[0] | (uint64_t)right[1] << 32, columns);
    for (size_t i = 0; i < 4; i++)
        for (unsigned k = 0; k < 8; k++)
            sums[i] += tf32_at(rows[i / 2] + own_quad, k) *
                       tf32_at(columns + 4 * (first_column + i % 2), k);
}

void ptx_prefetch(uint64_t address) { (void)address; }

void ptx_await_turn(void) {}
