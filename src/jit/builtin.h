/* The GPU's interpreters. They must come from the NVRTC that compiles the other kernels, since two
 * versions' math libraries may round differently. */
#pragma once

#include "device/device.h"

/* The one built with the library if it matches, else from the disk cache, else compiled and cached:
 * the only compile that a program can be made to wait for. */
interpreter_finder find_interpreter;
