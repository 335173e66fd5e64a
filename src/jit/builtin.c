#include "jit/builtin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "config.h"
#include "device/embedded.h"
#include "jit/build.h"

static jw_status copy_of(byte_view bytes, byte_buffer *copy)
{
    *copy = (byte_buffer){malloc(bytes.size), bytes.size};
    if (!copy->data)
        return fail_no_memory();
    memcpy(copy->data, bytes.data, bytes.size);
    return JW_OK;
}

static jw_status find_or_compile(const toolchain *tools, int bits, byte_buffer *cubin)
{
    char name[64], text[sizeof tools->identity + 64];
    (void)snprintf(name, sizeof name, "interpreter_%d.cu", bits);
    byte_view key = {
        text, (size_t)snprintf(text, sizeof text, "%s\ninterpreter %d", tools->identity, bits)};
    if (cache_get(configured_cache(), key, cubin))
        return JW_OK;
    TRY(toolchain_compile(tools, embedded_file(name), cubin));
    cache_put(configured_cache(), key, view_of(*cubin));
    return JW_OK;
}

jw_status find_interpreter(const char *target, bool wide, byte_buffer *cubin)
{
    const toolchain *tools = toolchain_for(target);
    if (!tools)
        return fail_no_memory();
    char name[64];
    (void)snprintf(name, sizeof name, "interpreter_%d.%s.cubin", wide ? 64 : 32, target);
    byte_view built = embedded_file(name);
    if (!built.data)
        return find_or_compile(tools, wide ? 64 : 32, cubin);
    if (strcmp(tools->version, BUILT_NVRTC) == 0)
        return copy_of(built, cubin);
    error_mute(); /* an NVRTC too old for this GPU compiles nothing else either */
    jw_status status = find_or_compile(tools, wide ? 64 : 32, cubin);
    error_unmute();
    return status == JW_OK ? JW_OK : copy_of(built, cubin);
}
