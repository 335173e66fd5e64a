#include "jit/journal.h"

#include "base/counters.h"

void journal_program(const program *fresh, const char *cause)
{
    (void)fresh, (void)cause;
    counters.programs++;
}
