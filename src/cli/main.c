#include <stdio.h>
#include <string.h>

#include "base/settings.h"
#include "cli/cli.h"

static int dispatch(int argc, char **argv)
{
    const char *command = argv[0];
    if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0 ||
        strcmp(command, "help") == 0)
        return print_help();
    if (strcmp(command, "--version") == 0 || strcmp(command, "-V") == 0)
        return printf("jitweld %s\n", jw_version()) < 0;
    argv[0] = "jitweld"; /* as getopt's messages should start */
    if (strcmp(command, "warm") == 0)
        return run_warm(argc, argv);
    if (strcmp(command, "cache") == 0)
        return run_cache(argc, argv);
    if (strcmp(command, "info") == 0)
        return run_info(argc, argv);
    return usage_error("there is no command \"%s\"", command);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return usage_error("name a command: warm, cache or info");
    settings_load();
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write the output: %m");
    return status;
}
