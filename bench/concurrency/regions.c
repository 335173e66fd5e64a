/* Changing a hundredth of a region on one side, and having it on the other, against all of it. The
 * time is the library's: the host's own writes are left out. */
#include "measures.h"

enum { RUNS = 10 };

typedef struct {
    jw_region region;
    int64_t size, run_length; /* in elements */
    int32_t value;            /* the latest to be written */
} scene;

/* Off the blocks' edges, as a program's runs would be. */
static int64_t start_of_run(const scene *self, int run)
{
    return (run * 97L + 13) * self->run_length + run * 1001L + 7;
}

static double write_on_host(scene *self, jw_access access, int64_t first, int64_t count)
{
    double start = now();
    int32_t *range = jw_region_acquire(self->region, access, first, count);
    double elapsed = now() - start;
    give_up_on_error();
    for (int64_t i = 0; i < count; i++)
        range[i] = self->value;
    jw_region_release(self->region, first, count);
    return elapsed;
}

static double bring_to_device(const scene *self)
{
    double start = now();
    jw_release(jw_region_array(self->region));
    jw_sync();
    return now() - start;
}

static double bring_to_host(const scene *self, int64_t expected)
{
    double start = now();
    const int32_t *all = jw_region_acquire(self->region, JW_ACCESS_READ, 0, self->size);
    double elapsed = now() - start;
    give_up_on_error();
    int64_t found = 0;
    for (int64_t i = 0; i < self->size; i++)
        found += all[i] == self->value;
    if (found != expected)
        give_up("wrong result: %ld elements changed, not %ld", (long)found, (long)expected);
    jw_region_release(self->region, 0, self->size);
    return elapsed;
}

static double runs_to_device(scene *self)
{
    double seconds = 0;
    for (int run = 0; run < RUNS; run++)
        seconds += write_on_host(self, JW_ACCESS_WRITE, start_of_run(self, run), self->run_length);
    return seconds + bring_to_device(self);
}

static double all_to_device(scene *self)
{
    return write_on_host(self, JW_ACCESS_OVERWRITE, 0, self->size) + bring_to_device(self);
}

static double runs_to_host(scene *self)
{
    double start = now();
    for (int run = 0; run < RUNS; run++) {
        jw_scope scope = jw_begin();
        int64_t first = start_of_run(self, run);
        jw_region_set_slice(self->region, self->value, jw_span(first, first + self->run_length));
        jw_end(scope);
    }
    return now() - start + bring_to_host(self, RUNS * self->run_length);
}

/* Its kernel is not timed, so this is the copy alone. */
static double all_to_host(scene *self)
{
    jw_region_set(self->region, self->value);
    jw_eval_n(0, NULL);
    jw_sync();
    return bring_to_host(self, self->size);
}

static void check_on_device(const scene *self, int64_t expected)
{
    jw_scope scope = jw_begin();
    jw_array changed = jw_eq(jw_region_array(self->region), self->value);
    if (jw_item_int(jw_count_nonzero(changed, JW_ALL)) != expected)
        give_up("wrong result: the device does not see the change");
    jw_end(scope);
}

static void compare(scene *self, const char *counter, double (*runs)(scene *),
                    double (*all)(scene *))
{
    double some[TRIALS], whole[TRIALS];
    int64_t moved = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        self->value++;
        whole[trial] = all(self);
        self->value++;
        int64_t before = jw_counter(counter);
        some[trial] = runs(self);
        moved = jw_counter(counter) - before;
        check_on_device(self, RUNS * self->run_length);
    }
    report_text("measure", "regions");
    report_integer("region_bytes", self->size * 4);
    report_integer(counter, moved);
    report_number("runs_ms", 1e3 * median(some, TRIALS));
    report_number("all_ms", 1e3 * median(whole, TRIALS));
    report_end();
}

void measure_regions(void)
{
    scene shared = {.size = 256 * MIB / shrink, .run_length = MIB / 4 / shrink};
    shared.region = jw_region_new(JW_I32, jw_dims(shared.size));
    compare(&shared, "uploaded_bytes", runs_to_device, all_to_device);
    compare(&shared, "downloaded_bytes", runs_to_host, all_to_host);
    jw_region_free(shared.region);
}
