/* Runs a program as a user would, in the current folder. */
#pragma once

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

typedef struct {
    int status;
    char out[2048], err[2048];
} outcome;

/* The first argument is the program's path, and the last is NULL. */
outcome run_command(const char *const *arguments);

/* What follows the first `marker`, which the text must hold. */
const char *after(const char *text, const char *marker);
