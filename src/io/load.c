/* jw_load: from a file to the current device. */
#include <jitweld.h>
#include <stdlib.h>

#include "base/error.h"
#include "io/idx.h"
#include "ops/call.h"

typedef struct {
    const char *path;
    host_array array;
} load_request;

static jw_status read_file(void *context)
{
    load_request *request = context;
    return idx_read(request->path, &request->array);
}

static jw_array load(const char *path)
{
    if (!path)
        return error_value(fail(JW_ERR_ARG, "the path is NULL"));
    load_request request = {.path = path};
    jw_status status = unlocked(read_file, &request);
    if (status != JW_OK)
        return error_value(status);
    const host_array *host = &request.array;
    jw_array array =
        jw_from_host(host->dtype, host->shape, host->elements.data, host->elements.size);
    free(host->elements.data);
    return array;
}

jw_array jw_load(const char *path)
{
    enter(__func__);
    return leave(load(path));
}
