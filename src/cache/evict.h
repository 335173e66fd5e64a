/* Keeps a folder within its capacity. */
#pragma once

#include "cache/folder.h"

/* What a file counts against the capacity: whole blocks, as on the disk. */
uint64_t cache_footprint(uint64_t file_size);

/* Accounts for an entry just written, and evicts if the folder may have outgrown its capacity. */
void cache_charge(int folder, uint64_t file_size, uint64_t capacity);

/* Removes the least recently used entries until the rest fit in `limit` bytes. Returns 0 or the
 * first error number. */
int cache_evict(int folder, uint64_t limit, cache_usage *removed);
