/* uthash, hashing with XXH3 and surviving a failed allocation: an item that could not be added has
 * a null `hh.tbl`. Keys are always compared in full. */
#pragma once

#include <xxhash.h>

#ifndef HASH_FUNCTION /* the tests force collisions */
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#endif
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
