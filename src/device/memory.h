/* Device memory: counted buffers, drawn from a pool, that order the streams which use them. */
#pragma once

#include <jitweld.h>
#include <stdbool.h>

struct device;
typedef struct stream stream;

typedef struct buffer {
    void *memory; /* from a pool: aligned to 64 bytes, and padded to a multiple of that */
    size_t size;
    struct device *device;
    struct buffer *next_idle;
    uint64_t users; /* the seats whose streams have used it since it was last written */
    uint32_t references;
    uint16_t size_class;
    uint8_t writer; /* a seat */
    bool foreign;   /* see device/foreign.h */
} buffer;

static inline bool is_shared(const buffer *self) { return self->references > 1 || self->foreign; }

enum { SIZE_CLASSES = 64 * 16 };

typedef struct {
    buffer *idle[SIZE_CLASSES];
    size_t busy_bytes, idle_bytes, most_busy_bytes; /* counting the padding */
} pool;

/* A buffer with one reference, which `writer` may write at once. */
jw_status buffer_new(stream *writer, size_t size, buffer **made);

/* The last release returns it to the pool, even while kernels still use it. */
void buffer_release(buffer *self);

/* Call these before enqueueing such a use. */
jw_status buffer_will_read(buffer *self, stream *reader);
jw_status buffer_will_write(buffer *self, stream *writer);
