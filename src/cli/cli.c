#include "cli/cli.h"

#include <getopt.h>
#include <stdio.h>

int print_help(void)
{
    fputs("Usage: jitweld COMMAND [OPTION]...\n"
          "Compile Jitweld's kernels ahead of time, and look after their cache.\n\n"
          "  warm [OPTION]... -- PROGRAM [ARG]...   run PROGRAM and compile all that it needs\n"
          "  warm [OPTION]... MANIFEST...           compile what JITWELD_MANIFEST recorded\n"
          "  warm [OPTION]...                       prepare only the built-in kernels\n"
          "      -a, --arch ARCH   for sm_90, sm_80, ... or cpu; may be repeated; needs no GPU\n"
          "                        (default: the device that a program would use)\n"
          "      -j, --jobs N      compilers at once (default: one for each core)\n\n"
          "  cache list [--json]     the cached kernels, least recently used first\n"
          "  cache show KEY          a kernel's expression and source; KEY may be shortened\n"
          "  cache verify [--json]   name the damaged entries\n"
          "  cache prune             remove the damaged, and the oldest beyond the size limit\n"
          "  cache clear             remove them all\n\n"
          "  info [--json]           devices, compilers, the cache, and what is missing\n\n"
          "  -h, --help              this text\n"
          "  -V, --version           the version\n\n"
          "The exit status is 0 on success, 1 on failure and 2 for a mistake in the command line.\n"
          "If PROGRAM fails, it is PROGRAM's. See also jitweld(1).\n",
          stdout);
    return EXIT_SUCCESS;
}

int suggest_help(void)
{
    fputs("Try 'jitweld --help'.\n", stderr);
    return EXIT_USAGE;
}

int report_failure(void)
{
    warn("%s", error_latest());
    return EXIT_FAILURE;
}

int parse_json_option(int argc, char **argv, bool *json)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'J'}, {"help", no_argument, NULL, 'h'}, {0}};
    *json = false;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1; *json = true)
        if (option != 'J')
            return option == 'h' ? print_help() : suggest_help();
    return -1;
}

void print_json(cJSON *document)
{
    char *text = cJSON_Print(document);
    if (!text)
        die("out of memory");
    puts(text);
    free(text);
    cJSON_Delete(document);
}

size_name name_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = bytes ? (63 - __builtin_clzl(bytes)) / 10 : 0;
    size_name name;
    snprintf(name.text, sizeof name.text, "%.*f %s", unit > 0,
             (double)bytes / (double)(1UL << 10 * unit), units[unit]);
    return name;
}
