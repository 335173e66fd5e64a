#include "samples.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cache/folder.h"

static void fill_value(uint8_t value[SAMPLE_BYTES], int number)
{
    for (int i = 0; i < SAMPLE_BYTES; i++)
        value[i] = (uint8_t)(number * (i + 1) / 7);
}

bool put_sample(disk_cache cache, int number)
{
    uint8_t value[SAMPLE_BYTES];
    fill_value(value, number);
    return cache_put(cache, (byte_view){&number, sizeof number}, (byte_view){value, sizeof value});
}

lookup get_sample(disk_cache cache, int number)
{
    byte_buffer found;
    if (!cache_get(cache, (byte_view){&number, sizeof number}, &found))
        return MISS;
    uint8_t value[SAMPLE_BYTES];
    fill_value(value, number);
    bool right = found.size == sizeof value && memcmp(found.data, value, sizeof value) == 0;
    free(found.data);
    return right ? HIT : WRONG_VALUE;
}

sample_path path_of_sample(int number)
{
    cache_name name = cache_entry_name((byte_view){&number, sizeof number});
    sample_path path;
    snprintf(path.text, sizeof path.text, "cache/%s", name.text);
    return path;
}

void set_last_use(const char *path, time_t when)
{
    struct timespec times[2] = {{.tv_sec = when}, {.tv_sec = when}};
    assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
}

cache_usage usage_of(disk_cache cache)
{
    cache_usage usage;
    assert_int_equal(cache_measure(cache, &usage), JW_OK);
    return usage;
}
