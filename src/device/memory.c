#include "device/memory.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/counters.h"
#include "base/error.h"
#include "base/settings.h"
#include "device/foreign.h"

/* Sizes round up to one of sixteen steps between powers of two, and waste at most a sixteenth. */
static unsigned size_class_of(size_t size)
{
    size_t last = size > 1024 ? size - 1 : 1023;
    unsigned shift = 59 - (unsigned)__builtin_clzl(last);
    return shift * 16 + (unsigned)(last >> shift & 15);
}

static size_t capacity_of(unsigned size_class)
{
    return (size_t)(17 + size_class % 16) << size_class / 16;
}

static uint64_t bit_of(const stream *self) { return UINT64_C(1) << self->seat; }

jw_status buffer_will_read(buffer *self, stream *reader)
{
    if (!(self->users & bit_of(reader)))
        TRY(self->device->backend->follow(reader, &self->device->streams[self->writer]));
    self->users |= bit_of(reader);
    return JW_OK;
}

jw_status buffer_will_write(buffer *self, stream *writer)
{
    for (uint64_t others = self->users & ~bit_of(writer); others; others &= others - 1)
        TRY(self->device->backend->follow(writer, &self->device->streams[__builtin_ctzl(others)]));
    self->users = bit_of(writer);
    self->writer = (uint8_t)writer->seat;
    return JW_OK;
}

static void release_idle_buffers(stream *self)
{
    pool *from = &self->device->pool;
    for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
        for (buffer *idle; (idle = from->idle[size_class]);) {
            if (buffer_will_write(idle, self) != JW_OK)
                return;
            from->idle[size_class] = idle->next_idle;
            from->idle_bytes -= capacity_of(size_class);
            counters.reserved_bytes -= (int64_t)capacity_of(size_class);
            self->device->backend->release(self, idle->memory);
            free(idle);
        }
}

static bool is_past_limit(size_t bytes)
{
    return settings.memory_limit && bytes > (size_t)settings.memory_limit;
}

/* Idle memory of other sizes goes back when it is in the way, or far more than was ever in use. */
static void *allocate(stream *self, size_t capacity)
{
    struct device *owner = self->device;
    const size_t slack = (size_t)256 << 20;
    if (is_past_limit(owner->pool.busy_bytes + owner->pool.idle_bytes + capacity) ||
        owner->pool.idle_bytes > 2 * owner->pool.most_busy_bytes + slack)
        release_idle_buffers(self);
    void *memory = owner->backend->allocate(owner, capacity);
    if (memory)
        return memory;
    release_idle_buffers(self);
    return owner->backend->allocate(owner, capacity);
}

static jw_status add_idle_buffer(stream *self, size_t size)
{
    pool *to = &self->device->pool;
    unsigned size_class = size_class_of(size);
    buffer *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return fail_no_memory();
    void *memory = allocate(self, capacity_of(size_class));
    if (!memory) {
        free(fresh);
        return fail(JW_ERR_MEMORY, "%s has no room for %zu bytes; arrays hold %zu there",
                    self->device->name, size, to->busy_bytes);
    }
    *fresh = (buffer){.memory = memory, .device = self->device, .size_class = (uint16_t)size_class};
    to->idle[size_class] = fresh;
    to->idle_bytes += capacity_of(size_class);
    counters.reserved_bytes += (int64_t)capacity_of(size_class);
    return JW_OK;
}

jw_status buffer_new(stream *writer, size_t size, buffer **made)
{
    pool *from = &writer->device->pool;
    unsigned size_class = size_class_of(size);
    if (is_past_limit(from->busy_bytes + size))
        return fail(JW_ERR_MEMORY,
                    "%zu more bytes would pass the memory_limit of %" PRId64 "; arrays hold %zu",
                    size, settings.memory_limit, from->busy_bytes);
    if (!from->idle[size_class])
        TRY(add_idle_buffer(writer, size));
    buffer *self = from->idle[size_class];
    TRY(buffer_will_write(self, writer));
    from->idle[size_class] = self->next_idle;
    from->idle_bytes -= capacity_of(size_class);
    from->busy_bytes += capacity_of(size_class);
    if (from->busy_bytes > from->most_busy_bytes)
        from->most_busy_bytes = from->busy_bytes;
    counters.live_bytes += (int64_t)size;
    if (counters.live_bytes > counters.peak_bytes)
        counters.peak_bytes = counters.live_bytes;
    self->size = size;
    self->references = 1;
    *made = self;
    return JW_OK;
}

void buffer_release(buffer *self)
{
    if (--self->references > 0)
        return;
    if (self->foreign) {
        self->next_idle = released_foreign;
        released_foreign = self;
        return;
    }
    pool *to = &self->device->pool;
    self->next_idle = to->idle[self->size_class];
    to->idle[self->size_class] = self;
    to->busy_bytes -= capacity_of(self->size_class);
    to->idle_bytes += capacity_of(self->size_class);
    counters.live_bytes -= (int64_t)self->size;
}
