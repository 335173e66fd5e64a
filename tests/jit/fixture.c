#include "fixture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const backend *real_backend;

int jit_setup(void **state)
{
    if (scratch_enter(state) != 0 || jw_configure("device", "cpu") != JW_OK)
        return -1;
    harness_setup(state);
    configure("cache_dir", "cache");
    configure("jit", "off");
    jw_release(floats(0)); /* opens the device */
    real_backend = opened_device(CPU_DEVICE)->backend;
    return 0;
}

int jit_teardown(void **state)
{
    opened_device(CPU_DEVICE)->backend = real_backend;
    int unclean = harness_teardown(state);
    return scratch_leave(state) || unclean;
}

void check_floats(jw_array x, const float *wanted, size_t bytes)
{
    float *got = test_memory(bytes);
    assert_ok(jw_to_host(x, JW_F32, got, bytes));
    for (size_t i = 0; i < bytes / sizeof *got; i++)
        if (got[i] != wanted[i])
            fail_at(HERE, "element %zu is %g, not %g", i, got[i], wanted[i]);
}

void check_status(const char *where, jw_status got, jw_status wanted, const char *const *parts)
{
    if (got != wanted || jw_error() != wanted)
        fail_at(where, "the status is %d, not %d: %s", got, wanted, jw_error_message());
    for (; *parts; parts++)
        assert_contains(jw_error_message(), *parts);
    jw_error_clear();
}

const char *explanation(jw_style style, size_t count, const jw_array *arrays)
{
    byte_buffer text = {0};
    FILE *out = open_memstream(&text.data, &text.size);
    assert_non_null(out);
    jw_status status = jw_explain_n(out, style, count, arrays);
    assert_int_equal(fclose(out), 0);
    const char *copy = memcpy(test_memory(text.size + 1), text.data, text.size);
    free(text.data);
    assert_ok(status);
    return copy;
}

const program *small_program(void)
{
    assert_ok(jw_eval(jw_neg(floats(1, 2))));
    return first_program();
}

void use_compiler_script(const char *body)
{
    FILE *script = fopen("compiler", "w");
    assert_non_null(script);
    fprintf(script, "#!/bin/sh\n%s\n", body);
    assert_int_equal(fclose(script), 0);
    assert_int_equal(chmod("compiler", S_IRWXU), 0);
    configure("cc", "./compiler");
}

backend *wrap_backend(void)
{
    static backend wrapper;
    wrapper = *real_backend;
    opened_device(CPU_DEVICE)->backend = &wrapper;
    return &wrapper;
}
