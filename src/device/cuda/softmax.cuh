/* From products to weights: the scale, the masks, and a softmax that takes its scores a few at a
 * time. */
#pragma once

#include <float.h>

#include "device/cuda/lines.cuh"

namespace attending
{

template <class Real> struct __align__(sizeof(Real) * NORMALISER_REALS) normaliser
{
    Real top, inverse;
};
template <class Real> struct __align__(VECTOR_BYTES) summary { Real top, inverse, baseline; };
static_assert(sizeof(summary<f64>) == SUMMARY_REALS * sizeof(f64));

/* A weight that is about to be rounded to a half has no use for its last bits. Scores of halves are
 * therefore powers of 2, for the GPU's rough exponential. */
template <class T> INLINE real_for<T> in_score_units(real_for<T> x)
{
    return sizeof(T) == 2 ? x * 1.44269504F : x;
}

template <class T> INLINE real_for<T> exponential(real_for<T> x)
{
    if constexpr (sizeof(T) == 8)
        return exp(x);
    else if constexpr (sizeof(T) == 4)
        return expf(x);
    else
#if __CUDA_ARCH__ >= 800
        return ptx_rough_exp2(x);
#else
        return exp2f(x);
#endif
}

INLINE f32 greater(f32 a, f32 b) { return fmaxf(a, b); }
INLINE f64 greater(f64 a, f64 b) { return fmax(a, b); }

/* These combine what several lanes hold. */
struct greatest {
    template <class Real> METHOD Real operator()(Real a, Real b) const { return greater(a, b); }
};
struct summed {
    template <class Real> METHOD Real operator()(Real a, Real b) const { return a + b; }
};

/* ---- Masks ---- */

template <class T> INLINE real_for<T> masked_by(u8 shows, real_for<T> score)
{
    return shows ? score : -INFINITY;
}

/* The least finite bias is a common stand-in for a mask, and stays finite in any units. */
template <class T> INLINE real_for<T> masked_by(real_for<T> bias, real_for<T> score)
{
    if (sizeof(T) == 2 && bias > -INFINITY && bias < -FLT_MAX / 2)
        bias = -FLT_MAX / 2;
    return BIASED(score, in_score_units<T>(bias));
}

/* Past the end of its sight a row reads its last element again, or else the mask's first, so that
 * no load waits behind a branch. */
template <class T, class Element, class Scores>
INLINE void apply_mask(Scores &scores, const sight *seen, const Element *mask)
{
    scores.each([&](real_for<T> &score, int row, int column) {
        const sight &own = seen[row];
        const Element *line = mask + (own.end > 0 ? own.mask : 0);
        score = masked_by<T>(line[(i64)min(column, max(own.end - 1, 0)) * own.mask_step], score);
    });
}

template <class T, class Scores>
INLINE void turn_into_scores(Scores &products, const attention &work)
{
    real_for<T> scale = in_score_units<T>((real_for<T>)work.scale);
    products.each([&](real_for<T> &product, int, int) { product *= scale; });
}

/* `seen` has a sight for each of the rows that the scores' `each` tells of. */
template <class T, class Scores>
INLINE void hide_unseen(Scores &scores, const attention &work, const sight *seen)
{
    using Real = real_for<T>;
    if (work.mask.first && work.mask_is_bool)
        apply_mask<T>(scores, seen, (const u8 *)work.mask.first);
    else if (work.mask.first)
        apply_mask<T>(scores, seen, (const Real *)work.mask.first);
    scores.each([&](Real &score, int row, int column) {
        score = is_in_sight(seen[row], column) ? score : -INFINITY;
    });
}

/* ---- One query's softmax ---- */

/* Weights are taken against the highest score so far. */
template <class T> struct running_softmax {
    using Real = real_for<T>;
    Real top = -INFINITY, sum = 0;

    METHOD Real finite_top() const { return top == -INFINITY ? 0 : top; }

    /* Gives the factor by which all that was weighed so far must shrink. */
    METHOD Real rise_to(Real highest)
    {
        Real former = top;
        top = greater(top, highest);
        Real shrink = exponential<T>(former - finite_top());
        sum *= shrink;
        return shrink;
    }

    METHOD Real weigh(Real score)
    {
        Real weight = exponential<T>(score - finite_top());
        sum += weight;
        return weight;
    }

    METHOD normaliser<Real> finished() const { return {finite_top(), sum == 0 ? 0 : 1 / sum}; }
};

} // namespace attending
