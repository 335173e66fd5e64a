/* Host memory that a device reaches by itself, and transfers that do not wait. */
#pragma once

#include "device/device.h"
#include "device/mark.h"
#include "device/memory.h"

typedef struct pinned_block {
    buffer *buffer;
    stream_set guests[MAX_DEVICES]; /* its users on other devices, which a buffer does not know */
    bool is_the_programs;           /* to free */
    mark *last_uses;                /* once it is freed */
    struct pinned_block *next;
} pinned_block;

/* The host may write it at once. It drops the lock if freed blocks are in the way. */
jw_status pinned_new(stream *mine, size_t size, pinned_block **made);

/* The block returns to the pool once its transfers are done. On failure it is still there. */
jw_status pinned_free(pinned_block *self);

pinned_block *pinned_block_at(const void *address); /* the one that holds it, or NULL */

/* Returns freed blocks to their pools, if their transfers are done or else by waiting. */
void pinned_collect(bool waiting);

/* The host's end of these may be any memory. */
jw_status enqueue_upload(stream *on, void *to, const void *from, size_t bytes);
jw_status enqueue_download(stream *on, void *to, const void *from, size_t bytes);
