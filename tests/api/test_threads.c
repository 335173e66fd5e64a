/* Arrays, kernels, scopes and errors among threads. */
#include "workers.h"

enum { THREADS = 16 };

static void add_own_id(worker *w) { w->result = jw_item(jw_add(w->shared, w->id)); }

static int64_t kernels_obtained(void) { return jw_counter("compiles") + jw_counter("disk_hits"); }

TEST(threads_that_need_the_same_kernel_compile_it_once)
{
    jw_array lazy = jw_square(VECTOR(JW_F32, 10));
    int64_t programs = jw_counter("programs"), kernels = kernels_obtained();
    const worker *workers = run_workers(THREADS, (worker){.job = add_own_id, .shared = lazy});
    for (int id = 0; id < THREADS; id++)
        assert_result(&workers[id], 100 + id);

    /* One program computes the shared array in passing, one stores it, and one reads it. */
    programs = jw_counter("programs") - programs;
    assert_in_range(programs, 1, 3);
    if (compiles_every_kernel())
        assert_int_equal(kernels_obtained() - kernels, programs);
}

static void accumulate(worker *w)
{
    jw_array total = jw_zeros(JW_F32, jw_shape_of(w->shared));
    for (int64_t i = 0; i < w->parameter; i++) {
        jw_scope pass = jw_begin();
        jw_set(&total, jw_add(total, jw_mul(w->shared, w->id)));
        jw_end(pass);
    }
    w->result = jw_item(jw_max(total, JW_ALL));
}

TEST(threads_run_their_own_loops_over_a_shared_array)
{
    enum { PASSES = 200, LENGTH = 1000 };
    jw_array shared = jw_add(upload(tensor_counting(JW_F32, jw_dims(LENGTH))), 1);
    worker model = {.job = accumulate, .shared = shared, .parameter = PASSES};
    const worker *workers = run_workers(THREADS, model);
    for (int id = 0; id < THREADS; id++)
        assert_result(&workers[id], PASSES * LENGTH * id);
}

static void replace_with_double(worker *w)
{
    jw_array doubled = jw_keep(jw_mul(w->shared, 2));
    jw_release(w->shared);
    w->shared = doubled;
    jw_eval(doubled);
}

TEST(handles_cross_threads_and_outlive_them)
{
    jw_array x = jw_keep(jw_add(VECTOR(JW_F32, 1, 2), 1));
    jw_array y = run_workers(1, (worker){.job = replace_with_double, .shared = x})->shared;
    assert_values(y, JW_F32, 4, 6);
    assert_refused(x, JW_ERR_HANDLE, "jw_size");
    jw_release(y);
}

static void end_foreign_scope(worker *w) { jw_end((jw_scope){(uint64_t)w->parameter}); }

TEST(scopes_and_errors_belong_to_one_thread)
{
    jw_scope mine = jw_begin();
    jw_array x = VECTOR(JW_F32, 1);
    const worker *w =
        run_workers(1, (worker){.job = end_foreign_scope, .parameter = (int64_t)mine.id});
    assert_int_equal(w->status, JW_ERR_HANDLE);
    assert_ok(jw_error());
    assert_values(x, JW_F32, 1);
}

static void *take_past_the_end(void *x)
{
    jw_scope scope = jw_begin();
    jw_eval(jw_take(*(jw_array *)x, jw_add(jw_arange(JW_I32, 2), 7), 0));
    jw_end(scope);
    return NULL;
}

static void add_up(worker *w) { w->result = jw_item(jw_sum(w->shared, JW_ALL)); }

/* The second thread takes over the first one's stream. */
TEST(a_bad_index_does_not_outlive_its_thread)
{
    jw_array x = VECTOR(JW_F32, 1, 2, 3);
    pthread_t careless;
    assert_int_equal(pthread_create(&careless, NULL, take_past_the_end, &x), 0);
    pthread_join(careless, NULL);
    assert_result(run_workers(1, (worker){.job = add_up, .shared = x}), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(threads_that_need_the_same_kernel_compile_it_once),
        CASE(threads_run_their_own_loops_over_a_shared_array),
        CASE(handles_cross_threads_and_outlive_them),
        CASE(scopes_and_errors_belong_to_one_thread),
        CASE(a_bad_index_does_not_outlive_its_thread),
    };
    return RUN_TESTS(tests);
}
