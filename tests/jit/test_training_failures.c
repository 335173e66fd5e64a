/* Fails the Nth allocation, launch, load or compile of a program that trains, for every N. Each
 * trial is a new process, since a second would find the plans and kernels of the first. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#undef fail /* cmocka has its own */

#include "base/table.h"
#include "device/toolchain.h"
#include "fixture.h"

enum { EXIT_SKIPPED = 77, STEPS = 2 };
typedef enum { NOTHING, HOST_ALLOCATION, DEVICE_ALLOCATION, LAUNCH, LOAD, COMPILE } fault_kind;

/* Shared with the trial's process. */
static struct {
    fault_kind kind;
    _Atomic int calls_left;
    int errors;
    char message[256];
    uint64_t digest; /* of the trained weights */
} * trial;

static bool is_armed;

static bool strikes(fault_kind kind)
{
    return is_armed && kind == trial->kind && --trial->calls_left == 0;
}

/* ---- Faults ---- */

#define FAULTY(name, parameters, arguments)                               \
    void *__real_##name parameters;                                       \
    void *__wrap_##name parameters;                                       \
    void *__wrap_##name parameters                                        \
    {                                                                     \
        return strikes(HOST_ALLOCATION) ? NULL : __real_##name arguments; \
    }
FAULTY(malloc, (size_t size), (size))
FAULTY(calloc, (size_t count, size_t size), (count, size))
FAULTY(realloc, (void *old, size_t size), (old, size))
FAULTY(reallocarray, (void *old, size_t count, size_t size), (old, count, size))

static jw_status injected(jw_status status) { return raise_error(status, "injected"); }

/* A pool asks twice before it gives up. */
static void *faulty_allocate(struct device *self, jw_pool kind, size_t bytes)
{
    static bool failed_once;
    bool fails = kind == JW_POOL_DEVICE && (failed_once || strikes(DEVICE_ALLOCATION));
    failed_once = fails && !failed_once;
    return fails ? NULL : real_backend->allocate(self, kind, bytes);
}

static jw_status faulty_launch(stream *self, const launch *work)
{
    return strikes(LAUNCH) ? injected(JW_ERR_DEVICE) : real_backend->launch(self, work);
}

static jw_status faulty_load(struct device *self, byte_view binary, const char *name, void **code)
{
    return strikes(LOAD) ? injected(JW_ERR_COMPILE) : real_backend->load(self, binary, name, code);
}

jw_status __real_toolchain_compile(const toolchain *self, byte_view source, byte_buffer *binary);
jw_status __wrap_toolchain_compile(const toolchain *self, byte_view source, byte_buffer *binary);

/* The library's cache is off so that each trial compiles, and this one keeps that quick. */
jw_status __wrap_toolchain_compile(const toolchain *self, byte_view source, byte_buffer *binary)
{
    char path[32];
    snprintf(path, sizeof path, "%lx", XXH3_64bits(source.data, source.size));
    *binary = (byte_buffer){0};
    if (strikes(COMPILE))
        return injected(JW_ERR_COMPILE);
    if (file_exists(path)) {
        *binary = (byte_buffer){read_text(path), file_size(path)};
        return JW_OK;
    }
    TRY(__real_toolchain_compile(self, source, binary));
    write_file(path, binary->data, binary->size);
    return JW_OK;
}

static void install_faults(void)
{
    static backend faulty;
    struct device *tested = opened_device((int)jw_current_device().id - 1);
    faulty = *(real_backend = tested->backend);
    faulty.allocate = faulty_allocate;
    faulty.launch = faulty_launch;
    faulty.load = faulty_load;
    tested->backend = &faulty;
}

/* ---- The program, which tries again whatever fails ---- */

static bool must_retry(void)
{
    if (jw_error() == JW_OK)
        return false;
    if (trial->errors++ > 0)
        exit(EXIT_FAILURE);
    snprintf(trial->message, sizeof trial->message, "%s", jw_error_message());
    jw_error_clear();
    return true;
}

#define RETRIED(...) \
    do               \
        __VA_ARGS__; \
    while (must_retry())

enum { HIDDEN, OUTPUT, LAYERS };
typedef struct {
    jw_array weights[LAYERS], velocity[LAYERS];
} network;

static network describe_step(const network *net)
{
    jw_array x = jw_normal(JW_F32, jw_dims(8, 8), jw_seed(9)), gradient[LAYERS];
    jw_array logits = jw_matmul(jw_tanh(jw_matmul(x, net->weights[HIDDEN])), net->weights[OUTPUT]);
    jw_grad(jw_mean(jw_logsumexp(logits, jw_along(1)), JW_ALL), LAYERS, net->weights, gradient);
    network next;
    for (int i = 0; i < LAYERS; i++) {
        next.velocity[i] = jw_add(jw_mul(net->velocity[i], 0.9), gradient[i]);
        next.weights[i] = jw_sub(net->weights[i], next.velocity[i]);
    }
    return next;
}

static void take_step(network *net)
{
    jw_scope scope;
    network next;
    RETRIED(scope = jw_begin_grad());
    RETRIED(next = describe_step(net));
    for (int i = 0; i < LAYERS; i++) {
        RETRIED(jw_set(&net->velocity[i], next.velocity[i]));
        RETRIED(jw_set(&net->weights[i], next.weights[i]));
    }
    jw_end(scope);
    RETRIED(jw_eval_n(LAYERS, net->weights));
}

static void train(void)
{
    network net;
    float weights[LAYERS][64];
    for (int i = 0; i < 64; i++)
        weights[HIDDEN][i] = weights[OUTPUT][63 - i] = (float)(i % 7) / 8;
    for (int i = 0; i < LAYERS; i++) {
        RETRIED(net.weights[i] = jw_from_host(JW_F32, jw_dims(8, 8), weights[i], sizeof *weights));
        RETRIED(net.velocity[i] = jw_from_host(JW_F32, jw_dims(8, 8), weights[i], sizeof *weights));
    }
    for (int step = 0; step < STEPS; step++)
        take_step(&net);
    for (int i = 0; i < LAYERS; i++)
        RETRIED(jw_to_host(net.weights[i], JW_F32, weights[i], sizeof *weights));
    trial->digest = XXH3_64bits(weights, sizeof weights);
}

static int run_trial(void)
{
    jw_on_error(NULL, NULL);
    if (!jw_current_device().id)
        return EXIT_SKIPPED;
    jw_configure("cache_size", "0");
    jw_configure("jit", trial->kind == LOAD || trial->kind == COMPILE ? "sync" : "off");
    install_faults();
    jw_scope scope = jw_begin();
    is_armed = true;
    train();
    is_armed = false;
    jw_end(scope);
    return jw_sync() != JW_OK || jw_counter("live_handles") || jw_counter("live_bytes");
}

/* ---- The tests ---- */

static int status_of_trial(fault_kind kind, int nth)
{
    int status;
    memset(trial, 0, sizeof *trial);
    trial->kind = kind;
    trial->calls_left = nth;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        exit(run_trial());
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static uint64_t right_digest;

static void fail_each(fault_kind kind, int fewest, const char *cause)
{
    int errors = 0;
    for (int nth = 1; nth == 1 || trial->calls_left <= 0; nth++) {
        int status = status_of_trial(kind, nth);
        if (status != 0 || trial->digest != right_digest)
            fail_msg("failing call %d gave status %d, after \"%s\"", nth, status, trial->message);
        if (trial->errors)
            assert_contains(trial->message, cause);
        errors += trial->errors;
    }
    assert_in_range(errors, fewest, INT32_MAX);
}

TEST(any_host_allocation_may_fail)
{
    const char *device = getenv("JITWELD_DEVICE");
    if (!device || strcmp(device, "cpu") != 0)
        skip(); /* hundreds of processes would each have to open the GPU */
    fail_each(HOST_ALLOCATION, 100, "out of host memory");
}

TEST(any_device_allocation_may_fail) { fail_each(DEVICE_ALLOCATION, 6, "no room"); }
TEST(any_launch_may_fail) { fail_each(LAUNCH, 6, "injected"); }
TEST(any_load_may_fail) { fail_each(LOAD, 3, "injected"); }
TEST(any_compile_may_fail) { fail_each(COMPILE, 3, "injected"); }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_host_allocation_may_fail),
        cmocka_unit_test(any_device_allocation_may_fail),
        cmocka_unit_test(any_launch_may_fail),
        cmocka_unit_test(any_load_may_fail),
        cmocka_unit_test(any_compile_may_fail),
    };
    trial = mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = trial == MAP_FAILED ? EXIT_FAILURE : status_of_trial(NOTHING, 0);
    if (status != EXIT_SUCCESS)
        return status;
    right_digest = trial->digest;
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
