/* Buffers over memory that the program owns. They are only read, and never enter a pool. */
#pragma once

#include "device/device.h"

/* What a GPU's buffer must be aligned to, so that a pack which starts inside it stays on its page.
 */
enum { GPU_ALIGNMENT = 8 * GPU_WIDTH };

/* A buffer with one reference, whose contents are ready for work on this stream. */
jw_status buffer_over(stream *ready_on, const void *memory, size_t size, buffer **made);

/* Names what to call once the buffer is released and all its readers have finished. */
void buffer_when_done(buffer *self, jw_release_callback *release, void *context);

/* Released buffers, chained by `next_idle`. Whoever next leaves the library takes them. */
extern buffer *released_foreign;

/* Without the lock: waits for their readers, and tells their owners. */
void return_to_owners(buffer *released);
