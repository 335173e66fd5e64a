/* Loops settle: once each form of the body has been computed twice, none needs a new program. */
#include "support/assertions.h"

/* Two passes of each form, and the two more by which an unevaluated loop lags behind. */
static int passes_to_settle(int period) { return period > 1 ? 2 * period + 3 : 3; }

static void assert_no_program_since(int64_t programs)
{
    assert_int_equal(jw_counter("programs"), programs);
}

/* ---- Two variables, one kernel ------------------------------------------------------------- */

typedef struct {
    jw_array a, b;
} pair;

static pair random_pair(void)
{
    return (pair){jw_uniform(JW_F32, jw_dims(10, 10), jw_seed(1)),
                  jw_uniform(JW_F32, jw_dims(10, 10), jw_seed(2))};
}

static void advance(pair *p, int i)
{
    jw_scope pass = jw_begin();
    jw_set(&p->a, jw_add(p->a, jw_div(p->b, 4)));
    jw_set(&p->b, jw_mul(p->b, i));
    jw_end(pass);
}

/* The first pass adds b / 4 and makes b zero for good. */
static void assert_final_values(pair p)
{
    pair first = random_pair();
    assert_same(p.a, download(jw_add(first.a, jw_div(first.b, 4))));
    assert_same(p.b, tensor_zeros(JW_F32, jw_dims(10, 10)));
}

TEST(two_variables_take_one_program_and_one_launch_a_pass)
{
    pair p = random_pair();
    advance(&p, 0);
    assert_ok(jw_eval(p.a, p.b));

    int64_t programs = jw_counter("programs"), launches = jw_counter("launches");
    for (int i = 1; i < 100; i++) {
        advance(&p, i);
        assert_ok(jw_eval(p.a, p.b));
        assert_int_equal(jw_counter("launches") - launches, i);
    }
    assert_at_most(jw_counter("programs") - programs, 1);
    assert_final_values(p);
}

TEST(two_variables_settle_without_being_evaluated)
{
    pair p = random_pair();
    for (int i = 0; i < 3; i++)
        advance(&p, i);
    int64_t programs = jw_counter("programs");
    for (int i = 3; i < 500; i++)
        advance(&p, i);
    assert_no_program_since(programs);
    assert_final_values(p);
}

/* ---- Training ----------------------------------------------------------------------------- */

enum { WEIGHTS, BIAS, PARAMETERS, STEPS = 420 };

typedef struct {
    jw_array inputs, targets;
    jw_array value[PARAMETERS], mean[PARAMETERS], variance[PARAMETERS];
} model;

typedef void optimiser(model *m, int i, jw_array gradient, int step);

static void momentum_sgd(model *m, int i, jw_array gradient, int step)
{
    jw_set(&m->mean[i], jw_add(jw_mul(0.9, m->mean[i]), gradient));
    jw_set(&m->value[i], jw_sub(m->value[i], jw_mul(0.1 / (1 + 0.01 * step), m->mean[i])));
}

static void adam(model *m, int i, jw_array gradient, int step)
{
    jw_set(&m->mean[i], jw_add(jw_mul(0.9, m->mean[i]), jw_mul(0.1, gradient)));
    jw_set(&m->variance[i],
           jw_add(jw_mul(0.999, m->variance[i]), jw_mul(0.001, jw_square(gradient))));
    jw_array mean = jw_div(m->mean[i], 1 - pow(0.9, step));
    jw_array deviation = jw_sqrt(jw_div(m->variance[i], 1 - pow(0.999, step)));
    jw_set(&m->value[i], jw_sub(m->value[i], jw_div(jw_mul(0.05, mean), jw_add(deviation, 1e-8))));
}

/* A linear fit whose answer is known: weights (1, -2, 0.5) and a bias of 3. */
static model new_model(void)
{
    rng random = {1};
    tensor inputs = tensor_reals(&random, JW_F32, jw_dims(32, 3), -1, 1);
    tensor targets = tensor_zeros(JW_F32, jw_dims(32, 1));
    for (int64_t i = 0; i < targets.size; i++)
        targets.at[i] = inputs.at[3 * i] - 2 * inputs.at[3 * i + 1] + inputs.at[3 * i + 2] / 2 + 3;

    model m = {.inputs = upload(inputs), .targets = upload(targets)};
    for (int i = 0; i < PARAMETERS; i++) {
        jw_shape shape = i == WEIGHTS ? jw_dims(3, 1) : jw_dims(1);
        m.value[i] = jw_zeros(JW_F32, shape);
        m.mean[i] = jw_zeros(JW_F32, shape);
        m.variance[i] = jw_zeros(JW_F32, shape);
    }
    return m;
}

typedef enum { ALL_STATE, WEIGHTS_ONLY, NOTHING, OCCASIONAL_LOSS, HABIT_COUNT } habit;
enum { LOSS_PERIOD = 100 };

static void train_step(model *m, optimiser *update, habit evaluated, int step)
{
    jw_scope scope = jw_begin_grad();
    jw_array predicted = jw_add(jw_matmul(m->inputs, m->value[WEIGHTS]), m->value[BIAS]);
    jw_array loss = jw_mean(jw_square(jw_sub(predicted, m->targets)), JW_ALL);
    jw_array gradients[PARAMETERS];
    assert_ok(jw_grad(loss, PARAMETERS, m->value, gradients));
    for (int i = 0; i < PARAMETERS; i++)
        update(m, i, gradients[i], step);
    if (evaluated == OCCASIONAL_LOSS && step % LOSS_PERIOD == 0)
        assert_at_most(jw_item(loss), 1);
    jw_end(scope);

    if (evaluated == WEIGHTS_ONLY)
        assert_ok(jw_eval_n(PARAMETERS, m->value));
    if (evaluated == ALL_STATE)
        assert_ok(jw_eval(m->value[WEIGHTS], m->value[BIAS], m->mean[WEIGHTS], m->mean[BIAS],
                          m->variance[WEIGHTS], m->variance[BIAS]));
}

static void check_training(optimiser *update, habit evaluated)
{
    describe("habit %d", evaluated);
    model m = new_model();
    int step = 1;
    while (step <= passes_to_settle(evaluated == OCCASIONAL_LOSS ? LOSS_PERIOD : 1))
        train_step(&m, update, evaluated, step++);

    int64_t programs = jw_counter("programs"), handles = jw_counter("live_handles");
    while (step <= STEPS)
        train_step(&m, update, evaluated, step++);
    assert_no_program_since(programs);
    assert_int_equal(jw_counter("live_handles"), handles);

    assert_close(jw_reshape(m.value[WEIGHTS], jw_dims(3)), tensor_of(JW_F32, NUMBERS(1, -2, 0.5)),
                 0.01);
    assert_near(jw_item(m.value[BIAS]), 3, 0.01);
    start_afresh();
}

TEST(momentum_sgd_settles_whatever_is_evaluated)
{
    for (habit evaluated = ALL_STATE; evaluated < HABIT_COUNT; evaluated++)
        check_training(momentum_sgd, evaluated);
}

TEST(adam_settles_whatever_is_evaluated)
{
    for (habit evaluated = ALL_STATE; evaluated < HABIT_COUNT; evaluated++)
        check_training(adam, evaluated);
}

/* ---- Random loops ------------------------------------------------------------------------- */

enum { MAX_VARIABLES = 6, LENGTH = 8 };

typedef enum { ADD, SCALE, XOR, ADD_ROLLED, ADD_SUM, FORMULA_COUNT } formula;

/* Each pass assigns every variable once, in order, from any two of them. Unsigned arithmetic
 * never leaves its range, so the host can follow exactly for any number of passes. */
typedef struct {
    int count, period;
    struct {
        formula formula;
        int a, b;
        bool is_evaluated;
    } rules[MAX_VARIABLES];
    jw_array variables[MAX_VARIABLES];
    tensor host[MAX_VARIABLES];
} loop;

static loop draw_loop(uint64_t seed)
{
    rng random = {seed};
    loop l = {.count = 2 + rng_below(&random, MAX_VARIABLES - 1)};
    l.period = rng_one_in(&random, 3) ? 1 : 2 + rng_below(&random, 9);
    for (int v = 0; v < l.count; v++) {
        l.rules[v].formula = (formula)rng_below(&random, FORMULA_COUNT);
        l.rules[v].a = rng_one_in(&random, 3) ? rng_below(&random, l.count) : v;
        l.rules[v].b = rng_below(&random, l.count);
        l.rules[v].is_evaluated = rng_one_in(&random, 3);
        l.host[v] = tensor_integers(&random, JW_U64, jw_dims(LENGTH), 0, 1000);
        l.variables[v] = upload(l.host[v]);
    }
    return l;
}

static jw_array apply(formula f, jw_array a, jw_array b, uint64_t pass)
{
    switch (f) {
    case ADD: return jw_add(a, b);
    case SCALE: return jw_add(jw_mul(a, 2 * pass + 1), b);
    case XOR: return jw_bitwise_xor(a, jw_add(b, pass));
    case ADD_ROLLED: return jw_add(a, jw_roll(b, 0, 1));
    default: return jw_add(a, jw_sum(b, JW_ALL));
    }
}

static uint64_t host_element(formula f, uint64_t a, tensor b, int i, uint64_t pass)
{
    switch (f) {
    case ADD: return a + (uint64_t)b.at[i];
    case SCALE: return a * (2 * pass + 1) + (uint64_t)b.at[i];
    case XOR: return a ^ ((uint64_t)b.at[i] + pass);
    case ADD_ROLLED: return a + (uint64_t)b.at[(i + LENGTH - 1) % LENGTH];
    default:
        for (int k = 0; k < LENGTH; k++)
            a += (uint64_t)b.at[k];
        return a;
    }
}

static tensor host_apply(formula f, tensor a, tensor b, uint64_t pass)
{
    tensor y = tensor_zeros(JW_U64, a.shape);
    for (int i = 0; i < LENGTH; i++)
        y.at[i] = host_element(f, (uint64_t)a.at[i], b, i, pass);
    return y;
}

static void run_pass(loop *l, int pass)
{
    jw_scope scope = jw_begin();
    for (int v = 0; v < l->count; v++) {
        formula f = l->rules[v].formula;
        int a = l->rules[v].a, b = l->rules[v].b;
        jw_set(&l->variables[v], apply(f, l->variables[a], l->variables[b], (uint64_t)pass));
        l->host[v] = host_apply(f, l->host[a], l->host[b], (uint64_t)pass);
    }
    jw_end(scope);
    for (int v = 0; v < l->count; v++)
        if (l->rules[v].is_evaluated && pass % l->period == 0)
            assert_ok(jw_eval(l->variables[v]));
}

TEST(random_loops_settle_whatever_is_evaluated_and_however_often)
{
    for (uint64_t seed = 0; seed < seed_count(100, 3); seed++) {
        describe("the loop of seed %llu", (unsigned long long)seed);
        loop l = draw_loop(seed);
        int pass = 1;
        while (pass <= passes_to_settle(l.period))
            run_pass(&l, pass++);
        int64_t programs = jw_counter("programs");
        while (pass <= 120)
            run_pass(&l, pass++);
        assert_no_program_since(programs);
        for (int v = 0; v < l.count; v++)
            assert_same(l.variables[v], l.host[v]);
        start_afresh();
    }
}

TEST(a_loop_without_variables_needs_few_programs)
{
    enum { PASSES = 5000, FEW_PROGRAMS = 12 };
    configure("max_depth", "20");
    int64_t programs = jw_counter("programs");
    jw_array x = VECTOR(JW_I32, 0, 1);
    for (int pass = 0; pass < PASSES; pass++)
        x = jw_neg(jw_sub(jw_neg(x), 1));
    assert_values(x, JW_I32, PASSES, PASSES + 1);
    assert_at_most(jw_counter("programs") - programs, FEW_PROGRAMS);
}

static void deep_pass(jw_array *state, int length)
{
    jw_array x = state[0];
    for (int i = 0; i < length; i++)
        x = i % 7 ? jw_add(jw_neg(x), state[1]) : jw_abs(x);
    jw_set(&state[0], x);
}

static void wide_pass(jw_array *state, int length)
{
    for (int i = 0; i < length; i++)
        jw_set(&state[i], i % 3 ? jw_square(jw_sign(state[i])) : jw_add(state[i], 1));
}

/* Nothing is evaluated, so a pass begins on top of the last one, and meets a limit sooner. */
TEST(bodies_near_and_past_the_limits_settle)
{
    enum { LONGEST = 75 };
    configure("jit", "off"); /* both tiers need the same programs */
    configure("max_depth", "30");
    configure("max_nodes", "50");
    for (int trial = 0; trial < 2 * (LONGEST - 10); trial += 3) {
        describe("a %s body of %d", trial % 2 ? "deep" : "wide", 10 + trial / 2);
        jw_array variables[LONGEST];
        for (int i = 0; i < LONGEST; i++)
            variables[i] = upload(tensor_counting(JW_I32, jw_dims(4 + i % 3 / 2)));
        int64_t programs = 0;
        for (int pass = 1; pass <= 60; pass++) {
            jw_scope scope = jw_begin();
            (trial % 2 ? deep_pass : wide_pass)(variables, 10 + trial / 2);
            jw_end(scope);
            programs = pass == passes_to_settle(1) ? jw_counter("programs") : programs;
        }
        assert_no_program_since(programs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(two_variables_take_one_program_and_one_launch_a_pass),
        CASE(two_variables_settle_without_being_evaluated),
        CASE(momentum_sgd_settles_whatever_is_evaluated),
        CASE(adam_settles_whatever_is_evaluated),
        CASE(random_loops_settle_whatever_is_evaluated_and_however_often),
        CASE(a_loop_without_variables_needs_few_programs),
        CASE(bodies_near_and_past_the_limits_settle),
    };
    return RUN_TESTS(tests);
}
