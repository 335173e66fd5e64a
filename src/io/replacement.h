/* A new file that takes a path's place all at once, or not at all. */
#pragma once

#include <jitweld.h>
#include <limits.h>

typedef struct {
    FILE *file;       /* to write to */
    const char *path; /* as given, for messages */
    int folder;
    char name[NAME_MAX + 1]; /* in the folder, once links are followed */
    char temporary[32];      /* the new file's name until then; "" while it has none */
} replacement;

/* Finish it whether or not this succeeds. */
jw_status replacement_start(replacement *self, const char *path);

/* If all went well so far, puts the new file on the disk and in place. Else leaves no trace. */
jw_status replacement_finish(replacement *self, jw_status so_far);
