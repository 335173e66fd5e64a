/* Files that the build puts inside the library: kernel sources, and the GPU's interpreters. */
#pragma once

#include "base/bytes.h"

/* Null if there is none of that name. */
byte_view embedded_file(const char *name);
