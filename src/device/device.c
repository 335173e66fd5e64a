#include "device/device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/settings.h"
#include "device/cpu/cpu.h"
#include "device/cuda/cuda.h"

static struct device *devices[MAX_DEVICES];
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER; /* taken before the graph lock */
static bool forked;

static void note_fork(void)
{
    forked = true;
    unlock_graph();
}

static void watch_for_fork(void) { pthread_atfork(lock_graph, unlock_graph, note_fork); }

/* Neither CUDA's state nor our background threads survive a fork. */
static jw_status begin_use(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
    if (forked)
        return fail(JW_ERR_DEVICE, "this process is a fork of one that had used a device; "
                                   "fork before the first use, or call exec");
    return JW_OK;
}

bool is_forked_child(void) { return forked; }
struct device *opened_device(int number) { return devices[number]; }

int gpu_count(void)
{
    unlock_graph();
    int count = cuda_device_count();
    lock_graph();
    return count < MAX_DEVICES - 1 ? count : MAX_DEVICES - 1;
}

static jw_status create_device(int number, interpreter_finder *find)
{
    struct device *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    self->number = number;
    jw_status status = number == CPU_DEVICE ? cpu_open(self) : cuda_open(self, number - 1, find);
    if (status != JW_OK) {
        free(self);
        return status;
    }
    lock_graph();
    devices[number] = self;
    unlock_graph();
    return JW_OK;
}

jw_status open_device(int number, interpreter_finder *find, struct device **opened)
{
    jw_status status = JW_OK;
    if (number < 0 || number >= MAX_DEVICES)
        return fail(JW_ERR_DEVICE, "there is no GPU %d", number - 1);
    if (!devices[number]) {
        unlock_graph();
        status = begin_use();
        if (status == JW_OK) {
            pthread_mutex_lock(&opening);
            status = devices[number] ? JW_OK : create_device(number, find);
            pthread_mutex_unlock(&opening);
        }
        lock_graph();
    }
    *opened = devices[number];
    return status;
}

int default_device(void)
{
    const char *name = settings.device;
    if (!name || strcmp(name, "cpu") == 0)
        return !name && gpu_count() > 0 ? 1 : CPU_DEVICE;
    const char *colon = strchr(name, ':');
    return 1 + (colon ? (int)strtol(colon + 1, NULL, 10) : 0);
}

jw_status stream_on(struct device *self, stream **found)
{
    stream *mine = &self->streams[this_seat];
    if (forked)
        return begin_use();
    if (!mine->state) {
        *mine = (stream){.device = self, .seat = this_seat};
        TRY(self->backend->open_stream(mine));
    }
    *found = mine;
    return JW_OK;
}

jw_status stream_wait(stream *self)
{
    unlock_graph();
    jw_status status = self->device->backend->wait(self);
    lock_graph();
    int64_t length = self->fault->length, index = self->fault->index;
    if (status != JW_OK || length == 0)
        return status;
    self->fault->length = 0;
    return fail(JW_ERR_INDEX, "index %" PRId64 " was out of range for length %" PRId64, index,
                length);
}
