#include "device/toolchain.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/install.h"
#include "base/process.h"
#include "base/settings.h"
#include "config.h"

/* No contraction and no fast math: results must not depend on what was fused with what.
 *
 * With built-ins, GCC makes a copy of lanes into memcpy. For AVX2 that stores 16 bytes at a time,
 * and reading 32 of them back then stalls. */
#define CC_OPTIONS                                                                        \
    "-std=gnu11", "-O2", "-ftree-vectorize", "-ffp-contract=off", "-fno-math-errno",      \
        "-fno-trapping-math", "-fno-strict-aliasing", "-fno-builtin", "-fPIC", "-shared", \
        "-nostartfiles", "-pipe", "-w", "-s"

bool is_gpu_target(const char *target) { return strncmp(target, "sm_", 3) == 0; }

static jw_status ask_version(toolchain *self, byte_buffer *printed)
{
    if (!is_gpu_target(self->target))
        return run_process((const char *[]){self->setting, "--version", NULL}, (byte_view){"", 0},
                           printed);
    if (!JITWELD_CUDA)
        return fail(JW_ERR_COMPILE, "this build has no CUDA support");
    return run_process(
        (const char *[]){private_file("jitweld-nvrtc").text, "version", self->setting, NULL},
        (byte_view){"", 0}, printed);
}

/* False if there was no memory to ask with, so that the next caller tries again. */
static bool probe(toolchain *self)
{
    byte_buffer printed = {0};
    error_mute();
    self->status = ask_version(self, &printed);
    error_unmute();
    bool found = self->status == JW_OK, answered = printed.data;
    const char *version = found ? printed.data : is_gpu_target(self->target) ? BUILT_NVRTC : "none";
    (void)snprintf(self->version, sizeof self->version, "%.*s", (int)strcspn(version, "\n"),
                   version);
    (void)snprintf(self->problem, sizeof self->problem, "%s", found ? "" : error_latest());
    (void)snprintf(self->identity, sizeof self->identity, "%s\t%s\t%s", self->target, self->version,
                   SOURCE_DIGEST);
    free(printed.data);
    return answered || self->status != JW_ERR_MEMORY;
}

static toolchain *toolchain_new(const char *target, const char *setting)
{
    toolchain *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    (void)snprintf(self->target, sizeof self->target, "%s", target);
    self->setting = setting;
    if (probe(self))
        return self;
    free(self);
    return NULL;
}

bool differs_only_in_version(const toolchain *self, const char *identity)
{
    const char *digest = strrchr(identity, '\t');
    return digest && strcmp(digest, strrchr(self->identity, '\t')) == 0 &&
           strncmp(identity, self->identity, strlen(self->target) + 1) == 0;
}

const toolchain *toolchain_for(const char *target)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static toolchain *known;
    const char *setting = is_gpu_target(target) ? settings.nvrtc : settings.cc;
    pthread_mutex_lock(&lock);
    toolchain *self = known;
    while (self && (self->setting != setting || strcmp(self->target, target) != 0))
        self = self->next;
    if (!self && (self = toolchain_new(target, setting))) {
        self->next = known;
        known = self;
    }
    pthread_mutex_unlock(&lock);
    return self;
}

static jw_status run_compiler(const toolchain *self, byte_view source, const char *output)
{
    char architecture[64];
    (void)snprintf(architecture, sizeof architecture, "-march=%s", self->target);
    const char *nvrtc[] = {private_file("jitweld-nvrtc").text,
                           "compile",
                           self->target,
                           "-",
                           output,
                           self->setting,
                           NULL};
    const char *cc[] = {self->setting, CC_OPTIONS, architecture, "-o", output,
                        "-xc",         "-",        "-lm",        NULL};
    byte_buffer printed;
    jw_status status = run_process(is_gpu_target(self->target) ? nvrtc : cc, source, &printed);
    free(printed.data);
    return status;
}

static jw_status read_output(const char *path, byte_buffer *binary)
{
    int file = open(path, O_RDONLY | O_CLOEXEC); /* a linker replaces the file that we made */
    jw_status status = file < 0 ? JW_OK : read_descriptor(file, binary);
    close(file);
    return status == JW_OK && binary->size == 0 ? fail(JW_ERR_COMPILE, "the compiler wrote nothing")
                                                : status;
}

jw_status toolchain_compile(const toolchain *self, byte_view source, byte_buffer *binary)
{
    char output[TEMPORARY_PATH_BYTES];
    *binary = (byte_buffer){0};
    if (self->problem[0])
        return fail(self->status, "%s", self->problem);
    int file = open_temporary(output);
    if (file < 0)
        return JW_ERR_IO;
    close(file);
    jw_status status = run_compiler(self, source, output);
    if (status == JW_OK)
        status = read_output(output, binary);
    unlink(output);
    if (status != JW_OK) {
        free(binary->data);
        *binary = (byte_buffer){0};
    }
    return status;
}
