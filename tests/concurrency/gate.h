/* Holding up a stream, so that a test of order depends on no clock. */
#pragma once

#include "jit/fixture.h"

#include <semaphore.h>

/* A case that has two streams of its own, and leaves no gate shut and no backend changed. */
#define STREAM_CASE(name) cmocka_unit_test_setup_teardown(name, stream_setup, stream_teardown)
int stream_setup(void **state);
int stream_teardown(void **state);
extern jw_stream first, second;

/* The stream's later work waits for open_gate. Lest a broken test hang, it gives way by itself
 * after some seconds, which fails the test. */
void shut_gate(jw_stream on);
void open_gate(void);

/* Whether the semaphore was posted within those seconds. */
bool comes(sem_t *posted);

/* Puts a copy of the current device's backend in its place, for the test to change. */
backend *changed_backend(void);

/* A vector of f32 from the host, whose elements are all the same. */
jw_array uploaded(int64_t length, float value);
