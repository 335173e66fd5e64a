"""Values to fill operands with. Each filling takes a generator, a dtype and a shape."""

import numpy as np

from dtypes import BF16, BOOL, FLOATS, INTEGERS, UNSIGNED, cast

NOT_FINITE = [np.nan, -np.nan, np.inf, -np.inf]


def sprinkle(rng, values, specials, shares):
    chosen = rng.random(values.shape) < rng.choice(shares)
    return np.where(chosen, rng.choice(np.array(specials, values.dtype), values.shape), values)


def special_floats(dtype):
    limits = np.finfo(dtype.numpy)
    greatest = 255 * 2.0**120 if dtype is BF16 else float(limits.max)
    least = 2.0**-133 if dtype is BF16 else float(limits.smallest_subnormal)
    sizes = [0.0, 0.5, 1, 2, 2.5, 300, 2.0**31, 2.0**63, least, limits.smallest_normal, greatest]
    return NOT_FINITE + sizes + [-size for size in sizes]


def wild(rng, dtype, shape):
    """Anything that the dtype holds, its extremes and special values above all."""
    if dtype is BOOL:
        return np.asarray(rng.random(shape) < rng.choice([0.1, 0.5, 0.9]))
    if dtype in INTEGERS:
        least, greatest = np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max
        values = rng.integers(least, greatest, shape, dtype.numpy, endpoint=True)
        small = list(range(max(least, -4), 10))
        values = sprinkle(rng, np.asarray(values), small, [0.2, 0.9])
        return sprinkle(rng, values, [least, least + 1, 0, greatest - 1, greatest], [0, 0.3])
    values = np.asarray(rng.normal(size=shape) * rng.choice([0.5, 3, 40]))
    return cast(sprinkle(rng, values, special_floats(dtype), [0, 0.3, 0.8]), dtype)


def with_a_sign(rng, dtype, shape):
    """Anything but NaN, whose sign is not promised."""
    values = wild(rng, dtype, shape)
    return np.where(np.isnan(values), np.ones_like(values), values)


def small(rng, dtype, shape):
    """Few and finite values, so that ties are common and sums are exact in any order."""
    values = rng.integers(0 if dtype in (BOOL, *UNSIGNED) else -4, 5, shape)
    return cast(values / 2 if dtype in FLOATS else values, dtype)


def with_specials(rng, dtype, values):
    return sprinkle(rng, values, [*NOT_FINITE, -0.0], [0, 0, 0.1]) if dtype in FLOATS else values


def tame(rng, dtype, shape):
    return with_specials(rng, dtype, small(rng, dtype, shape))


def terms(rng, dtype, shape):
    """What sums to the same in any order. Integers do even if they wrap."""
    return (tame if dtype in FLOATS else wild)(rng, dtype, shape)


def factors(rng, dtype, shape):
    """Likewise for products."""
    if dtype not in FLOATS:
        return wild(rng, dtype, shape)
    values = rng.choice([1, -1, 2, -2, 0.5, -0.5], shape)
    return with_specials(rng, dtype, cast(values, dtype))


def mixed(rng, dtype, shape):
    return (wild if rng.random() < 0.5 else tame)(rng, dtype, shape)


def between(low, high):
    """Integers from low to high - 1, as far as the dtype holds them."""

    def filling(rng, dtype, shape):
        least, greatest = np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max
        return cast(rng.integers(max(low, least), min(high, greatest + 1), shape), dtype)

    return filling
