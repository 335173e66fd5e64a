/* SplitMix64: the same test inputs for a seed on every machine. Draw at most once in an argument
 * list, because compilers evaluate arguments in different orders. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} rng;

uint64_t rng_bits(rng *random);
int64_t rng_between(rng *random, int64_t low, int64_t high); /* both ends included */
int rng_below(rng *random, int64_t limit);
bool rng_one_in(rng *random, int odds);
double rng_real(rng *random, double low, double high);

#define RNG_PICK(random, array) ((array)[rng_below(random, sizeof(array) / sizeof((array)[0]))])
