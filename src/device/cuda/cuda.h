/* NVIDIA GPUs as devices. A build without the CUDA toolkit has none. No lock is needed. */
#pragma once

#include "device/device.h"

int cuda_device_count(void);
jw_status cuda_open(struct device *self, int ordinal, interpreter_finder *find);

/* Why there is no GPU, or "". */
const char *cuda_problem(void);

/* As 1000 * major + 10 * minor; 0 without a driver. */
int cuda_driver_version(void);
