/* What streams, callbacks, workers and regions gain and cost. */
#include <stdlib.h>
#include <string.h>

#include "measures.h"

static const char usage[] =
    "usage: bench-concurrency [--small] [MEASURE...]\n"
    "Prints lines of JSON for pipeline, callbacks, runs, metering, regions and all_reduce\n"
    "(by default all). --small makes the data 64 times smaller. JITWELD_DEVICE chooses the "
    "device.\n";

static const struct {
    const char *name;
    void (*run)(void);
} measures[] = {{"pipeline", measure_pipeline}, {"callbacks", measure_callbacks},
                {"runs", measure_runs},         {"metering", measure_metering},
                {"regions", measure_regions},   {"all_reduce", measure_all_reduce}};

enum { MEASURES = sizeof measures / sizeof *measures };

int64_t shrink = 1;

void settle(void (*step)(void *context), void *context)
{
    const char *jit = getenv("JITWELD_JIT");
    double deadline = now() + (jit && strcmp(jit, "off") == 0 ? 0 : 10);
    int64_t before;
    do {
        before = jw_counter("interpreted_launches");
        step(context);
        give_up_on_error();
    } while (jw_counter("interpreted_launches") > before && now() < deadline);
}

static unsigned measure_named(const char *name)
{
    for (unsigned i = 0; i < MEASURES; i++)
        if (strcmp(name, measures[i].name) == 0)
            return i;
    bool asked = strcmp(name, "--help") == 0;
    fputs(usage, asked ? stdout : stderr);
    exit(asked ? 0 : 2);
}

int main(int argc, char **argv)
{
    unsigned chosen = 0;
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--small") == 0)
            shrink = 64;
        else
            chosen |= 1U << measure_named(argv[i]);
    for (unsigned i = 0; i < MEASURES; i++)
        if (!chosen || chosen >> i & 1)
            measures[i].run();
}
