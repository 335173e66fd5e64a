#include "program.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scratch/scratch.h"

static void read_into(char *text, size_t room, const char *path)
{
    char *whole = read_text(path);
    snprintf(text, room, "%s", whole);
    free(whole);
}

outcome run_command(const char *const *arguments)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 1, "out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&files, 2, "err", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status;
    assert_int_equal(posix_spawn(&child, arguments[0], &files, NULL, (char **)arguments, environ),
                     0);
    posix_spawn_file_actions_destroy(&files);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));

    outcome run = {.status = WEXITSTATUS(status)};
    read_into(run.out, sizeof run.out, "out");
    read_into(run.err, sizeof run.err, "err");
    return run;
}

const char *after(const char *text, const char *marker)
{
    assert_contains(text, marker);
    return strstr(text, marker) + strlen(marker);
}
