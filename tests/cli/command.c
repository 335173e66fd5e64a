#include "command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct printed printed;
static cJSON *document;

static void clear_settings(void)
{
    for (size_t i = 0; environ[i];) {
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(environ[i], "="), environ[i]);
        if (strncmp(name, "JITWELD_", strlen("JITWELD_")) != 0 || unsetenv(name) != 0)
            i++;
    }
}

int cli_setup(void **state)
{
    clear_settings();
    return setenv("JITWELD_DEVICE", "cpu", true) || setenv("JITWELD_CACHE_DIR", "cache", true) ||
           setenv("LC_ALL", "C", true) || scratch_enter(state);
}

static void forget_output(void)
{
    free(printed.out);
    free(printed.err);
    printed = (struct printed){0};
}

int cli_teardown(void **state)
{
    forget_output();
    cJSON_Delete(document);
    document = NULL;
    return scratch_leave(state);
}

pid_t start(const char *const *argv)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    posix_spawn_file_actions_t files;
    pid_t child = 0;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "stdout", flags, S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "stderr", flags, S_IRUSR | S_IWUSR);
    int error = posix_spawnp(&child, argv[0], &files, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&files);
    assert_int_equal(error, 0);
    return child;
}

void finish(pid_t child, int status)
{
    int outcome;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    forget_output();
    printed = (struct printed){read_text("stdout"), read_text("stderr")};
    if (!WIFEXITED(outcome) || WEXITSTATUS(outcome) != status)
        fail_msg("expected status %d, not wait status %#x:\n%s%s", status, outcome, printed.err,
                 printed.out);
}

const cJSON *printed_json(void)
{
    cJSON_Delete(document);
    document = cJSON_ParseWithOpts(printed.out, NULL, true);
    if (!document)
        fail_msg("this is not JSON: %s", printed.out);
    return document;
}

const char *text_in(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, name));
    assert_non_null(text);
    return text;
}

long number_in(const cJSON *object, const char *name)
{
    assert_true(cJSON_IsNumber(cJSON_GetObjectItem(object, name)));
    return (long)cJSON_GetNumberValue(cJSON_GetObjectItem(object, name));
}

void assert_summary(int compiled, int cached, int failed)
{
    char summary[96];
    snprintf(summary, sizeof summary, ": %d compiled, %d already cached, %d failed", compiled,
             cached, failed);
    assert_contains(printed.out, summary);
}

int cached_kernels(void)
{
    jitweld(0, "cache", "list", "--json");
    return cJSON_GetArraySize(printed_json());
}

int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

void write_text(const char *path, const char *text) { write_file(path, text, strlen(text)); }

void use_mock_compiler(void)
{
    write_text("compiler", "#!/bin/sh\n"
                           "[ \"$1\" = --version ] && exec echo mock 1.0\n"
                           "while [ \"$1\" != -o ]; do shift; done; echo code >\"$2\"\n");
    assert_int_equal(chmod("compiler", S_IRWXU), 0);
    setenv("JITWELD_CC", "./compiler", true);
}

void install(void) { run(0, CMAKE, "--install", BUILD_FOLDER, "--prefix", "before"); }

void move_installation_and_cache(void)
{
    assert_int_equal(rename("before", "after"), 0);
    assert_int_equal(rename("cache", "shipped"), 0);
    run(0, "chmod", "-R", "a-w", "after", "shipped");
    setenv("JITWELD_CACHE_DIR", "shipped", true);
}
