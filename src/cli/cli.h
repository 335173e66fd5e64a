/* The jitweld command. Each subcommand takes its arguments as `main` would, and returns the exit
 * status.
 */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/error.h"

enum { EXIT_USAGE = 2 };

int run_warm(int argc, char **argv);
int run_cache(int argc, char **argv);
int run_info(int argc, char **argv);

int print_help(void);
int suggest_help(void);

#define usage_error(...) (warn(__VA_ARGS__), suggest_help())
#define die(...) (warn(__VA_ARGS__), exit(EXIT_FAILURE))

/* Prints the library's latest error, and returns EXIT_FAILURE. */
int report_failure(void);

/* Reads the options of a subcommand whose only one is --json, leaving `optind` at its operands.
 * Returns -1 to go on, or else the status to exit with. */
int parse_json_option(int argc, char **argv, bool *json);

/* Also frees it. */
void print_json(cJSON *document);

/* "12.3 MiB". Use it within the expression that makes it. */
typedef struct {
    char text[24];
} size_name;
size_name name_size(uint64_t bytes);
