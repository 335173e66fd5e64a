/* Filtering, interpolating and resizing signals, images and volumes. <jitweld.h> does not include
 * this header. See docs/signal.md.
 *
 * Each function works over the last one, two or three axes of x, and the axes before those are a
 * batch. 16-bit floats are computed in f32. Set an option struct's `size` to its size; NULL, or a
 * field that is 0, gives the default. */
#ifndef JITWELD_SIGNAL_H
#define JITWELD_SIGNAL_H

#include "jitweld.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Edges -------------------------------------------------------------------------------- */

/* What lies beyond an array, by the names of scipy.ndimage. */
typedef enum {
    JW_EDGE_CONSTANT = 0x400, /* k k | a b c | k k, where k is the option `fill` */
    JW_EDGE_NEAREST,          /* a a | a b c | c c */
    JW_EDGE_REFLECT,          /* b a | a b c | c b */
    JW_EDGE_MIRROR,           /* c b | a b c | b a, which is what jw_pad_reflect gives */
    JW_EDGE_WRAP              /* b c | a b c | a b */
} jw_edge;

/* ---- Filters ------------------------------------------------------------------------------ */

/* The result's length, where a window of k elements moves over n. */
typedef enum {
    JW_OUTPUT_SAME = 0x500, /* n; element k / 2 of the window lies over each of x */
    JW_OUTPUT_FULL,         /* n + k - 1: wherever the two overlap */
    JW_OUTPUT_VALID         /* n - k + 1: wherever the window lies inside x */
} jw_output;

typedef struct {
    size_t size;
    jw_output output; /* JW_OUTPUT_SAME */
    jw_edge edge;     /* JW_EDGE_CONSTANT */
    double fill;
} jw_filter_options;

/* As in scipy.signal, over as many axes as the filter has. A convolution flips the filter, and a
 * correlation does not. The dtypes promote as in jw_matmul. */
jw_array jw_convolve(jw_array x, jw_array filter, const jw_filter_options *options);
jw_array jw_correlate(jw_array x, jw_array filter, const jw_filter_options *options);

/* The same, where the filter is the outer product of n vectors, one for each axis. */
jw_array jw_convolve_separable(jw_array x, size_t n, const jw_array *vectors,
                               const jw_filter_options *options);
jw_array jw_correlate_separable(jw_array x, size_t n, const jw_array *vectors,
                                const jw_filter_options *options);

/* One element of each window, of any real dtype. The median of an even number is the greater of the
 * middle two. A window that holds a NaN gives NaN. */
jw_array jw_median_filter(jw_array x, jw_shape window, const jw_filter_options *options);
jw_array jw_minimum_filter(jw_array x, jw_shape window, const jw_filter_options *options);
jw_array jw_maximum_filter(jw_array x, jw_shape window, const jw_filter_options *options);

/* ---- Interpolating and resizing ----------------------------------------------------------- */

/* Results have the dtype of x: integers are rounded, and saturate. Bools and complex numbers take
 * only the nearest. */
typedef enum {
    JW_INTERPOLATION_LINEAR = 0x600,
    JW_INTERPOLATION_NEAREST, /* a tie goes to the higher index */
    JW_INTERPOLATION_CUBIC    /* Catmull-Rom, which is Pillow's bicubic */
} jw_interpolation;

typedef struct {
    size_t size;
    jw_interpolation method; /* JW_INTERPOLATION_LINEAR */
    jw_edge edge;            /* JW_EDGE_CONSTANT */
    double fill;
} jw_interpolate_options;

/* x between its elements, of which number i lies at coordinate i. There is an array of coordinates
 * for each of the last n axes. They broadcast to one shape, which stands in for those axes. */
jw_array jw_interpolate(jw_array x, size_t n, const jw_array *coordinates,
                        const jw_interpolate_options *options);

typedef struct {
    size_t size;
    jw_interpolation method; /* JW_INTERPOLATION_LINEAR */
    bool align_corners;      /* the outermost pixels' centres coincide, instead of their edges */
    bool no_antialias;       /* shrinking samples x, instead of averaging over it */
    uint16_t reserved;       /* 0 */
} jw_resize_options;

/* x with new lengths for its last axes, as Pillow resizes. A length of -1 keeps its axis, so a
 * picture with channels takes jw_dims(height, width, -1). */
jw_array jw_resize(jw_array x, jw_shape lengths, const jw_resize_options *options);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
