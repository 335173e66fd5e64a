#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 1024 };

static _Thread_local struct {
    jw_status status, latest_status;
    bool unreported;
    int mutes;
    const char *function;
    char message[MESSAGE_BYTES + 64], latest[MESSAGE_BYTES];
} thread;

static void print_error(jw_status status, const char *message, void *context)
{
    (void)status, (void)context;
    (void)fprintf(stderr, "%s\n", message);
}

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static struct handler {
    jw_error_handler *call;
    void *context;
} installed = {print_error, NULL};

jw_status raise_error(jw_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    (void)vsnprintf(thread.latest, sizeof thread.latest, format, values);
    va_end(values);
    thread.latest_status = status;
    if (thread.status == JW_OK && !thread.mutes) {
        thread.status = status;
        thread.unreported = true;
        (void)snprintf(thread.message, sizeof thread.message, "%s: %s",
                       thread.function ? thread.function : "jitweld", thread.latest);
    }
    return status;
}

void error_blame(const char *function) { thread.function = function; }
void error_mute(void) { thread.mutes++; }
void error_unmute(void) { thread.mutes--; }
const char *error_latest(void) { return thread.latest; }
jw_status error_latest_status(void) { return thread.latest_status; }
void error_pass_on(jw_status status) { thread.latest_status = status; }

void error_report(void)
{
    if (!thread.unreported)
        return;
    thread.unreported = false;
    pthread_mutex_lock(&handler_lock);
    struct handler current = installed;
    pthread_mutex_unlock(&handler_lock);
    if (current.call)
        current.call(thread.status, thread.message, current.context);
}

void warn(const char *format, ...)
{
    char line[2 * MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(line, sizeof line, format, values);
    va_end(values);
    (void)fprintf(stderr, "jitweld: %s\n", line);
}

jw_status jw_error(void) { return thread.status; }
const char *jw_error_message(void) { return thread.message; }

void jw_error_clear(void)
{
    thread.status = JW_OK;
    thread.unreported = false;
    thread.message[0] = '\0';
}

void jw_on_error(jw_error_handler *handler, void *context)
{
    pthread_mutex_lock(&handler_lock);
    installed = (struct handler){handler, context};
    pthread_mutex_unlock(&handler_lock);
}
