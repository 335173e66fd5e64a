#include "base/install.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"

static char private_folder[PATH_MAX + 32];

/* It is found from where this code is, in the library or in a program of ours, so that an
 * installation can be moved. That is done at load time, while a relative path still holds. */
__attribute__((constructor)) static void locate_private_folder(void)
{
    Dl_info code;
    char path[PATH_MAX];
    bool in_library = dladdr(private_folder, &code) && strstr(code.dli_fname, "libjitweld.so");
    if (realpath(in_library ? code.dli_fname : "/proc/self/exe", path))
        (void)snprintf(private_folder, sizeof private_folder, "%s/%s/jitweld", dirname(path),
                       in_library ? "." : LIBDIR_FROM_BINDIR);
}

private_path private_file(const char *name)
{
    private_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%.30s", private_folder, name);
    return path;
}
