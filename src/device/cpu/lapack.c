#include "device/cpu/lapack.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/cores.h"
#include "base/error.h"
#include "base/install.h"
#include "base/settings.h"
#include "base/threads.h"

/* ---- Loading ---- */

/* X(name for reals, name for complex numbers), without the letter of the type. */
/* clang-format off */
#define LAPACK_CALLS(X) \
    X(getrf, getrf) X(getrf2, getrf2) X(potrf, potrf) X(trsv, trsv) X(trsm, trsm) \
    X(geqrf, geqrf) X(orgqr, ungqr) X(syevd, heevd) X(gesdd, gesdd) X(geev, geev)
/* clang-format on */

#define AS_NUMBER(name, unused) CALL_##name,
typedef enum { LAPACK_CALLS(AS_NUMBER) CALL_COUNT } lapack_call;

/* Fortran takes every argument by its address, and after those the length of each string. */
typedef void fortran_routine(void);
typedef const void *by_address;
#define ADDRESS_2 by_address, by_address
#define ADDRESS_4 ADDRESS_2, ADDRESS_2
#define ADDRESS_8 ADDRESS_4, ADDRESS_4
#define ADDRESS_14 ADDRESS_8, ADDRESS_4, ADDRESS_2

static fortran_routine *routines[NUMBER_TYPES][CALL_COUNT];
static char problem[256];
static const char *library_path = "";

#define fortran(name, ...) ((void (*)(__VA_ARGS__))routines[self->type][CALL_##name])

/* SciPy's build of OpenBLAS, which pip can install, has its name in front of each symbol. */
static const char *symbol_prefix = "";

static void *find_symbol(void *library, const char *name)
{
    char symbol[48];
    (void)snprintf(symbol, sizeof symbol, "%s%s", symbol_prefix, name);
    return dlsym(library, symbol);
}

static bool find_routines(void *library)
{
#define AS_NAMES(real, complex) {#real, #complex},
    static const char *const names[][2] = {LAPACK_CALLS(AS_NAMES)};
    for (u32 type = 0; type < NUMBER_TYPES; type++)
        for (lapack_call call = 0; call < CALL_COUNT; call++) {
            char symbol[16];
            (void)snprintf(symbol, sizeof symbol, "%c%s_", "sdcz"[type],
                           names[call][has_two_parts(type)]);
            if (!(*(void **)&routines[type][call] = find_symbol(library, symbol)))
                return false;
        }
    return true;
}

/* OpenBLAS counts cores without regard to a container's quota. */
static void limit_threads(void *library)
{
    int (*count)(void), allowed = settings.threads ? (int)settings.threads : count_given_cores();
    void (*set_count)(int);
    *(void **)&count = find_symbol(library, "openblas_get_num_threads");
    *(void **)&set_count = find_symbol(library, "openblas_set_num_threads");
    if (count && set_count && count() > allowed)
        set_count(allowed);
}

/* If the program has loaded it already, its threads are the program's business. */
static void load_library(void)
{
    const char *soname = "libopenblas.so.0";
    heritage callers;
    Dl_info found;
    void *programs = dlopen(soname, RTLD_NOW | RTLD_NOLOAD);
    begin_starting_threads(&callers);
    void *library = programs ? programs : dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (!library && (library = open_on_library_path("libscipy_openblas.so")))
        symbol_prefix = "scipy_";
    if (!library || !find_routines(library))
        (void)snprintf(problem, sizeof problem, "%s", dlerror());
    else if (!programs)
        limit_threads(library);
    end_starting_threads(&callers);
    if (!problem[0] && dladdr(*(void **)routines, &found))
        library_path = found.dli_fname;
}

jw_status find_lapack(const char **path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (problem[0])
        return fail(JW_ERR_DEVICE,
                    "linear algebra on the CPU needs OpenBLAS (Debian's libopenblas0): %s",
                    problem);
    *path = library_path;
    return JW_OK;
}

/* ---- The methods ---- */

/* One matrix's arguments. With a `work_length` of -1, a method only writes the length that it wants
 * to `work`. */
typedef struct {
    u32 type, options;
    int m, n, k, left_columns;
    void *a, *values, *left, *right;
    void *work, *reals;
    int *integers, work_length, status;
    bool divides;
} arguments;

static const size_t one_letter = 1;

/* LAPACK gives the exchanges that it made. A zero pivot is no failure until it is divided by. */
static void factor_lu(arguments *self)
{
    i32 *order = self->values, sign = 1;
    (self->divides ? fortran(getrf2, ADDRESS_4, ADDRESS_2) : fortran(getrf, ADDRESS_4, ADDRESS_2))(
        &self->m, &self->n, self->a, &self->m, self->integers, &(int){0});
    for (int i = 0; i < self->m; i++)
        order[i] = i;
    for (int i = 0; i < self->k; i++) {
        int other = self->integers[i] - 1, displaced = order[i];
        if (other <= i || other >= self->m)
            continue;
        order[i] = order[other];
        order[other] = displaced;
        sign = -sign;
    }
    *(i32 *)self->left = sign;
}

static void factor_cholesky(arguments *self)
{
    fortran(potrf, ADDRESS_4, by_address, size_t)(self->options & ONLY_UPPER ? "U" : "L", &self->n,
                                                  self->a, &self->n, &self->status, one_letter);
}

static void substitute(const arguments *self, blas_triangle by)
{
    static const f32 narrow_one[] = {1, 0};
    static const f64 wide_one[] = {1, 0};
    by_address one = part_bytes(self->type) == 4 ? (by_address)narrow_one : wide_one;
    const char *triangle = by.is_lower ? "L" : "U", *transposed = by.is_transposed ? "T" : "N";
    const char *unit = by.is_unit ? "U" : "N";
    if (self->n == 1)
        fortran(trsv, ADDRESS_8, size_t, size_t, size_t)(triangle, transposed, unit, &self->m,
                                                         by.origin, &by.pitch, self->a, &(int){1},
                                                         one_letter, one_letter, one_letter);
    else
        fortran(trsm, ADDRESS_8, ADDRESS_2, by_address, size_t, size_t, size_t, size_t)(
            "L", triangle, transposed, unit, &self->m, &self->n, one, by.origin, &by.pitch, self->a,
            &self->m, one_letter, one_letter, one_letter, one_letter);
}

static void find_reflections(arguments *self)
{
    fortran(geqrf, ADDRESS_8)(&self->m, &self->n, self->a, &self->m, self->values, self->work,
                              &self->work_length, &self->status);
}

static void multiply_reflections(arguments *self)
{
    fortran(orgqr, ADDRESS_8, by_address)(&self->m, &self->left_columns, &self->k, self->left,
                                          &self->m, self->values, self->work, &self->work_length,
                                          &self->status);
}

static void factor_qr(arguments *self)
{
    find_reflections(self);
    if (!(self->options & WITH_VECTORS))
        return;
    memcpy(self->left, self->a, (size_t)self->m * (size_t)self->k * number_bytes(self->type));
    multiply_reflections(self);
}

/* The spare reals and integers are always enough, so their lengths are given as plenty. */
static void decompose_hermitian(arguments *self)
{
    const char *job = self->options & WITH_VECTORS ? "V" : "N";
    const int plenty = INT_MAX;
    if (has_two_parts(self->type))
        fortran(syevd, ADDRESS_8, ADDRESS_4, by_address, size_t, size_t)(
            job, "L", &self->n, self->a, &self->n, self->values, self->work, &self->work_length,
            self->reals, &plenty, self->integers, &plenty, &self->status, one_letter, one_letter);
    else
        fortran(syevd, ADDRESS_8, ADDRESS_2, by_address, size_t, size_t)(
            job, "L", &self->n, self->a, &self->n, self->values, self->work, &self->work_length,
            self->integers, &plenty, &self->status, one_letter, one_letter);
}

static void decompose_singular(arguments *self)
{
    const char *job = !(self->options & WITH_VECTORS) ? "N"
                      : self->options & SQUARE_LEFT   ? "A"
                                                      : "S";
    if (has_two_parts(self->type))
        fortran(gesdd, ADDRESS_14, by_address,
                size_t)(job, &self->m, &self->n, self->a, &self->m, self->values, self->left,
                        &self->m, self->right, &self->n, self->work, &self->work_length,
                        self->reals, self->integers, &self->status, one_letter);
    else
        fortran(gesdd, ADDRESS_14, size_t)(job, &self->m, &self->n, self->a, &self->m, self->values,
                                           self->left, &self->m, self->right, &self->n, self->work,
                                           &self->work_length, self->integers, &self->status,
                                           one_letter);
}

static void decompose_general(arguments *self)
{
    const char *job = self->options & WITH_VECTORS ? "V" : "N";
    char *imaginary_parts = (char *)self->values + (size_t)self->n * part_bytes(self->type);
    if (has_two_parts(self->type))
        fortran(geev, ADDRESS_14, size_t,
                size_t)("N", job, &self->n, self->a, &self->n, self->values, self->left, &self->n,
                        self->right, &self->n, self->work, &self->work_length, self->reals,
                        &self->status, one_letter, one_letter);
    else
        fortran(geev, ADDRESS_14, size_t,
                size_t)("N", job, &self->n, self->a, &self->n, self->values, imaginary_parts,
                        self->left, &self->n, self->right, &self->n, self->work, &self->work_length,
                        &self->status, one_letter, one_letter);
}

typedef void method(arguments *self);
static method *const methods[] = {
    [METHOD_LU] = factor_lu,           [METHOD_CHOLESKY] = factor_cholesky,
    [METHOD_QR] = factor_qr,           [METHOD_EIGH] = decompose_hermitian,
    [METHOD_SVD] = decompose_singular, [METHOD_EIG] = decompose_general};

/* ---- The workspace: spare integers, spare reals, and the rest for `work` ---- */

static u64 bytes_of_integers(const solver_shape *shape)
{
    return room_for_result(8 * (u64)diagonal_length(shape) * sizeof(int));
}

static bool iterates(u32 chosen) { return chosen >= METHOD_EIGH; }

/* Only the complex iterations take these. The bounds are those of LAPACK's manual. */
static u64 bytes_of_reals(const solver_shape *shape)
{
    u64 m = (u64)shape->rows, n = (u64)shape->columns;
    u64 squares = shape->method == METHOD_EIGH  ? 2 * n * n
                  : shape->method == METHOD_SVD ? 2 * n * n + (2 * m > 3 * n ? 2 * m : 3 * n) * n
                                                : 0;
    u64 count = 7 * n + (shape->options & WITH_VECTORS ? squares : 0);
    bool takes_reals = has_two_parts(shape->type) && iterates(shape->method);
    return takes_reals ? room_for_result(count * part_bytes(shape->type)) : 0;
}

static arguments arguments_for(const solver_task *task, u64 matrix)
{
    const solver_shape *shape = &task->shape;
    return (arguments){shape->type,
                       shape->options,
                       shape->rows,
                       shape->columns,
                       diagonal_length(shape),
                       form_of_result(shape, LEFT).columns,
                       result_of(task, WORKED, matrix),
                       result_of(task, VALUES, matrix),
                       result_of(task, LEFT, matrix),
                       result_of(task, RIGHT, matrix)};
}

/* The answer is a float, which may have been rounded down. */
static double length_wanted(method *asked, const solver_task *task)
{
    union {
        f32 narrow;
        f64 wide[2];
    } answer = {0}, reals;
    arguments query = arguments_for(task, 0);
    query.work = &answer;
    query.reals = &reals;
    query.integers = &(int){0};
    query.work_length = -1;
    asked(&query);
    return part_bytes(query.type) == 4 ? answer.narrow * (1 + 0x1p-22) : answer.wide[0];
}

static double work_length_for(const solver_task *task)
{
    u32 chosen = task->shape.method;
    if (chosen != METHOD_QR)
        return iterates(chosen) ? length_wanted(methods[chosen], task) : 0;
    double first = length_wanted(find_reflections, task);
    double second =
        task->shape.options & WITH_VECTORS ? length_wanted(multiply_reflections, task) : 0;
    return first > second ? first : second;
}

/* LAPACK counts in 32 bits, and would not notice that its own answer had overflowed. */
jw_status lapack_measure(const solver_task *task, size_t *workspace_bytes)
{
    const solver_shape *shape = &task->shape;
    const int most_vectors = 20000;
    bool divides = shape->method == METHOD_EIGH || shape->method == METHOD_SVD;
    if (divides && shape->options & WITH_VECTORS && shape->columns > most_vectors)
        return fail(JW_ERR_LIMIT,
                    "LAPACK finds at most %d eigenvectors or singular vectors, not %d",
                    most_vectors, shape->columns);
    double length = work_length_for(task);
    if (length < 0 || length >= INT_MAX)
        return fail(JW_ERR_LIMIT, "a matrix of shape (%d, %d) is too large for LAPACK", shape->rows,
                    shape->columns);
    *workspace_bytes = bytes_of_integers(shape) + bytes_of_reals(shape) +
                       (size_t)length * number_bytes(shape->type);
    return JW_OK;
}

bool lapack_solve(const solver_task *task, u64 matrix, pivot_use pivots)
{
    const solver_shape *shape = &task->shape;
    arguments given = arguments_for(task, matrix);
    u64 spare_bytes = bytes_of_integers(shape) + bytes_of_reals(shape);
    given.divides = pivots == DIVIDE_BY_PIVOTS;
    given.integers = task->workspace;
    given.reals = (char *)task->workspace + bytes_of_integers(shape);
    given.work = (char *)task->workspace + spare_bytes;
    given.work_length = (int)((task->workspace_bytes - spare_bytes) / number_bytes(shape->type));
    if (shape->method != METHOD_SUBSTITUTE)
        methods[shape->method](&given);
    else
        for (u32 triangle = BY_LOWER; triangle <= BY_UPPER; triangle++)
            if (shape->options & triangle)
                substitute(&given, triangle_for_blas(task, matrix, triangle));
    return given.status == 0;
}
