/* The GPU's instructions that CUDA C++ has no name for without its headers. Only NVIDIA's compilers
 * read PTX, so any other compiler of the GPU's source must be given these functions. */
#pragma once

#include "kernels/portable.h"

#ifdef __CUDACC_VER_MAJOR__

#define PTX_UNARY(name, instruction, Result, result_class, Operand, operand_class) \
    INLINE Result ptx_##name(Operand a)                                            \
    {                                                                              \
        Result result;                                                             \
        asm(instruction " %0, %1;" : "=" result_class(result) : operand_class(a)); \
        return result;                                                             \
    }

#define PTX_F16(name)                                                     \
    INLINE u16 ptx_##name##_f16(u16 a, u16 b)                             \
    {                                                                     \
        u16 result;                                                       \
        asm(#name ".rn.f16 %0, %1, %2;" : "=h"(result) : "h"(a), "h"(b)); \
        return result;                                                    \
    }

/* The first is in the low half. */
#define PTX_PAIR(half)                                                                    \
    INLINE u32 ptx_##half##_pair(f32 first, f32 second)                                   \
    {                                                                                     \
        u32 both;                                                                         \
        asm("cvt.rn." #half "x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first)); \
        return both;                                                                      \
    }

#define PTX_HALF(which, halves)                                                     \
    INLINE u16 ptx_##which##_half(u32 pair)                                         \
    {                                                                               \
        u16 half;                                                                   \
        asm("{.reg .b16 other; mov.b32 " halves ", %1;}" : "=h"(half) : "r"(pair)); \
        return half;                                                                \
    }

#define PTX_EXTREME(name)                                     \
    INLINE f32 ptx_##name##_with_nan(f32 a, f32 b)            \
    {                                                         \
        asm(#name ".NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); \
        return a;                                             \
    }

PTX_UNARY(f16_from_f32, "cvt.rn.f16.f32", u16, "h", f32, "f")
PTX_UNARY(f32_from_f16, "cvt.f32.f16", f32, "f", u16, "h")
PTX_UNARY(rough_inverse, "rcp.approx.ftz.f32", f32, "f", f32, "f")
PTX_HALF(low, "{%0, other}")
PTX_HALF(high, "{other, %0}")
PTX_F16(add)
PTX_F16(sub)
PTX_F16(mul)

INLINE f32 ptx_rough_root(f32 a)
{
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
}

#if __CUDA_ARCH__ >= 800
PTX_UNARY(bf16_from_f32, "cvt.rn.bf16.f32", u16, "h", f32, "f")
PTX_PAIR(f16)
PTX_PAIR(bf16)
PTX_EXTREME(max)
PTX_EXTREME(min)
PTX_UNARY(tf32_from_f32, "cvt.rna.tf32.f32", u32, "r", f32, "f")

/* A warp adds the product of 16 x 8 and 8 x 8 elements to its sums. */
INLINE void ptx_multiply_tf32(f32 *sums, const u32 *left, const u32 *right)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]),
                   "r"(right[1]));
}
#endif

INLINE void ptx_prefetch(u64 address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

#if __CUDA_ARCH__ >= 900
INLINE void ptx_await_turn()
{
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
}
#endif

#endif

#if ON_GPU
/* From sm_90 on, a kernel is set up while the one before it still runs. It must wait here before it
 * touches memory; the next one can then be set up in turn. */
INLINE void await_turn()
{
#if __CUDA_ARCH__ >= 900
    ptx_await_turn();
#endif
}
#endif
