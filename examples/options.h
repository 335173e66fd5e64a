/* The flags of sgd and sgd_parallel. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *data, *save, *resume;
    int64_t epochs, batch, seed;
    double rate;
} options;

/* A mistake, or --help, ends the program. */
options parse_options(int argc, char **argv, const char *synopsis);
