/* Folders that are shared, moved or unusable. A process warns only once, so each case runs in
 * children, which report through their exit status. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "samples.h"

enum { NOBODY = 65534, SHARED_SAMPLES = 64, GROWTH_SAMPLES = 500 };

typedef bool child_task(disk_cache cache);

static pid_t start(child_task *task, disk_cache cache)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        int log = open("stderr", O_WRONLY | O_CREAT | O_APPEND, 0600);
        _exit(dup2(log, STDERR_FILENO) >= 0 && task(cache) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return child;
}

static int status_of(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void run(child_task *task, disk_cache cache)
{
    assert_int_equal(status_of(start(task, cache)), 0);
}

static void assert_one_warning(const char *cause)
{
    char *text = read_text("stderr");
    int lines = 0;
    for (const char *c = text; *c; c++)
        lines += *c == '\n';
    assert_int_equal(lines, 1);
    assert_contains(text, cause);
    free(text);
}

/* Permissions do not bind root. */
static bool give_up_root(void) { return geteuid() != 0 || setuid(NOBODY) == 0; }

/* Past 1000 bytes, a write fails or raises SIGXFSZ. */
static bool limit_file_size(sighandler_t on_excess)
{
    return signal(SIGXFSZ, on_excess) != SIG_ERR &&
           setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000}) == 0;
}

/* ---- No usable folder --------------------------------------------------------------------- */

static bool always_misses(disk_cache cache)
{
    for (int i = 0; i < 3; i++)
        if (get_sample(cache, i) != MISS || put_sample(cache, i) || get_sample(cache, i) != MISS)
            return false;
    return jw_error() == JW_OK;
}

static bool misses_unprivileged(disk_cache cache) { return give_up_root() && always_misses(cache); }

static bool misses_on_a_full_disk(disk_cache cache)
{
    return limit_file_size(SIG_IGN) && always_misses(cache);
}

static void no_folder_is_silent(void **state)
{
    (void)state;
    run(always_misses, (disk_cache){NULL, MIB});
    assert_int_equal(file_size("stderr"), 0);
}

static void a_file_in_the_folders_place_warns_once(void **state)
{
    (void)state;
    write_file("cache", "mine", 4);
    run(always_misses, ROOMY);
    assert_one_warning("Not a directory");
    assert_int_equal(file_size("cache"), 4);
}

static void a_read_only_folder_warns_once(void **state)
{
    (void)state;
    assert_int_equal(chmod(".", 0755) || mkdir("cache", 0555), 0);
    run(misses_unprivileged, ROOMY);
    assert_one_warning("Permission denied");
}

static void a_full_disk_warns_once_and_leaves_nothing(void **state)
{
    (void)state;
    run(misses_on_a_full_disk, ROOMY);
    assert_one_warning("File too large");
    assert_int_equal(rmdir("cache"), 0);
}

static void a_folder_that_others_can_write_is_refused(void **state)
{
    (void)state;
    const mode_t modes[] = {0770, 0707, 01777};
    assert_true(put_sample(ROOMY, 0));
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        assert_int_equal(chmod("cache", modes[i]), 0);
        run(always_misses, ROOMY);
        assert_one_warning("another user can write");
        cut_file("stderr", 0);
    }
}

static void another_users_folder_is_refused(void **state)
{
    (void)state;
    assert_true(put_sample(ROOMY, 0));
    if (chown("cache", NOBODY, NOBODY) != 0 || geteuid() == NOBODY)
        skip(); /* only root can give a folder away */
    run(always_misses, ROOMY);
    assert_one_warning("another user can write");
}

/* ---- Moved and shared --------------------------------------------------------------------- */

static bool hits_unprivileged(disk_cache cache)
{
    return give_up_root() && get_sample(cache, 0) == HIT && get_sample(cache, 1) == MISS;
}

static void a_moved_read_only_folder_still_hits(void **state)
{
    (void)state;
    sample_path path = path_of_sample(0);
    assert_true(put_sample(ROOMY, 0));
    assert_int_equal(chmod(path.text, 0444) || rename("cache", "moved"), 0);
    assert_int_equal(chmod(".", 0755) || chmod("moved", 0555), 0);
    run(hits_unprivileged, (disk_cache){"moved", MIB});
    assert_int_equal(file_size("stderr"), 0);
}

static bool fills(disk_cache cache)
{
    for (int i = 0; i < SHARED_SAMPLES; i++)
        if (get_sample(cache, i) == WRONG_VALUE || !put_sample(cache, i) ||
            get_sample(cache, i) != HIT)
            return false;
    return true;
}

static void kill_self(int signal_number)
{
    (void)signal_number;
    raise(SIGKILL);
}

static bool dies_mid_write(disk_cache cache) { return limit_file_size(kill_self) && fills(cache); }

static void writers_survive_others_being_killed(void **state)
{
    (void)state;
    enum { WRITERS = 16 };
    pid_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        writers[i] = start(i % 4 == 0 ? dies_mid_write : fills, ROOMY);
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(status_of(writers[i]), i % 4 == 0 ? W_EXITCODE(0, SIGKILL) : 0);
    for (int i = 0; i < SHARED_SAMPLES; i++)
        assert_int_equal(get_sample(ROOMY, i), HIT);
    assert_int_equal(usage_of(ROOMY).entries, SHARED_SAMPLES);
    assert_int_equal(file_size("stderr"), 0);
}

static bool reads_until_done(disk_cache cache)
{
    enum { MOST_READS = 10000000 }; /* in case the writer fails and never says so */
    for (int i = 0; i < MOST_READS && !file_exists("done"); i++)
        if (get_sample(cache, i % GROWTH_SAMPLES) == WRONG_VALUE)
            return false;
    return true;
}

static void growth_stays_under_the_cap_beside_a_reader(void **state)
{
    (void)state;
    disk_cache cache = {"cache", MIB};
    assert_int_equal(mkdir("cache", S_IRWXU), 0);
    write_file("cache/notes.txt", "mine", 4);
    set_last_use("cache/notes.txt", 1000);
    pid_t reader = start(reads_until_done, cache);
    for (int i = 0; i < GROWTH_SAMPLES; i++) {
        assert_true(put_sample(cache, i));
        assert_in_range(usage_of(cache).bytes, 1, MIB);
    }
    write_file("done", "", 0);
    assert_int_equal(status_of(reader), 0);
    assert_in_range(usage_of(cache).bytes, MIB / 2, MIB);
    assert_int_equal(file_size("cache/notes.txt"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(no_folder_is_silent),
        scratch_test(a_file_in_the_folders_place_warns_once),
        scratch_test(a_read_only_folder_warns_once),
        scratch_test(a_full_disk_warns_once_and_leaves_nothing),
        scratch_test(a_folder_that_others_can_write_is_refused),
        scratch_test(another_users_folder_is_refused),
        scratch_test(a_moved_read_only_folder_still_hits),
        scratch_test(writers_survive_others_being_killed),
        scratch_test(growth_stays_under_the_cap_beside_a_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
