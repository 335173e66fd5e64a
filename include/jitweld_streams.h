/* Streams, events, callbacks and transfers that do not wait. Part of <jitweld.h>: include that.
 *
 * Here, and for groups, tasks, regions, communicators and the like, an object belongs to no scope:
 * it lives until it is freed. One whose id is 0 is none, which is what a failed call gives, and
 * freeing that does nothing. Freeing one that is in use fails with JW_ERR_BUSY. */
#ifndef JITWELD_STREAMS_H
#define JITWELD_STREAMS_H

#ifndef JITWELD_H
#error "include <jitweld.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* clang-format off */
typedef struct { uint64_t id; } jw_stream;
typedef struct { uint64_t id; } jw_event;
typedef struct { uint64_t id; } jw_inbox;
/* clang-format on */

/* ---- Streams ------------------------------------------------------------------------------ */

/* Work on one stream runs in order, and may overlap with other streams' work. It goes to the stream
 * that is current when it is evaluated. Any array may be used and released on any stream. */
jw_stream jw_stream_new(jw_device device);
jw_status jw_stream_free(jw_stream stream); /* waits for its work */

/* A thread has a current stream on each device, at first one of its own. jw_use_stream makes the
 * stream's device current too, and first evaluates the thread's pending variables. */
jw_stream jw_current_stream(void);
jw_status jw_use_stream(jw_stream stream);

bool jw_stream_done(jw_stream stream); /* whether it has no work left; true on error */

/* Waits for its work, and until its callbacks have run or reached their inboxes. */
jw_status jw_stream_sync(jw_stream stream);

/* ---- Events ------------------------------------------------------------------------------- */

/* An event happens when the work that the stream has been given so far is done. */
jw_event jw_event_new(jw_stream stream);
jw_status jw_event_free(jw_event event);

bool jw_event_done(jw_event event); /* true on error */
jw_status jw_event_sync(jw_event event);
double jw_event_seconds(jw_event from, jw_event to); /* waits for both; NaN on error */

/* The stream's later work waits for an event on its device. The caller does not, unless it is a
 * thread's own stream on the CPU, where callers do the work. */
jw_status jw_stream_follow(jw_stream stream, jw_event event);

/* ---- Callbacks ---------------------------------------------------------------------------- */

/* It is called exactly once, even if the device fails, and after the stream's earlier callbacks to
 * the same inbox. `message` is "" for JW_OK. It may call the library. */
typedef void jw_callback(jw_status status, const char *message, void *context);

/* The library's thread runs the callbacks to no inbox, each in a scope of its own, and with
 * its stream current. */
#define JW_NO_INBOX jw_no_inbox()
jw_inbox jw_no_inbox(void);

/* Calls back when the stream's work so far is done; or evaluates the arrays, and calls back when
 * they are ready. If these fail, they do not call back. */
jw_status jw_when_done(jw_stream stream, jw_inbox inbox, jw_callback *callback, void *context);
jw_status jw_when_ready(size_t n, const jw_array *arrays, jw_inbox inbox, jw_callback *callback,
                        void *context);

/* An inbox keeps callbacks for a thread of yours. Its descriptor is readable while it has any:
 * watch it, but do not read or close it. It is -1 on error. */
jw_inbox jw_inbox_new(void);
jw_status jw_inbox_free(jw_inbox inbox);
int jw_inbox_fd(jw_inbox inbox);

/* Runs the callbacks that have arrived, and returns their number, or -1 on error. If some are due
 * but none has arrived, it waits up to `seconds`, which may be 0 or INFINITY. */
int64_t jw_inbox_poll(jw_inbox inbox, double seconds);

/* ---- Transfers ---------------------------------------------------------------------------- */

/* jw_from_host and jw_to_host as work on the current stream. They return at once, so leave the host
 * memory alone until the stream has done them. */
jw_array jw_from_host_async(jw_dtype dtype, jw_shape shape, const void *data, size_t bytes);
jw_status jw_to_host_async(jw_array x, jw_dtype dtype, void *out, size_t bytes);

/* Host memory that transfers to and from this device use directly; any other is copied through it.
 * It may be freed while they are in flight. NULL on error. */
void *jw_pinned_new(jw_device device, size_t bytes);
jw_status jw_pinned_free(void *memory);

/* ---- Pools -------------------------------------------------------------------------------- */

/* A device keeps released memory for reuse. The settings "memory_limit" and "pinned_limit" cap what
 * these hold. */
typedef enum { JW_POOL_DEVICE, JW_POOL_PINNED } jw_pool;

/* -1 on error, or if the name is unknown.
 *   "live_bytes"      in use, rounded up to the pool's sizes
 *   "peak_bytes"      the most that "live_bytes" has been
 *   "reserved_bytes"  "live_bytes" plus what is idle
 *   "requests"        blocks handed out
 *   "allocations"     blocks taken from the system */
int64_t jw_pool_counter(jw_device device, jw_pool pool, const char *name);

/* Gives the idle memory back to the system, waiting for work that still uses it. */
jw_status jw_pool_trim(jw_device device, jw_pool pool);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
