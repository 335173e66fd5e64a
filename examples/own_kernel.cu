/* Estimates the area of the Mandelbrot set, with a kernel of our own between two fused expressions.
 * All three run on one stream, so nothing is copied, and only the last read waits. */
#include <err.h>
#include <jitweld.h>
#include <stdio.h>
#include <stdlib.h>

extern "C" {
#include "arguments.h"
}

static const char usage[] = "usage: own_kernel\n"
                            "Estimates the area of the Mandelbrot set on the first GPU.\n";

constexpr int POINTS = 1 << 22, MOST_STEPS = 1000, THREADS = 256;
constexpr double LEFT = -2, BOTTOM = -1.25, SIDE = 2.5; /* a square that holds the set */

/* Each point loops until it escapes. Array operations would take them all to the last step. */
__global__ void count_steps(const float *real, const float *imaginary, int32_t *steps, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float a = real[i], b = imaginary[i], x = 0, y = 0;
    int step = 0;
    for (; step < MOST_STEPS && x * x + y * y <= 4; step++) {
        float next_x = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next_x;
    }
    steps[i] = step;
}

static jw_array steps_to_escape(jw_array real, jw_array imaginary)
{
    void *out;
    auto a = static_cast<const float *>(jw_borrow(real));
    auto b = static_cast<const float *>(jw_borrow(imaginary));
    jw_array steps = jw_allocate(JW_I32, jw_shape_of(real), &out);
    auto stream = static_cast<cudaStream_t>(jw_cuda_stream(jw_device_of(real)));
    if (jw_error() != JW_OK)
        exit(EXIT_FAILURE);

    int count = static_cast<int>(jw_size(real)), blocks = (count + THREADS - 1) / THREADS;
    count_steps<<<blocks, THREADS, 0, stream>>>(a, b, static_cast<int32_t *>(out), count);
    if (cudaError_t error = cudaGetLastError())
        errx(EXIT_FAILURE, "cannot launch the kernel: %s", cudaGetErrorString(error));
    return steps;
}

static jw_array random_coordinates(double least, jw_key key)
{
    return jw_add(least, jw_mul(SIDE, jw_uniform(JW_F32, jw_dims(POINTS), key)));
}

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 0, 0, usage);
    if (jw_use(jw_gpu(0)) != JW_OK) /* the one that the CUDA runtime starts on */
        return EXIT_FAILURE;

    jw_key key = jw_seed(0);
    jw_array steps = steps_to_escape(random_coordinates(LEFT, jw_fold(key, 0)),
                                     random_coordinates(BOTTOM, jw_fold(key, 1)));
    double area = SIDE * SIDE * jw_item(jw_mean(jw_eq(steps, MOST_STEPS), JW_ALL));
    if (jw_error() != JW_OK)
        return EXIT_FAILURE;
    printf("the Mandelbrot set's area is about %.3f\n", area);
}
