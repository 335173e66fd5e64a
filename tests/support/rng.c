#include "support/rng.h"

uint64_t rng_bits(rng *random)
{
    uint64_t z = random->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

int64_t rng_between(rng *random, int64_t low, int64_t high)
{
    return low + (int64_t)(rng_bits(random) % (uint64_t)(high - low + 1));
}

int rng_below(rng *random, int64_t limit) { return (int)rng_between(random, 0, limit - 1); }

bool rng_one_in(rng *random, int odds) { return rng_below(random, odds) == 0; }

double rng_real(rng *random, double low, double high)
{
    return low + (high - low) * (double)(rng_bits(random) >> 11) * 0x1p-53;
}
