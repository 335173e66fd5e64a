/* The disk cache: keys to bytes. It is optional and untrusted, so every failure is a miss.
 *
 * An entry is one checksummed file that holds its full key and is published by a rename, so any
 * number of threads and processes share a folder without locks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

typedef struct {
    const char *folder; /* NULL: no cache */
    uint64_t capacity;  /* in bytes; the least recently used entries go first */
} disk_cache;

/* On a hit, *value is the caller's to free. */
bool cache_get(disk_cache cache, byte_view key, byte_buffer *value);

/* Returns whether the entry was stored. The first failure in a process prints a warning. */
bool cache_put(disk_cache cache, byte_view key, byte_view value);
