/* Included ahead of the library's tables, it makes all their keys collide. */
#pragma once

#define HASH_FUNCTION(key, size, hash) ((hash) = 0)
