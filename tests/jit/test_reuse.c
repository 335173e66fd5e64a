/* A released buffer is reused at once, while another thread's stalled stream has yet to read it.
 *
 * The stall ends when the writer's stream is told to follow the reader's, or else once the writer
 * has finished. So a missing order spoils the values every time, and nothing depends on a clock. */
#include "fixture.h"

#include <semaphore.h>

#include "device/cpu/queue.h"

static sem_t stalled, resumed;
static stream *reader;

static void stall(const job *self)
{
    (void)self;
    sem_post(&stalled);
    sem_wait(&resumed);
}

static jw_status launch_behind_a_stall(stream *self, const launch *work)
{
    job *gate = reader ? NULL : queue_job(self->state);
    if (gate) {
        reader = self;
        gate->run = stall;
        gate->on_the_clock = false;
        queue_push(self->state, gate);
    }
    return real_backend->launch(self, work);
}

static jw_status follow_and_resume(stream *self, stream *other)
{
    if (other == reader)
        sem_post(&resumed);
    return real_backend->follow(self, other);
}

static void *evaluate_there(void *array)
{
    jw_eval(*(jw_array *)array);
    jw_sync();
    return NULL;
}

static pthread_t start_stalled_reader(jw_array *result)
{
    pthread_t thread;
    backend *wrapper = wrap_backend();
    wrapper->launch = launch_behind_a_stall;
    wrapper->follow = follow_and_resume;
    reader = NULL;
    sem_init(&stalled, 0, 0);
    sem_init(&resumed, 0, 0);
    assert_int_equal(pthread_create(&thread, NULL, evaluate_there, result), 0);
    sem_wait(&stalled);
    return thread;
}

static void check_reuse(jw_array (*overwrite)(void))
{
    jw_array x = floats(1, 2, 3, 4), doubled = jw_mul(x, 2);
    pthread_t thread = start_stalled_reader(&doubled);
    int64_t live = jw_counter("live_bytes"), reserved = jw_counter("reserved_bytes");
    jw_release(x);
    int64_t freed = live - jw_counter("live_bytes");
    jw_array other = overwrite();
    jw_eval(other);
    jw_sync();
    sem_post(&resumed);
    assert_int_equal(pthread_join(thread, NULL), 0);

    assert_int_equal(freed, 4 * sizeof(float));
    assert_int_equal(jw_counter("reserved_bytes"), reserved);
    assert_floats(doubled, 2, 4, 6, 8);
    assert_floats(other, 9, 10, 11, 12);
}

static jw_array computed(void) { return jw_add(jw_arange(JW_F32, 4), 9); }
static jw_array uploaded(void) { return floats(9, 10, 11, 12); }

TEST(a_kernel_waits_for_the_stalled_reader) { check_reuse(computed); }
TEST(an_upload_waits_for_the_stalled_reader) { check_reuse(uploaded); }

int main(void)
{
    const struct CMUnitTest tests[] = {
        JIT_CASE(a_kernel_waits_for_the_stalled_reader),
        JIT_CASE(an_upload_waits_for_the_stalled_reader),
    };
    return RUN_TESTS(tests);
}
