/* Named ranges of a thread's time, for NVIDIA's profilers. They nest, and cost next to nothing
 * unless a profiler is attached. */
#pragma once

void range_begin(const char *name);
void range_end(void);
