#pragma once

#include "device/sharing.h"

extern const sharing cuda_sharing;
