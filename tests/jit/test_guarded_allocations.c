/* The linker sends the CPU's buffers here, where each ends at a page that cannot be read. */
#include <jitweld_linalg.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/harness.h"

enum { ROOM = 1 << 30 };
static char *arena;
static _Atomic size_t used;

int __wrap_posix_memalign(void **made, size_t alignment, size_t size);
int __wrap_posix_memalign(void **made, size_t alignment, size_t size)
{
    size_t page = (size_t)getpagesize(), whole = (size + page - 1) / page * page;
    char *first = arena + atomic_fetch_add(&used, whole + page);
    *made = first + (whole - size) / alignment * alignment;
    return mprotect(first, whole, PROT_READ | PROT_WRITE);
}

void __real_free(void *memory);
void __wrap_free(void *memory);
void __wrap_free(void *memory)
{
    if (!arena || (uintptr_t)memory - (uintptr_t)arena >= ROOM)
        __real_free(memory);
}

/* Its singular values count up from 0, and it has few zeros for LAPACK to skip. */
static jw_array mixed(jw_dtype dtype, int64_t rows, int64_t columns)
{
    jw_array basis, real = jw_normal(JW_F64, jw_dims(rows, columns), jw_seed(1));
    jw_array imaginary = jw_normal(JW_F64, jw_dims(rows, columns), jw_seed(2));
    jw_qr(jw_cast(jw_complex(real, imaginary), dtype), JW_REDUCED, &basis, NULL);
    return jw_mul(basis, jw_cast(jw_arange(JW_F32, columns), dtype));
}

static void assert_greatest(jw_array values, double want)
{
    assert_true(fabs(jw_item(jw_max(jw_abs(values), JW_ALL)) / want - 1) < 1e-3);
}

/* Some builds of OpenBLAS read past the end of a complex matrix. */
TEST(lapack_reads_only_what_is_allocated)
{
    for (int64_t order = 32; order <= 256; order *= 2) {
        jw_dtype dtype = order == 64 ? JW_C64 : JW_C128;
        jw_array square = mixed(dtype, order, order), left, values, right;
        double last = (double)order - 1;
        jw_svd(square, JW_REDUCED, &left, &values, &right);
        jw_eval(left, right);
        assert_greatest(values, last);
        assert_greatest(jw_svdvals(mixed(dtype, 4 * order, order)), last);
        jw_array hermitian = jw_matmul(square, jw_conj(jw_transpose(square)));
        assert_greatest(jw_eigvalsh(hermitian), last * last);
        assert_greatest(jw_eigvals(hermitian), last * last);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(lapack_reads_only_what_is_allocated),
    };
    arena = mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return arena == MAP_FAILED ? EXIT_FAILURE : RUN_TESTS(tests);
}
