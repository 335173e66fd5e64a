/* Stands in for this folder in a build without the CUDA toolkit. */
#include "base/error.h"
#include "device/cuda/cuda.h"
#include "device/profiler.h"

int cuda_device_count(void) { return 0; }
int cuda_driver_version(void) { return 0; }
const char *cuda_problem(void) { return "this build has no CUDA support"; }

void range_begin(const char *name) { (void)name; }
void range_end(void) {}

jw_status cuda_open(struct device *self, int ordinal, interpreter_finder *find)
{
    (void)self, (void)find;
    return fail(JW_ERR_DEVICE, "there is no GPU %d: %s", ordinal, cuda_problem());
}
