/* jitweld info. The facts are gathered once, as JSON, and the text is printed from that. */
#include <getopt.h>
#include <stdarg.h>

#include "base/settings.h"
#include "cli/cli.h"
#include "config.h"
#include "device/cpu/cpu.h"
#include "device/cuda/cuda.h"
#include "jit/build.h"
#include "jit/builtin.h"

static PRINTF_LIKE(2) void advise(cJSON *facts, const char *format, ...)
{
    char text[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    cJSON_AddItemToArray(cJSON_GetObjectItem(facts, "advice"), cJSON_CreateString(text));
}

static void add_text(cJSON *json, const char *name, const char *text)
{
    cJSON_AddItemToObject(json, name, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_devices(cJSON *facts)
{
    cJSON *list = cJSON_AddArrayToObject(facts, "devices");
    lock_graph();
    for (int number = 0, last = gpu_count(), chosen = default_device(); number <= last; number++) {
        struct device *each;
        if (open_device(number, find_interpreter, &each) != JW_OK) {
            advise(facts, "GPU %d cannot be used: %s.", number - 1, error_latest());
            continue;
        }
        cJSON *item = cJSON_CreateObject();
        add_text(item, "name", each->name);
        add_text(item, "target", each->target);
        cJSON_AddBoolToObject(item, "default", number == chosen);
        cJSON_AddItemToArray(list, item);
    }
    unlock_graph();
    if (cuda_device_count() == 0)
        advise(facts, "There is no GPU: %s. To use one, %s.", cuda_problem(),
               JITWELD_CUDA ? "install NVIDIA's driver and check that nvidia-smi lists it"
                            : "install the CUDA toolkit and build Jitweld again");
}

static void add_compiler(cJSON *facts, const char *name, const char *target, const char *cure)
{
    const toolchain *tools = toolchain_for(target);
    add_text(facts, name, tools && !tools->problem[0] ? tools->version : NULL);
    if (tools && tools->problem[0] && cure)
        advise(facts, "Kernels that are not cached run on the interpreter: %s. %s", tools->problem,
               cure);
}

static void add_cache(cJSON *facts)
{
    cJSON *item = cJSON_AddObjectToObject(facts, "cache");
    disk_cache cache = configured_cache();
    cache_usage usage = {0};
    if (!cache.folder)
        advise(facts, "There is no disk cache, so every run compiles anew. Set JITWELD_CACHE_DIR, "
                      "and leave JITWELD_CACHE_SIZE above 0.");
    else if (cache_measure(cache, &usage) != JW_OK)
        advise(facts, "The disk cache is unusable: %s. Set JITWELD_CACHE_DIR.", error_latest());
    add_text(item, "folder", cache.folder);
    cJSON_AddNumberToObject(item, "entries", (double)usage.entries);
    cJSON_AddNumberToObject(item, "bytes", (double)usage.bytes);
    cJSON_AddNumberToObject(item, "capacity", (double)cache.capacity);
}

static cJSON *gather(void)
{
    cJSON *facts = cJSON_CreateObject();
    char driver[32];
    add_text(facts, "version", jw_version());
    cJSON_AddArrayToObject(facts, "advice");
    add_devices(facts);
    snprintf(driver, sizeof driver, "CUDA %d.%d", cuda_driver_version() / 1000,
             cuda_driver_version() % 1000 / 10);
    add_text(facts, "driver", cuda_driver_version() ? driver : NULL);
    add_compiler(facts, "nvrtc", "sm_90", JITWELD_CUDA ? "" : NULL);
    add_compiler(facts, "cc", cpu_target(), "Install gcc or clang, or set JITWELD_CC.");
    add_cache(facts);
    return facts;
}

static const char *text_of(const cJSON *json, const char *name)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(json, name));
    return text ? text : "none";
}

static uint64_t number_of(const cJSON *json, const char *name)
{
    return (uint64_t)cJSON_GetNumberValue(cJSON_GetObjectItem(json, name));
}

static void print_text(const cJSON *facts)
{
    const cJSON *item, *cache = cJSON_GetObjectItem(facts, "cache");
    printf("jitweld  %s\n", text_of(facts, "version"));
    cJSON_ArrayForEach (item, cJSON_GetObjectItem(facts, "devices"))
        printf("device   %s, %s%s\n", text_of(item, "name"), text_of(item, "target"),
               cJSON_IsTrue(cJSON_GetObjectItem(item, "default")) ? " (default)" : "");
    printf("driver   %s\nnvrtc    %s\ncc       %s\n", text_of(facts, "driver"),
           text_of(facts, "nvrtc"), text_of(facts, "cc"));
    printf("cache    %s: %lu kernels, %s of %s\n", text_of(cache, "folder"),
           number_of(cache, "entries"), name_size(number_of(cache, "bytes")).text,
           name_size(number_of(cache, "capacity")).text);
    cJSON_ArrayForEach (item, cJSON_GetObjectItem(facts, "advice"))
        printf("\n%s\n", cJSON_GetStringValue(item));
}

int run_info(int argc, char **argv)
{
    bool json;
    int status = parse_json_option(argc, argv, &json);
    if (status >= 0)
        return status;
    if (optind < argc)
        return usage_error("info takes only --json");
    cJSON *facts = gather();
    if (json) {
        print_json(facts);
    } else {
        print_text(facts);
        cJSON_Delete(facts);
    }
    return EXIT_SUCCESS;
}
