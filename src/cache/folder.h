/* The cache's folder: whether to trust it, and which of its files are ours.
 *
 *     <id>.jwk               an entry
 *     <random id>.jwk-draft  an entry being written, or one whose writer was killed
 *     usage.jwk-tally        see evict.c
 *
 * Files are reached through the descriptor that was checked, so renaming the path gains nothing.
 * Functions that return `int` give 0 or an error number, for cache_strerror. */
#pragma once

#include <sys/stat.h>

#include "cache/cache.h"

#define CACHE_ENTRY_SUFFIX ".jwk"
#define CACHE_DRAFT_SUFFIX ".jwk-draft"
#define CACHE_TALLY_NAME "usage.jwk-tally"

enum { CACHE_UNTRUSTED = -1 }; /* an error number beside errno's */
const char *cache_strerror(int error);

typedef struct {
    char text[CACHE_ID_LENGTH + sizeof CACHE_DRAFT_SUFFIX];
} cache_name;

cache_name cache_entry_name(byte_view key);
int cache_draft_name(cache_name *name);
bool cache_name_is(const char *name, const char *suffix); /* an id, then exactly this suffix */

/* Entries hold code that will run, so only this user and root may be able to change them. */
bool cache_trusts(const struct stat *file);

int cache_folder_open(const char *path, int *folder);
int cache_folder_create(const char *path, int *folder); /* opens it too */

typedef struct {
    cache_name name;
    bool is_draft;
    uint64_t size;
    struct timespec last_use;
} cache_file;

typedef struct {
    cache_file *files; /* the caller's to free, on failure too */
    size_t count, room;
} cache_listing;

/* The entries and drafts, least recently used first. */
int cache_folder_list(int folder, cache_listing *listing);
