/* One array in NumPy's format: a file of its own, or a member of an .npz archive. */
#pragma once

#include "io/elements.h"

jw_status npy_read(source *from, loaded_array *loaded);

/* All that comes before the elements. */
typedef struct {
    char bytes[320];
    size_t size;
} npy_header;

/* `name` is the file or member, for messages. */
jw_status npy_header_for(const node *array, const char *name, npy_header *header);
