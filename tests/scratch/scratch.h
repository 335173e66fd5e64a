/* Files for tests, in a temporary working folder. Any failure here fails the test. */
#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdbool.h>

/* A cmocka fixture: enters a new, empty folder, and afterwards removes it. */
int scratch_enter(void **state);
int scratch_leave(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

void write_file(const char *path, const void *data, size_t size);
void write_gzip_file(const char *path, const void *data, size_t size);
char *read_text(const char *path); /* the caller's to free */
size_t file_size(const char *path);
bool file_exists(const char *path);
int count_files(const char *folder);
void cut_file(const char *path, size_t size);
void flip_byte(const char *path, size_t position);

void assert_contains(const char *text, const char *part);
void assert_holds(const char *path, const char *text);

/* A shell, a format string and a parser of options would each take it for something else. */
#define AWKWARD_NAME "-o  it's \"so\" `id` $HOME\\ 100%s%n\n\u00E9t\u00E9 \u6E29\u5EA6 "
