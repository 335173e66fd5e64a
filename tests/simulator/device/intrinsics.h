/* What the simulated driver gives to running GPU code. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_PARAMETERS = 8 };

/* How the driver calls a kernel. `call` passes `function` the arguments at these offsets. */
typedef struct {
    const char *name;
    void (*function)(void);
    void (*call)(void (*function)(void), const char *arguments, const size_t *offsets);
    size_t parameter_bytes[MAX_PARAMETERS];
} kernel_code;

typedef struct {
    unsigned x;
} grid_index;

extern __thread grid_index threadIdx, blockIdx;

void __syncthreads(void);
int __syncthreads_or(int vote);
void __syncwarp(void);
void __nanosleep(unsigned nanoseconds);

/* These give the value of one lane of the warp, the votes of all as bits, and the values of all. */
uint64_t simulator_shuffle(unsigned lanes, uint64_t value, unsigned source);
unsigned simulator_ballot(unsigned lanes, int vote);
void simulator_gather(uint64_t value, uint64_t of_each_lane[32]);

/* The functions of kernels/ptx.h. */
uint16_t ptx_f16_from_f32(float a);
float ptx_f32_from_f16(uint16_t a);
uint16_t ptx_bf16_from_f32(float a);
uint32_t ptx_f16_pair(float first, float second);
uint32_t ptx_bf16_pair(float first, float second);
uint16_t ptx_add_f16(uint16_t a, uint16_t b);
uint16_t ptx_sub_f16(uint16_t a, uint16_t b);
uint16_t ptx_mul_f16(uint16_t a, uint16_t b);
float ptx_rough_inverse(float a);
float ptx_rough_root(float a);
float ptx_max_with_nan(float a, float b);
float ptx_min_with_nan(float a, float b);
unsigned ptx_tf32_from_f32(float a);
void ptx_multiply_tf32(float *sums, const unsigned *left, const unsigned *right);
void ptx_prefetch(uint64_t address);
void ptx_await_turn(void);

/* Those of device/cuda/tensor_cores.cuh. */
void ptx_load_matrices(unsigned *pairs, const void *row);
void ptx_load_transposes(unsigned *pairs, const void *row);
void ptx_multiply_f16(float *sums, const unsigned *left, unsigned upper, unsigned lower);
void ptx_multiply_bf16(float *sums, const unsigned *left, unsigned upper, unsigned lower);
float ptx_rough_exp2(float a);
unsigned ptx_shared_address(const void *pointer);
void ptx_group_multiply_f16(float *sums, uint64_t left, uint64_t right, int adds);
void ptx_group_multiply_bf16(float *sums, uint64_t left, uint64_t right, int adds);
void ptx_group_weigh_f16(float *sums, const unsigned *left, uint64_t right);
void ptx_group_weigh_bf16(float *sums, const unsigned *left, uint64_t right);

#ifdef __cplusplus
}
#endif
