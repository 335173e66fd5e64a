/* Makes CUDA C++ into the host's C++. It is included ahead of each source of GPU code. */
#pragma once

/* C's <math.h> is enough, and that of C++ takes as long to compile as a kernel does. */
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#include <math.h>
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS

#include <initializer_list>
#include <utility>

#include "device/intrinsics.h"

#define __CUDACC__ 1
#define __CUDA_ARCH__ 900
#define __CUDA_ARCH_FEAT_SM90_ALL 1

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __trap __builtin_trap
#define __builtin_assume(condition) (void)0

/* All threads of a block are fibres of one thread of the host. */
#define __shared__ thread_local

/* The kernels' array of dynamic shared memory, whose declaration then names the driver's pointer.
 */
#define block_memory (*simulator_block_memory)

template <class T> static T shuffled_from(unsigned lanes, T value, unsigned source)
{
    union {
        T value;
        unsigned long long bits;
    } cell = {value};
    cell.bits = simulator_shuffle(lanes, cell.bits, source);
    return cell.value;
}

template <class T> static T __shfl_sync(unsigned lanes, T value, unsigned source)
{
    return shuffled_from(lanes, value, source);
}

template <class T> static T __shfl_xor_sync(unsigned lanes, T value, unsigned flipped)
{
    return shuffled_from(lanes, value, threadIdx.x % 32 ^ flipped);
}

template <class T> static T __shfl_up_sync(unsigned lanes, T value, unsigned gap)
{
    unsigned lane = threadIdx.x % 32;
    return shuffled_from(lanes, value, lane >= gap ? lane - gap : lane);
}

static inline unsigned __ballot_sync(unsigned lanes, bool vote)
{
    return simulator_ballot(lanes, vote);
}

template <class T> static T atomicAdd(T *element, T amount)
{
    return __atomic_fetch_add(element, amount, __ATOMIC_RELAXED);
}

template <class T> static T min(T a, T b) { return b < a ? b : a; }
template <class T> static T max(T a, T b) { return a < b ? b : a; }

/* It is atomic only within a block, which is all that shared memory needs. */
template <class T> static T atomicMax(T *element, T value)
{
    return std::exchange(*element, max(*element, value));
}

/* It is compiled with the kernel, so that its accesses are checked. It is done at once. */
static inline void ptx_begin_copy(void *to, const void *from)
{
    typedef unsigned vector __attribute__((vector_size(16)));
    *(vector *)to = *(const vector *)from;
}

static inline void ptx_begin_copy_if(bool is_there, void *to, const void *from)
{
    alignas(16) unsigned zeros[4] = {};
    ptx_begin_copy(to, is_there ? from : zeros);
}

/* Copies and products are done at once, so there is nothing to order or to wait for. */
static inline void ptx_batch_copies() {}
template <int LATEST> static void ptx_await_copies() {}
static inline void ptx_open_products() {}
static inline void ptx_batch_products() {}
template <int LATEST> static void ptx_await_products() {}
static inline void ptx_publish_tiles() {}
template <class T> static void ptx_pin(T &) {}

static inline unsigned short ptx_low_half(unsigned pair) { return (unsigned short)pair; }
static inline unsigned short ptx_high_half(unsigned pair) { return (unsigned short)(pair >> 16); }

static inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
static inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }

static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return (unsigned long long)((unsigned __int128)a * b >> 64);
}

/* ---- Kernels, as the driver calls them ---- */

template <class... Parameters, size_t... i>
__attribute__((no_sanitize("thread"))) static void
unpack_arguments(void (*kernel)(Parameters...), const char *arguments, const size_t *offsets,
                 std::index_sequence<i...>)
{
    kernel(*(const Parameters *)(arguments + offsets[i])...);
}

template <class... Parameters>
static void call_kernel(void (*kernel)(), const char *arguments, const size_t *offsets)
{
    unpack_arguments((void (*)(Parameters...))kernel, arguments, offsets,
                     std::index_sequence_for<Parameters...>());
}

template <class... Parameters>
static kernel_code code_of(const char *name, void (*kernel)(Parameters...))
{
    return {name, (void (*)())kernel, call_kernel<Parameters...>, {sizeof(Parameters)...}};
}

/* It follows the source of a module. */
#define EXPORT_KERNEL(name) extern "C" const kernel_code exported_kernel = code_of(#name, name);
