/* Reading manifests. */
#pragma once

#include <stdbool.h>

/* Interns each line's program. It reports every line that is damaged, and reads on. */
bool read_manifest(const char *path);

/* Whether the manifests so far pass the limit together. Reading stops there. */
bool has_too_many_kernels(void);
