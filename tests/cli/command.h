/* Runs the command, and the program in subject.c, as a user would. */
#pragma once

#include "scratch/scratch.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* In an empty folder, on the CPU, with the cache in "cache" and no other setting. */
#define CLI_CASE(name) cmocka_unit_test_setup_teardown(name, cli_setup, cli_teardown)
int cli_setup(void **state);
int cli_teardown(void **state);

/* Three lines of a manifest, each a different program. */
#define MAP_OF(op)                                                        \
    "jw1 map group=128 packs=1; load u32 log_size=2 columns=1 dense; " op \
    " f32 0; store u32 1 log_size=2 columns=1 dense; end"
#define NEG MAP_OF("neg")
#define ABS MAP_OF("abs")
#define FLOOR MAP_OF("floor")

/* What the latest run printed. */
extern struct printed {
    char *out, *err;
} printed;

/* Fails the test unless the program exits with this status. */
#define run(status, ...) finish(start((const char *[]){__VA_ARGS__, NULL}), status)
#define jitweld(status, ...) run(status, COMMAND, __VA_ARGS__)
pid_t start(const char *const *argv);
void finish(pid_t child, int status);

/* The latest run's output, parsed. It lasts until the next call. */
const cJSON *printed_json(void);
const char *text_in(const cJSON *object, const char *name);
long number_in(const cJSON *object, const char *name);

/* Checks the latest summary of `jitweld warm`. */
void assert_summary(int compiled, int cached, int failed);

int cached_kernels(void);
int occurrences(const char *text, const char *part);
void write_text(const char *path, const char *text);

/* For tests that run no kernel: a compiler that takes no time. */
void use_mock_compiler(void);

/* Installs into "before". Moving makes that "after" and the cache "shipped", both read-only. */
void install(void);
void move_installation_and_cache(void);
#define FIRST_COMMAND ("before/" BINDIR "/jitweld")
#define MOVED_COMMAND ("after/" BINDIR "/jitweld")
