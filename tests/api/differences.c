#include "differences.h"

jw_array weighted_sum(jw_array y, jw_array weights) { return jw_sum(jw_mul(y, weights), JW_ALL); }

static jw_array loss_of(const function *f, const jw_array *x)
{
    jw_array y = f->apply(f, x[0], x[1]);
    assert_ok(jw_error());
    rng random = {2};
    return weighted_sum(y, upload(tensor_reals(&random, JW_F64, jw_shape_of(y), 0.5, 2)));
}

static number loss_nudged(const function *f, const tensor *x, number *element, double step)
{
    number original = *element;
    *element += step;
    jw_scope scope = jw_begin_grad();
    double loss = jw_item(loss_of(f, (jw_array[]){upload(x[0]), upload(x[1])}));
    jw_end(scope);
    *element = original;
    return loss;
}

static tensor central_differences(const function *f, const tensor *x, int operand)
{
    configure("jit", "off"); /* only the gradient's kernels are worth compiling */
    tensor slope = tensor_zeros(JW_F64, x[operand].shape);
    for (int64_t i = 0; i < slope.size; i++) {
        number *element = &x[operand].at[i];
        number rise = loss_nudged(f, x, element, STEP) - loss_nudged(f, x, element, -STEP);
        slope.at[i] = rise / (2 * STEP);
    }
    restore_setting("jit");
    return slope;
}

void check_gradients(const function *f)
{
    describe("%s of %s and %s", f->name, shape_text(f->shapes[0]), shape_text(f->shapes[1]));
    rng random = {3};
    tensor host[2];
    jw_array x[2], gradients[2];
    for (int k = 0; k < 2; k++) {
        host[k] = tensor_reals(&random, JW_F64, f->shapes[k], -1.5, 1.5);
        for (int64_t i = 0; k == 0 && i < host[k].size && i < 64; i++)
            host[k].at[i] = f->zeros >> i & 1 ? 0 : host[k].at[i];
        x[k] = upload(host[k]);
    }
    jw_scope scope = jw_begin_grad();
    assert_ok(jw_grad(loss_of(f, x), 2, x, gradients));
    assert_ok(jw_eval_n(2, gradients));
    tensor got[] = {download(gradients[0]), download(gradients[1])};
    jw_end(scope);
    for (int k = 0; k < 2; k++)
        check_close(HERE, got[k], central_differences(f, host, k), TOLERANCE);
}

void check_all(const function *functions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_gradients(&functions[i]);
}

/* Cubing makes the gradient of even a linear function depend on its input. */
static jw_array gradient_of_cube(const function *f, jw_array a, jw_array b)
{
    jw_array y = f->inner->apply(f->inner, a, b), gradient;
    assert_ok(jw_grad(jw_sum(jw_mul(y, jw_square(y)), JW_ALL), 1, &a, &gradient));
    return gradient;
}

void check_second_derivatives(const function *functions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        function second = functions[i];
        second.apply = gradient_of_cube;
        second.inner = &functions[i];
        check_gradients(&second);
    }
}
