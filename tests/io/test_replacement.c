/* A save replaces a file whole or not at all. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/replacement.h"
#include "loading.h"

static mode_t mode_of(const char *path)
{
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts.st_mode;
}

/* A limit on the size of files makes writes fail as they do on a full disk. */
static jw_status save_with_room(const char *path, jw_array x, rlim_t room)
{
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max}), 0);
    jw_status status = jw_save(path, x);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    return status;
}

static void a_full_disk_leaves_the_old_file_and_nothing_else(void **state)
{
    (void)state;
    static const uint8_t zeros[100000];
    const char *const paths[] = {"x.npy", "x.npz", "x.safetensors", "x.csv"};
    jw_array x = jw_from_host(JW_U8, jw_dims(sizeof zeros), zeros, sizeof zeros);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(jw_save(paths[i], x), JW_OK);
        const rlim_t rooms[] = {0, 50000, file_size(paths[i]) - 1};
        write_file(paths[i], BYTES("old"));
        for (int j = 0; j < 3; j++) {
            assert_int_equal(save_with_room(paths[i], x, rooms[j]), JW_ERR_IO);
            assert_failed(paths[i], JW_ERR_IO, "File too large");
            assert_holds(paths[i], "old");
            assert_int_equal(count_files("."), i + 1);
        }
    }
}

static bool has_unnamed_files(void)
{
    int file = open(".", O_WRONLY | O_TMPFILE, S_IRUSR);
    return file >= 0 && close(file) == 0;
}

static void a_crash_leaves_the_old_file(void **state)
{
    (void)state;
    int status;
    write_file("x.csv", BYTES("old"));
    pid_t child = fork();
    if (child == 0) {
        replacement new_file;
        if (replacement_start(&new_file, "x.csv") == JW_OK && fputs("new", new_file.file) >= 0 &&
            fflush(new_file.file) == 0)
            raise(SIGKILL);
        _exit(EXIT_FAILURE);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_holds("x.csv", "old");
    assert_int_equal(count_files("."), has_unnamed_files() ? 1 : 2);
}

static void the_mode_is_the_old_files_or_the_umasks(void **state)
{
    (void)state;
    assert_int_equal(jw_save("x.csv", jw_int(1)), JW_OK);
    assert_int_equal(mode_of("x.csv"), S_IFREG | 0644);
    assert_int_equal(chmod("x.csv", 0660), 0);
    assert_int_equal(jw_save("x.csv", jw_int(2)), JW_OK);
    assert_int_equal(mode_of("x.csv"), S_IFREG | 0660);
    assert_holds("x.csv", "2\n");
}

static void links_are_followed_even_to_a_new_file(void **state)
{
    (void)state;
    assert_int_equal(mkdir("runs", S_IRWXU), 0);
    assert_int_equal(symlink("runs/latest", "x.csv") || symlink("7.csv", "runs/latest"), 0);
    assert_int_equal(jw_save("x.csv", jw_int(1)), JW_OK);
    assert_holds("runs/7.csv", "1\n");
    assert_int_equal(jw_save("x.csv", jw_int(2)), JW_OK);
    assert_holds("runs/7.csv", "2\n");
    assert_true(S_ISLNK(mode_of("x.csv")) && S_ISLNK(mode_of("runs/latest")));
}

static void a_bad_path_is_explained(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"absent/x.csv", "No such file"},
        {"folder.csv", "not a regular file"},
        {"pipe.csv", "not a regular file"},
        {"loop.csv", "Too many levels of symbolic links"},
    };
    assert_false(mkdir("folder.csv", S_IRWXU) || mkfifo("pipe.csv", S_IRWXU) ||
                 symlink("loop.csv", "loop.csv"));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        jw_save(cases[i][0], jw_int(1));
        assert_failed(cases[i][0], JW_ERR_IO, cases[i][1]);
    }
    assert_int_equal(count_files("."), 3);
}

static void any_name_of_a_file_or_folder_will_do(void **state)
{
    (void)state;
    const char *const endings[] = {"npy", "npz", "safetensors", "csv"};
    assert_int_equal(mkdir(AWKWARD_NAME, S_IRWXU), 0);
    for (int i = 0; i < 4; i++) {
        char path[256];
        snprintf(path, sizeof path, "%s/%s.%s", AWKWARD_NAME, AWKWARD_NAME, endings[i]);
        assert_refused(path, JW_ERR_IO, "No such file");
        assert_int_equal(jw_save(path, jw_int(i + 1)), JW_OK);
        assert_int_equal(jw_item_int(jw_load(path)), i + 1);
        assert_true(file_exists(path));
    }
    assert_int_equal(count_files(AWKWARD_NAME), 4);
}

static void a_read_only_file_is_kept(void **state)
{
    (void)state;
    if (geteuid() == 0)
        skip(); /* root may write to any file */
    write_file("x.csv", BYTES("old"));
    assert_int_equal(chmod("x.csv", S_IRUSR), 0);
    jw_save("x.csv", jw_int(1));
    assert_failed("x.csv", JW_ERR_IO, "Permission denied");
    assert_holds("x.csv", "old");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_full_disk_leaves_the_old_file_and_nothing_else),
        scratch_test(a_crash_leaves_the_old_file),
        scratch_test(the_mode_is_the_old_files_or_the_umasks),
        scratch_test(links_are_followed_even_to_a_new_file),
        scratch_test(a_bad_path_is_explained),
        scratch_test(any_name_of_a_file_or_folder_will_do),
        scratch_test(a_read_only_file_is_kept),
    };
    jw_on_error(NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
