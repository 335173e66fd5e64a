/* Where the files that are installed with the library lie. */
#pragma once

#include <limits.h>

/* Use it within the expression that makes it. */
typedef struct {
    char text[PATH_MAX + 64];
} private_path;

private_path private_file(const char *name);
