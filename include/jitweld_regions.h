/* Regions: memory that the host and a device share. Part of <jitweld.h>: include that.
 *
 * Each side has a copy. The library tracks which blocks of 64 KiB are stale, and moves only those,
 * when they are needed. */
#ifndef JITWELD_REGIONS_H
#define JITWELD_REGIONS_H

#ifndef JITWELD_H
#error "include <jitweld.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* clang-format off */
typedef struct { uint64_t id; } jw_region;
/* clang-format on */

jw_region jw_region_new(jw_dtype dtype, jw_shape shape); /* zeros, on the current device */
jw_status jw_region_free(jw_region region);

/* ---- The host's side ---------------------------------------------------------------------- */

typedef enum {
    JW_ACCESS_READ,
    JW_ACCESS_WRITE,    /* and read */
    JW_ACCESS_OVERWRITE /* you write every element, so the old ones are not fetched */
} jw_access;

/* Acquires `count` elements from the row-major position `first`, and gives the address of that one;
 * NULL on error. Addresses never change, but use only what you hold. Readers may overlap; any other
 * overlap fails with JW_ERR_BUSY. Any thread may release a range, naming it exactly. */
void *jw_region_acquire(jw_region region, jw_access access, int64_t first, int64_t count);
jw_status jw_region_release(jw_region region, int64_t first, int64_t count);

/* ---- The device's side -------------------------------------------------------------------- */

/* The region's present values, which the array keeps whatever happens to the region. It fails while
 * a range is held for writing. */
jw_array jw_region_array(jw_region region);

/* Replaces a slice as jw_with_slice does, or with no ranges all of it. It fails while any range is
 * held. */
jw_status jw_region_set(jw_region region, jw_array value);
jw_status jw_region_set_slice_n(jw_region region, jw_array value, size_t n, const jw_range *ranges);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
