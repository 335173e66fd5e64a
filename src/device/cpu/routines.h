/* The routines on the CPU. */
#pragma once

#include "kernels/routine.h"

u64 cpu_routine_scratch(const routine *work);
void cpu_routine(const routine *work, int threads);
