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
