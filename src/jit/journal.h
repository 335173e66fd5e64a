/* What happens when a program is needed for the first time. */
#pragma once

#include "jit/program.h"

void journal_program(const program *fresh, const char *cause);
