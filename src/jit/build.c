#include "jit/build.h"

#include "base/error.h"
#include "base/settings.h"
#include "jit/emit.h"

disk_cache configured_cache(void)
{
    return (disk_cache){settings.cache_size ? settings.cache_dir : NULL,
                        (uint64_t)settings.cache_size};
}

/* The toolchain's identity, a newline, and the program's bytes. */
typedef struct {
    char bytes[sizeof(toolchain){0}.identity + sizeof(listing)];
} key_space;

static byte_view key_of(key_space *space, const toolchain *tools, const program *source)
{
    byte_view text = program_bytes(source);
    char *end = stpcpy(space->bytes, tools->identity);
    *end++ = '\n';
    end = mempcpy(end, text.data, text.size);
    return (byte_view){space->bytes, (size_t)(end - space->bytes)};
}

bool find_binary(const toolchain *tools, disk_cache cache, const program *source,
                 byte_buffer *binary)
{
    key_space space;
    return cache_get(cache, key_of(&space, tools, source), binary);
}

jw_status compile_binary(const toolchain *tools, disk_cache cache, const program *source,
                         byte_buffer *binary)
{
    byte_buffer text = {0};
    key_space space;
    FILE *out = open_memstream(&text.data, &text.size);
    if (!out)
        return fail_no_memory();
    emit_kernel(out, source, is_gpu_target(tools->target), true);
    jw_status status =
        fclose(out) == 0 ? toolchain_compile(tools, view_of(text), binary) : fail_no_memory();
    free(text.data);
    if (status == JW_OK)
        cache_put(cache, key_of(&space, tools, source), view_of(*binary));
    return status;
}
