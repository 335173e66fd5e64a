/* The names that a file holds, in its order, each with the place where its format finds it. */
#pragma once

#include <jitweld.h>

#include "base/table.h"

enum { MAX_NAMES = 1 << 20, MAX_NAME_BYTES = 4096 /* when saving */ };

typedef struct {
    size_t place;
    bool repeated; /* the file has this name again, which only matters if someone asks for it */
    UT_hash_handle hh;
    char name[];
} catalog_entry;

typedef struct {
    const char *path; /* for messages */
    catalog_entry *entries;
} catalog;

jw_status catalog_add(catalog *self, const char *name, size_t length, size_t place);
const catalog_entry *catalog_lookup(const catalog *self, const char *name); /* or NULL */

/* Refuses a name that is absent or repeated. A NULL name asks for the only one. */
jw_status catalog_find(const catalog *self, const char *name, const catalog_entry **found);

/* As jw_names_in returns them; or NULL, and an error. */
char **catalog_names(const catalog *self);

void catalog_empty(catalog *self);
