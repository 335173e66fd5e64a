/* A loop whose scalar changes at every pass, and which still needs only one kernel: `i` is an
 * argument of that kernel, and a single launch stores both `a` and `b`. */
#include <jitweld.h>
#include <stdio.h>

int main(void)
{
    jw_array a = jw_uniform(JW_F32, jw_dims(10, 10), jw_seed(1));
    jw_array b = jw_uniform(JW_F32, jw_dims(10, 10), jw_seed(2));

    for (int i = 0; i < 100; i++) {
        jw_scope pass = jw_begin(); /* owns the temporaries; jw_set carries a and b out of it */
        jw_set(&a, jw_add(a, jw_div(b, 4)));
        jw_set(&b, jw_mul(b, i));
        jw_end(pass);
        jw_eval(a, b);
    }

    printf("%f\n", jw_item(jw_mean(a, JW_ALL)));
    return jw_error() != JW_OK; /* errors stick, so one check covers every call above */
}
