/* Getting and putting: the half of the cache that never raises an error. */
#include "cache/cache.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cache/entry.h"
#include "cache/evict.h"

static void warn_once(disk_cache cache, const char *action, int error)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        warn("cannot %s the kernel cache %s: %s; set JITWELD_CACHE_DIR to use another folder",
             action, cache.folder, cache_strerror(error));
}

static bool same_bytes(byte_view a, byte_view b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static bool get(int folder, byte_view key, byte_buffer *value)
{
    cache_name name = cache_entry_name(key);
    cache_contents found;
    if (!cache_entry_read(folder, name.text, &found))
        return false;
    if (!same_bytes(found.key, key)) {
        free(found.storage);
        return false;
    }
    memmove(found.storage, found.value.data, found.value.size);
    *value = (byte_buffer){found.storage, found.value.size};
    /* Records the use. In a read-only cache that fails, and nothing is evicted there either. */
    utimensat(folder, name.text, NULL, AT_SYMLINK_NOFOLLOW);
    return true;
}

bool cache_get(disk_cache cache, byte_view key, byte_buffer *value)
{
    if (!cache.folder)
        return false;
    int folder;
    int error = cache_folder_open(cache.folder, &folder);
    if (error == CACHE_UNTRUSTED)
        warn_once(cache, "trust", error);
    if (error)
        return false;
    bool hit = get(folder, key, value);
    close(folder);
    return hit;
}

static int put(disk_cache cache, byte_view key, byte_view value)
{
    int folder;
    int error = cache_folder_create(cache.folder, &folder);
    if (error)
        return error;
    error = cache_entry_write(folder, key, value);
    if (!error)
        cache_charge(folder, cache_entry_size(key, value), cache.capacity);
    close(folder);
    return error;
}

bool cache_put(disk_cache cache, byte_view key, byte_view value)
{
    /* The settings rule these out, so they deserve no warning. */
    if (!cache.folder || cache_footprint(cache_entry_size(key, value)) > cache.capacity)
        return false;
    int error = put(cache, key, value);
    if (error)
        warn_once(cache, "write to", error);
    return !error;
}
