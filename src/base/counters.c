#include "base/counters.h"

#include <string.h>

struct counters counters;

int64_t counter_named(const char *name)
{
#define RETURN_IF_NAMED(counter)     \
    if (strcmp(name, #counter) == 0) \
        return counters.counter;
    COUNTERS(RETURN_IF_NAMED)
    return -1;
}
