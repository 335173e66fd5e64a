/* Launching kernels on a GPU: one at a time, or a batch of them as a CUDA graph. */
#pragma once

#include "device/device.h"

jw_status cuda_launch(stream *self, const launch *work);
jw_status cuda_replay(stream *self, void **recording, const launch *work, u32 count);
void cuda_forget(void *recording);
