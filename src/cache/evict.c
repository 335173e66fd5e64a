/* Listing the folder at every put would be quadratic, so its users keep a running total. The total
 * is the *length* of the tally file, one byte for each block in use: appends are atomic, so they
 * add to it without a lock, and there are no contents to damage.
 *
 * The tally only says when to look. It drifts (a replaced entry counts twice, a killed writer's
 * not at all), and each eviction sets it right from a real listing. */
#include "cache/evict.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 4096,
    DRAFT_LIFETIME_SECONDS = 3600, /* no living writer takes this long */
};

static uint64_t blocks_of(uint64_t bytes) { return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES; }

/* An emptied entry counts too, or no limit would ever remove it. */
uint64_t cache_footprint(uint64_t file_size)
{
    return file_size ? blocks_of(file_size) * BLOCK_BYTES : BLOCK_BYTES;
}

/* ---- The tally: without one, it reads as 0 and every put looks for itself ------------------- */

static int tally_open(int folder, int flags)
{
    return openat(folder, CACHE_TALLY_NAME,
                  flags | O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
}

static uint64_t tally_read(int tally)
{
    struct stat status;
    return tally >= 0 && fstat(tally, &status) == 0 ? (uint64_t)status.st_size * BLOCK_BYTES : 0;
}

static bool tally_add(int tally, uint64_t bytes)
{
    static const char marks[256];
    for (uint64_t left = blocks_of(bytes); left > 0;) {
        ssize_t count = write(tally, marks, left < sizeof marks ? left : sizeof marks);
        if (count <= 0)
            return false;
        left -= (uint64_t)count;
    }
    return true;
}

/* What others added since the tally read `before` may be missing from `listed`, so it stays. */
static bool tally_correct(int tally, uint64_t before, uint64_t listed)
{
    uint64_t now = tally_read(tally);
    uint64_t added = now > before ? now - before : 0;
    return ftruncate(tally, (off_t)blocks_of(listed + added)) == 0;
}

/* ---- Eviction ----------------------------------------------------------------------------- */

static uint64_t footprint_of_entries(cache_listing listing)
{
    uint64_t total = 0;
    for (size_t i = 0; i < listing.count; i++)
        if (!listing.files[i].is_draft)
            total += cache_footprint(listing.files[i].size);
    return total;
}

static void sweep_drafts(int folder, cache_listing listing)
{
    time_t abandoned = time(NULL) - DRAFT_LIFETIME_SECONDS;
    for (size_t i = 0; i < listing.count; i++)
        if (listing.files[i].is_draft && listing.files[i].last_use.tv_sec < abandoned)
            unlinkat(folder, listing.files[i].name.text, 0);
}

/* A reader that has an entry open keeps it, so nothing here needs to know about readers. */
static int remove_oldest(int folder, cache_listing listing, uint64_t limit, uint64_t *in_use,
                         cache_usage *removed)
{
    for (size_t i = 0; i < listing.count && limit < *in_use; i++) {
        const cache_file *file = &listing.files[i];
        if (file->is_draft)
            continue;
        if (unlinkat(folder, file->name.text, 0) != 0 && errno != ENOENT)
            return errno;
        *in_use -= cache_footprint(file->size);
        removed->entries++;
        removed->bytes += file->size;
    }
    return 0;
}

static int evict(int folder, int tally, uint64_t limit, cache_usage *removed)
{
    uint64_t tallied = tally_read(tally);
    cache_listing listing;
    int error = cache_folder_list(folder, &listing);
    if (!error) {
        uint64_t in_use = footprint_of_entries(listing);
        sweep_drafts(folder, listing);
        error = remove_oldest(folder, listing, limit, &in_use, removed);
        if (tally >= 0 && !tally_correct(tally, tallied, in_use))
            unlinkat(folder, CACHE_TALLY_NAME, 0);
    }
    free(listing.files);
    return error;
}

int cache_evict(int folder, uint64_t limit, cache_usage *removed)
{
    int tally = tally_open(folder, 0);
    int error = evict(folder, tally, limit, removed);
    if (tally >= 0)
        close(tally);
    return error;
}

void cache_charge(int folder, uint64_t file_size, uint64_t capacity)
{
    int tally = tally_open(folder, O_CREAT);
    bool known = tally_read(tally) > 0 && tally_add(tally, file_size);
    if (!known || tally_read(tally) > capacity) {
        /* Freeing a quarter buys many puts before the next listing. The newest entry must fit. */
        uint64_t limit = capacity - capacity / 4, newest = cache_footprint(file_size);
        evict(folder, tally, limit > newest ? limit : newest, &(cache_usage){0});
    }
    if (tally >= 0)
        close(tally);
}
