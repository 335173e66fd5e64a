/* The dialect of this folder: what C11 and NVRTC's C++ have in common, with no system header.
 *
 * The same files are compiled into the library, as the interpreters, and embedded as text, as the
 * prelude of every emitted kernel. */
#pragma once

#ifdef __CUDACC__
#define ON_GPU 1
#define INLINE static __device__ __forceinline__
#define HOST_TOO static __host__ __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__
#define UNROLL_IN_A_LANE _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define LIBM(name) name
typedef long long i64;
typedef unsigned long long u64;
#else
#define ON_GPU 0
#define INLINE static inline __attribute__((always_inline, unused))
#define HOST_TOO INLINE
#define OUT_OF_LINE static __attribute__((noinline, unused))
#define UNROLL_IN_A_LANE _Pragma("GCC unroll 16") /* or the loop over lanes is not vectorised */
#define NO_UNROLL
#define LIBM(name) __builtin_##name
#include <stdbool.h>
typedef __INT64_TYPE__ i64;
typedef __UINT64_TYPE__ u64;
#endif

/* On a GPU each lane has a register of its own, and so has each of a narrow pack's on a CPU (see
 * cpu_width). Otherwise, loops over lanes are left for the compiler to vectorise. */
#if ON_GPU || defined(NARROW_WIDTH)
#define LANES_ARE_SCALARS 1
#define UNROLL UNROLL_IN_A_LANE
#else
#define LANES_ARE_SCALARS 0
#define UNROLL
#endif

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef int i32;
typedef float f32;
typedef double f64;

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
