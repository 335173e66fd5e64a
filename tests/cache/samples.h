/* Numbered entries whose values can be checked by anyone who knows the number. */
#pragma once

#include "../scratch/scratch.h"
#include "cache/cache.h"

enum { SAMPLE_BYTES = 6000, SAMPLE_FOOTPRINT = 8192, MIB = 1 << 20 };

#define ROOMY ((disk_cache){"cache", 1U << 30})

typedef enum { MISS, HIT, WRONG_VALUE } lookup;

bool put_sample(disk_cache cache, int number);
lookup get_sample(disk_cache cache, int number);

/* Where a sample lies in the folder "cache". */
typedef struct {
    char text[80];
} sample_path;
sample_path path_of_sample(int number);

void set_last_use(const char *path, time_t when);
cache_usage usage_of(disk_cache cache);
