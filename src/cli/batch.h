/* Compiles every interned program, and the built-in kernels, for some targets, in parallel. */
#pragma once

#include "device/toolchain.h"

/* Shows its progress and a summary. False if something is not in the cache afterwards. */
bool compile_batch(const toolchain *const *targets, size_t target_count, int jobs);
