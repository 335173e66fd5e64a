#include "arguments.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t parse_integer(const char *name, const char *text, int64_t least, int64_t most)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end != '\0' || value < least || value > most)
        errx(EXIT_USAGE, "%s needs a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
             name, least, most, text);
    return value;
}

static double parse_above(double bound, const char *wanted, const char *name, const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end != '\0' || !isfinite(value) || value <= bound)
        errx(EXIT_USAGE, "%s needs %s, not \"%s\"", name, wanted, text);
    return value;
}

double parse_number(const char *name, const char *text)
{
    return parse_above(-INFINITY, "a number", name, text);
}

double parse_positive(const char *name, const char *text)
{
    return parse_above(0, "a positive number", name, text);
}

void expect_arguments(int argc, char **argv, int least, int most, const char *usage)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        }
        if (strncmp(argv[i], "--", 2) == 0 || i > most) {
            warnx("unexpected argument \"%s\"", argv[i]);
            fputs(usage, stderr);
            exit(EXIT_USAGE);
        }
    }
    if (argc <= least) {
        warnx("an argument is missing");
        fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
}
