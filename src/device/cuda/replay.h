/* Launching a batch of kernels and calls as one CUDA graph. See `backend`. */
#pragma once

#include "device/device.h"

jw_status cuda_replay(stream *self, void **recording, const launch *work, u32 count,
                      bool *has_launched);
void cuda_forget(void *recording);
