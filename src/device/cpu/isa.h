/* What is built once for each instruction set. */
#pragma once

#include "kernels/contract.h"

typedef struct {
    const char *target;          /* as -march names it */
    cpu_kernel *interpreters[2]; /* with 32-bit cells, and with 64 */
    math_routine *const (*math)[2];
} instruction_set;

const instruction_set *best_instruction_set(void);
