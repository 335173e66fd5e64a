/* A GPU's streams and marks, which are CUDA's streams and events. See `backend`. */
#pragma once

#include "device/device.h"

jw_status cuda_open_stream(stream *self);
void *cuda_native_stream(stream *self);
bool cuda_is_idle(stream *self);
jw_status cuda_wait(stream *self);
bool cuda_wait_until(stream *self, int64_t deadline);
jw_status cuda_lead(stream *self, void *native_follower);
jw_status cuda_follow(stream *self, stream *other);
jw_status cuda_follow_everyone(stream *self);
jw_status cuda_call_on_host(stream *self, void (*call)(void *), void *context);
jw_status cuda_signal(stream *self, atomic_uint *count, u32 value);
jw_status cuda_await_signal(stream *self, atomic_uint *count, u32 value);

/* NVIDIA's libraries may upload the tables of a new handle or plan by the default stream, and
 * return before those arrive. Our streams do not follow that one, so call this after making one. */
jw_status await_library_uploads(const stream *self);

jw_status cuda_place_mark(mark *self);
jw_status cuda_follow_mark(stream *self, const mark *leader);
jw_status cuda_query_mark(const mark *self, bool *reached);
jw_status cuda_await_mark(const mark *self);
jw_status cuda_time_between(const mark *from, const mark *to, time_kind kind, double *seconds);
