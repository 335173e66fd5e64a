/* The CPU as a device. */
#pragma once

#include "device/device.h"

jw_status cpu_open(struct device *self);

/* The best instruction set that this machine has and the library was built for. */
const char *cpu_target(void);
