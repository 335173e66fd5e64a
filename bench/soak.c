/* Trains the small network for a long time, and prints its memory at each power of ten of steps. */
#include <jitweld.h>
#include <malloc.h>
#include <sys/resource.h>

#include "arguments.h"
#include "mlp.h"
#include "report.h"

static const char usage[] = "usage: soak [STEPS]\nTakes STEPS training steps (default 1000000).\n";

enum { EXAMPLES = 4096, BATCH = 128 };

static void report_memory(int64_t steps)
{
    struct rusage process;
    jw_sync();
    give_up_on_error();
    getrusage(RUSAGE_SELF, &process);
    report_integer("steps", steps);
    report_integer("heap_bytes", (int64_t)mallinfo2().uordblks);
    report_integer("most_resident_kib", process.ru_maxrss);
    report_integer("device_bytes", jw_counter("reserved_bytes"));
    report_integer("handles", jw_counter("live_handles"));
    report_end();
}

int main(int argc, char **argv)
{
    expect_arguments(argc, argv, 0, 1, usage);
    int64_t steps = argc > 1 ? parse_integer("STEPS", argv[1], 1, INT32_MAX) : 1000000;
    mlp net = mlp_create(jw_seed(1));
    jw_array images = jw_uniform(JW_F32, jw_dims(EXAMPLES, MLP_INPUTS), jw_seed(2));
    jw_array labels = jw_randint(JW_I32, jw_dims(EXAMPLES), 0, MLP_CLASSES, jw_seed(3));
    jw_eval(images, labels);
    for (int64_t step = 1, next_report = 10; step <= steps; step++) {
        jw_scope scope = jw_begin();
        jw_array batch = jw_randint(JW_I32, jw_dims(BATCH), 0, EXAMPLES, jw_seed((uint64_t)step));
        mlp_train(&net, jw_take(images, batch, 0), jw_take(labels, batch, 0), 0.001, NULL);
        jw_end(scope);
        if (step == next_report || step == steps) {
            report_memory(step);
            next_report *= 10;
        }
    }
}
