#include <nvtx3/nvToolsExt.h>

#include "device/profiler.h"

void range_begin(const char *name) { nvtxRangePushA(name); }
void range_end(void) { nvtxRangePop(); }
