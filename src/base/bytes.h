/* Runs of bytes, borrowed or owned. */
#pragma once

#include <stddef.h>

typedef struct {
    const void *data;
    size_t size;
} byte_view;

typedef struct {
    char *data; /* from malloc */
    size_t size;
} byte_buffer;

static inline byte_view view_of(byte_buffer bytes) { return (byte_view){bytes.data, bytes.size}; }

/* Splits up to `most` bytes off the front. */
static inline byte_view take_bytes(byte_view *rest, size_t most)
{
    byte_view front = {rest->data, rest->size < most ? rest->size : most};
    if (front.size > 0)
        *rest = (byte_view){(const char *)rest->data + front.size, rest->size - front.size};
    return front;
}
