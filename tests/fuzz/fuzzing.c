#include "fuzzing.h"

#include <ftw.h>
#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <stdlib.h>
#include <zlib.h>

enum { OPEN_FOLDERS = 4 };

static char scratch[PATH_MAX];

void broken(const char *claim, const char *file, int line)
{
    char text[2048];
    snprintf(text, sizeof text, "%s:%d: not true: %s\n%s", file, line, claim, jw_error_message());
    __sanitizer_report_error_summary(text); /* libFuzzer may have closed stderr */
    abort();
}

uint8_t take_byte(byte_view *input)
{
    byte_view front = take_bytes(input, 1);
    return front.size ? *(const uint8_t *)front.data : 0;
}

scratch_path in_scratch(const char *name)
{
    scratch_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", scratch, name);
    return path;
}

void store_file(const char *path, byte_view bytes, bool gzipped)
{
    gzFile file = gzopen(path, gzipped ? "wb1" : "wbT");
    REQUIRE(file && gzfwrite(bytes.data, 1, bytes.size, file) == bytes.size);
    REQUIRE(gzclose(file) == Z_OK);
}

static int remove_path(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_scratch(void) { nftw(scratch, remove_path, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH); }

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *parent = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/jitweld-fuzz-XXXXXX", parent ? parent : "/tmp");
    REQUIRE(mkdtemp(scratch) && atexit(remove_scratch) == 0);
    jw_configure("device", "cpu");
    jw_configure("jit", "off");
    jw_configure("threads", "1");
    jw_configure("memory_limit", "16M");
    jw_configure("cache_dir", in_scratch("cache").text);
    REQUIRE(jw_error() == JW_OK);
    jw_on_error(NULL, NULL);
    return 0;
}
