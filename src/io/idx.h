/* IDX, the format of MNIST, plain or gzipped. */
#pragma once

#include <jitweld.h>

#include "base/bytes.h"

typedef struct {
    jw_dtype dtype;
    jw_shape shape;
    byte_buffer elements; /* row-major, in the host's byte order */
} host_array;

/* On success the elements are the caller's to free. Makes no public call. */
jw_status idx_read(const char *path, host_array *array);
