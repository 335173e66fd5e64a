#include "workers.h"

enum { STACK_BYTES = 256 * 1024 };

static void *work(void *argument)
{
    worker *w = argument;
    pthread_barrier_wait(w->start);
    jw_scope scope = jw_begin();
    w->job(w);
    jw_end(scope);
    jw_sync();
    w->status = jw_error();
    return NULL;
}

const worker *run_workers(int count, worker model)
{
    worker *workers = test_memory((size_t)count * sizeof *workers);
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, (unsigned)count);
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    assert_int_equal(pthread_attr_setstacksize(&small_stack, STACK_BYTES), 0);

    for (int id = 0; id < count; id++) {
        workers[id] = model;
        workers[id].id = id;
        workers[id].start = &start;
        assert_int_equal(pthread_create(&workers[id].thread, &small_stack, work, &workers[id]), 0);
    }
    for (int id = 0; id < count; id++)
        pthread_join(workers[id].thread, NULL);
    pthread_attr_destroy(&small_stack);
    pthread_barrier_destroy(&start);
    return workers;
}

void assert_result(const worker *w, double want)
{
    describe("thread %d", w->id);
    assert_int_equal(w->status, JW_OK);
    assert_near(w->result, want, 0);
}
