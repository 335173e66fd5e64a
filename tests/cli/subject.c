/* A user's program for the tests to run. Each argument names something that it does, in order. */
#include <jitweld.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 1024, PASSES = 120 };

static jw_array ones(void)
{
    float values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        values[i] = 1;
    return jw_from_host(JW_F32, jw_dims(LENGTH), values, sizeof values);
}

static void add(void) { jw_eval(jw_add(ones(), 2)); }
static void multiply(void) { jw_eval(jw_mul(ones(), 2)); }
static void sum(void) { printf("sum %g\n", jw_item(jw_sum(jw_mul(ones(), 3), JW_ALL))); }

static void steady_loop(void)
{
    jw_array x = ones();
    for (int pass = 0; pass < PASSES; pass++) {
        jw_scope scope = jw_begin();
        jw_set(&x, jw_add(x, pass));
        jw_end(scope);
    }
}

/* The bits of the pass's number choose its ops. */
static void restless_loop(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
        jw_array x = ones();
        for (int bit = 1; bit < PASSES; bit *= 2)
            x = pass & bit ? jw_sin(x) : jw_cos(x);
        jw_eval(x);
    }
}

static void long_chain(void)
{
    jw_array x = ones();
    for (int link = 0; link < 40; link++)
        x = jw_sin(x);
}

static void dropped_uploads(void)
{
    jw_array total = ones();
    for (int term = 0; term < 40; term++) {
        jw_scope scope = jw_begin();
        total = jw_end_with(scope, jw_add(total, ones()));
    }
}

static void report(void)
{
    printf("compiles %lld, interpreted %lld\n", (long long)jw_counter("compiles"),
           (long long)jw_counter("interpreted_launches"));
}

static void give_up(void) { exit(3); }
static void be_killed(void) { raise(SIGKILL); }

static const struct {
    const char *name;
    void (*run)(void);
} actions[] = {{"add", add},
               {"multiply", multiply},
               {"sum", sum},
               {"steady", steady_loop},
               {"restless", restless_loop},
               {"chain", long_chain},
               {"uploads", dropped_uploads},
               {"report", report},
               {"fail", give_up},
               {"die", be_killed},
               {NULL, NULL}};

int main(int argc, char **argv)
{
    jw_scope scope = jw_begin();
    for (int i = 1; i < argc; i++) {
        int known = 0;
        while (actions[known].name && strcmp(actions[known].name, argv[i]) != 0)
            known++;
        if (!actions[known].name)
            return EXIT_FAILURE;
        actions[known].run();
    }
    jw_end(scope);
    return jw_error() == JW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
