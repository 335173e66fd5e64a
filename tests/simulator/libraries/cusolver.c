/* cuSOLVER's dense factorisations, and cuBLAS's triangular solves. Each copies its matrices to
 * complex doubles, and has the host's LAPACK work on those. */
#include <complex.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libraries/cublas.h"
#include "libraries/elements.h"
#include "simulator.h"

/* ---- Handles ---- */

struct cusolverDnContext {
    tag tag;
    CUcontext context;
    CUstream stream;
};

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle)
{
    CALL();
    CUcontext context = current_context();
    await_context(context); /* it loads kernels */
    *handle = allocate(sizeof **handle);
    **handle = (struct cusolverDnContext){SOLVER, context, context->legacy_stream};
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *params)
{
    *params = allocate(1);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId)
{
    CALL();
    CHECK_HANDLE(handle, SOLVER);
    handle->stream = stream_named(streamId);
    RULE(handle->stream->context == handle->context, "the stream is another GPU's");
    return CUSOLVER_STATUS_SUCCESS;
}

/* ---- Matrices ---- */

typedef struct {
    const void *origin; /* NULL if it is not wanted */
    cudaDataType type;
    int rows, columns, pitch;
    double complex *copy; /* dense */
} matrix;

#define MATRIX(origin, type, rows, columns, pitch) \
    ((matrix){origin, type, (int)(rows), (int)(columns), (int)(pitch)})

static cudaDataType part_type(cudaDataType type)
{
    return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

static int parts_in(cudaDataType type) { return type == part_type(type) ? 1 : 2; }

static char *part_at(const matrix *self, int64_t i, int64_t j, int part)
{
    int64_t index = (j * self->pitch + i) * parts_in(self->type) + part;
    return (char *)self->origin + index * size_of(part_type(self->type));
}

static void exchange_with_copy(const matrix *self, bool is_reading)
{
    for (int64_t j = 0; self->origin && j < self->columns; j++)
        for (int64_t i = 0; i < self->rows; i++)
            for (int part = 0; part < parts_in(self->type); part++) {
                double *copied = (double *)&self->copy[j * self->rows + i] + part;
                if (is_reading)
                    *copied = load(part_type(self->type), part_at(self, i, j, part));
                else
                    store(part_type(self->type), part_at(self, i, j, part), *copied);
            }
}

/* ---- Problems ---- */

enum { ROOM_BYTES = 1000, HOST_ROOM_BYTES = 100 };

typedef struct problem {
    int (*solve)(struct problem *self); /* gives the status */
    matrix a, values, left, right;
    matrix given; /* which is only read */
    char letters[3];
    bool iterates; /* so it makes the host wait, and would never end on a NaN */
    int64_t *pivots;
    int *status;
    void *room, *host_room;
    size_t room_bytes;
    CUcontext context;
    void *work, *spare, *integers;
    int work_length;
} problem;

static void read_matrix(const problem *self, matrix *each)
{
    int columns = each->columns + 1; /* OpenBLAS may read one more than there are */
    each->copy = allocate((size_t)(each->rows * columns + 1) * sizeof *each->copy);
    if (!each->origin)
        return;
    RULE(each->pitch >= each->rows, "a leading dimension of %d is too small for %d", each->pitch,
         each->rows);
    check_access(
        self->context, each->origin,
        (size_t)(part_at(each, each->rows, each->columns - 1, 0) - part_at(each, 0, 0, 0)));
    exchange_with_copy(each, true);
}

static void use_rooms(const problem *self)
{
    if (self->room) {
        check_access(self->context, self->room, self->room_bytes);
        memset(self->room, 0xee, self->room_bytes);
    }
    if (self->host_room)
        memset(self->host_room, 0xee, HOST_ROOM_BYTES);
}

static _Atomic bool stalls_iterations;

void simulator_stall_iterations(bool stalls) { stalls_iterations = stalls; }

static void work_out(void *details)
{
    problem *self = details;
    matrix *written[] = {&self->a, &self->values, &self->left, &self->right};
    int side = self->a.rows + self->a.columns;
    self->work_length = 8 * side * (side + 16);
    self->work = allocate((size_t)self->work_length * sizeof(double complex));
    self->spare = allocate((size_t)self->work_length * sizeof(double));
    self->integers = allocate((size_t)self->work_length * sizeof(int));
    use_rooms(self);
    read_matrix(self, &self->given);
    for (size_t i = 0; i < COUNT(written); i++)
        read_matrix(self, written[i]);
    for (int i = 0; self->iterates && i < self->a.rows * self->a.columns; i++)
        RULE(isfinite(cabs(self->a.copy[i] / 2)), "an iteration may not end on what is not finite");
    int status = self->solve(self);
    if (self->status) {
        check_access(self->context, self->status, sizeof *self->status);
        *self->status = self->iterates && stalls_iterations ? 1 : status;
    }
    for (size_t i = 0; i < COUNT(written); i++) {
        exchange_with_copy(written[i], false);
        free(written[i]->copy);
    }
    free(self->given.copy);
    free(self->work);
    free(self->spare);
    free(self->integers);
}

static cusolverStatus_t submit_problem(cusolverDnHandle_t handle, problem work, void *room,
                                       size_t room_bytes, int *status)
{
    CHECK_HANDLE(handle, SOLVER);
    require_current(handle->context, "the handle");
    RULE(!handle->stream->capture, "cuSOLVER's calls cannot be captured");
    RULE(room_bytes >= ROOM_BYTES && (uintptr_t)room % 256 == 0,
         "the workspace is too small, or not aligned");
    work.context = handle->context;
    work.room = room;
    work.room_bytes = room_bytes;
    work.status = status;
    submit(handle->stream, "cusolverDn", work_out, &work, sizeof work);
    if (work.iterates)
        await(end_of(handle->stream));
    return CUSOLVER_STATUS_SUCCESS;
}

/* ---- LAPACK ---- */

/* Its arguments are all addresses, and then the lengths of its strings. */
typedef void fortran_routine(const void *, ...);

static fortran_routine *lapack(const char *name)
{
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    RULE(library, "the stand-in for cuSOLVER needs OpenBLAS");
    return (fortran_routine *)dlsym(library, name);
}

#define SHAPED(x) &(x).rows, &(x).columns, (x).copy, &(x).rows
#define PITCHED(x) (x).copy, &(x).rows
#define WORK self->work, &self->work_length

static int getrf(problem *self)
{
    int status, count = self->a.rows < self->a.columns ? self->a.rows : self->a.columns;
    lapack("zgetrf_")(SHAPED(self->a), self->integers, &status);
    check_access(self->context, self->pivots, (size_t)count * sizeof *self->pivots);
    for (int i = 0; i < count; i++)
        self->pivots[i] = ((int *)self->integers)[i];
    return status;
}

static int potrf(problem *self)
{
    int status;
    lapack("zpotrf_")("L", &self->a.rows, PITCHED(self->a), &status, 1L);
    return status;
}

static int geqrf(problem *self)
{
    int status;
    lapack("zgeqrf_")(SHAPED(self->a), self->values.copy, WORK, &status);
    return status;
}

static int ungqr(problem *self)
{
    int status;
    lapack("zungqr_")(&self->a.rows, &self->a.columns, &self->given.rows, PITCHED(self->a),
                      self->given.copy, WORK, &status);
    return status;
}

static void set_real_values(problem *self, const double *values)
{
    for (int i = 0; i < self->values.rows; i++)
        self->values.copy[i] = values[i];
}

static int syevd(problem *self)
{
    int status;
    lapack("zheev_")(self->letters, "L", &self->a.rows, PITCHED(self->a), self->integers, WORK,
                     self->spare, &status, 1L, 1L);
    set_real_values(self, self->integers);
    return status;
}

static int gesvd(problem *self)
{
    int status;
    lapack("zgesvd_")(&self->letters[0], &self->letters[1], SHAPED(self->a), self->integers,
                      PITCHED(self->left), PITCHED(self->right), WORK, self->spare, &status, 1L,
                      1L);
    set_real_values(self, self->integers);
    return status;
}

/* Only the real routine packs conjugate pairs. */
static int real_geev(problem *self)
{
    int status, n = self->a.rows;
    double *a = self->spare, *vectors = a + (ptrdiff_t)n * n, *values = self->integers;
    for (int i = 0; i < n * n; i++)
        a[i] = creal(self->a.copy[i]);
    lapack("dgeev_")("N", self->letters, &n, a, &n, values, values + n, vectors, &n, vectors, &n,
                     WORK, &status, 1L, 1L);
    for (int i = 0; i < n * n; i++)
        self->right.copy[i] = vectors[i];
    set_real_values(self, values);
    return status;
}

static int complex_geev(problem *self)
{
    int status;
    lapack("zgeev_")("N", self->letters, &self->a.rows, PITCHED(self->a), self->values.copy,
                     PITCHED(self->right), PITCHED(self->right), WORK, self->spare, &status, 1L,
                     1L);
    return status;
}

static int trsm(problem *self)
{
    lapack("ztrsm_")("L", &self->letters[0], &self->letters[1], &self->letters[2], &self->a.rows,
                     &self->a.columns, &(double complex){1}, PITCHED(self->given), PITCHED(self->a),
                     1L, 1L, 1L, 1L);
    return 0;
}

/* ---- cuSOLVER's calls ---- */

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

#define FIRST_PARAMETERS cusolverDnHandle_t handle, cusolverDnParams_t params
#define LAST_PARAMETERS                                                              \
    cudaDataType computeType, void *bufferOnDevice, size_t workspaceInBytesOnDevice, \
        void *bufferOnHost, size_t workspaceInBytesOnHost, int *info

/* Given its own parameters, defines the function that tells what room a call needs. */
#define BUFFER_SIZE(name, ...)                                                                     \
    cusolverStatus_t cusolverDnX##name##_bufferSize(                                               \
        FIRST_PARAMETERS, __VA_ARGS__, cudaDataType computeType, size_t *workspaceInBytesOnDevice, \
        size_t *workspaceInBytesOnHost)                                                            \
    {                                                                                              \
        CALL();                                                                                    \
        CHECK_HANDLE(handle, SOLVER);                                                              \
        *workspaceInBytesOnDevice = ROOM_BYTES;                                                    \
        *workspaceInBytesOnHost = HOST_ROOM_BYTES;                                                 \
        return CUSOLVER_STATUS_SUCCESS;                                                            \
    }

/* The body of a call, given the fields of its problem. */
#define SUBMIT(...)                                                                  \
    CALL();                                                                          \
    RULE(computeType == dataTypeA, "cuSOLVER computes in the matrix's type");        \
    RULE(bufferOnHost &&workspaceInBytesOnHost >= HOST_ROOM_BYTES,                   \
         "the host's workspace is too small");                                       \
    return submit_problem(handle, (problem){__VA_ARGS__, .host_room = bufferOnHost}, \
                          bufferOnDevice, workspaceInBytesOnDevice, info)

#define READ(name, pitch) cudaDataType dataType##name, const void *name, int64_t pitch
#define WRITTEN(name, pitch) cudaDataType dataType##name, void *name, int64_t pitch

static char letter_of(cusolverEigMode_t job) { return job == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N'; }

static void require_lower(cublasFillMode_t triangle)
{
    RULE(triangle == CUBLAS_FILL_MODE_LOWER, "only the lower triangle is simulated");
}

BUFFER_SIZE(getrf, int64_t m, int64_t n, READ(A, lda))
cusolverStatus_t cusolverDnXgetrf(FIRST_PARAMETERS, int64_t m, int64_t n, WRITTEN(A, lda),
                                  int64_t *ipiv, LAST_PARAMETERS)
{
    SUBMIT(getrf, MATRIX(A, dataTypeA, m, n, lda), .pivots = ipiv);
}

BUFFER_SIZE(potrf, cublasFillMode_t uplo, int64_t n, READ(A, lda))
cusolverStatus_t cusolverDnXpotrf(FIRST_PARAMETERS, cublasFillMode_t uplo, int64_t n,
                                  WRITTEN(A, lda), LAST_PARAMETERS)
{
    require_lower(uplo);
    SUBMIT(potrf, MATRIX(A, dataTypeA, n, n, lda));
}

BUFFER_SIZE(geqrf, int64_t m, int64_t n, READ(A, lda), cudaDataType dataTypeTau, const void *tau)
cusolverStatus_t cusolverDnXgeqrf(FIRST_PARAMETERS, int64_t m, int64_t n, WRITTEN(A, lda),
                                  cudaDataType dataTypeTau, void *tau, LAST_PARAMETERS)
{
    SUBMIT(geqrf, MATRIX(A, dataTypeA, m, n, lda), MATRIX(tau, dataTypeTau, m < n ? m : n, 1, m));
}

BUFFER_SIZE(syevd, cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n, READ(A, lda),
            cudaDataType dataTypeW, const void *W)
cusolverStatus_t cusolverDnXsyevd(FIRST_PARAMETERS, cusolverEigMode_t jobz, cublasFillMode_t uplo,
                                  int64_t n, WRITTEN(A, lda), cudaDataType dataTypeW, void *W,
                                  LAST_PARAMETERS)
{
    require_lower(uplo);
    RULE(dataTypeW == part_type(dataTypeA), "the eigenvalues are real");
    SUBMIT(syevd, MATRIX(A, dataTypeA, n, n, lda), MATRIX(W, dataTypeW, n, 1, n),
           .letters = {letter_of(jobz)}, .iterates = true);
}

BUFFER_SIZE(gesvd, signed char jobu, signed char jobvt, int64_t m, int64_t n, READ(A, lda),
            cudaDataType dataTypeS, const void *S, READ(U, ldu), READ(VT, ldvt))
cusolverStatus_t cusolverDnXgesvd(FIRST_PARAMETERS, signed char jobu, signed char jobvt, int64_t m,
                                  int64_t n, WRITTEN(A, lda), cudaDataType dataTypeS, void *S,
                                  WRITTEN(U, ldu), WRITTEN(VT, ldvt), LAST_PARAMETERS)
{
    RULE(m >= n && dataTypeS == part_type(dataTypeA),
         "gesvd takes no wide matrix, and its values are real");
    SUBMIT(gesvd, MATRIX(A, dataTypeA, m, n, lda), MATRIX(S, dataTypeS, n, 1, n),
           MATRIX(jobu == 'N' ? NULL : U, dataTypeU, m, jobu == 'A' ? m : n, ldu),
           MATRIX(jobvt == 'N' ? NULL : VT, dataTypeVT, n, n, ldvt),
           .letters = {(char)jobu, (char)jobvt}, .iterates = true);
}

#if CUSOLVER_VERSION >= 11701
BUFFER_SIZE(geev, cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n, READ(A, lda),
            cudaDataType dataTypeW, const void *W, READ(VL, ldvl), READ(VR, ldvr))
cusolverStatus_t cusolverDnXgeev(FIRST_PARAMETERS, cusolverEigMode_t jobvl, cusolverEigMode_t jobvr,
                                 int64_t n, WRITTEN(A, lda), cudaDataType dataTypeW, void *W,
                                 WRITTEN(VL, ldvl), WRITTEN(VR, ldvr), LAST_PARAMETERS)
{
    bool is_real = parts_in(dataTypeA) == 1;
    RULE(letter_of(jobvl) == 'N' && dataTypeW == dataTypeA && dataTypeVR == dataTypeA,
         "only right vectors, and only one type, are simulated");
    SUBMIT(is_real ? real_geev : complex_geev, MATRIX(A, dataTypeA, n, n, lda),
           MATRIX(W, dataTypeW, is_real ? 2 * n : n, 1, 2 * n),
           .right = MATRIX(letter_of(jobvr) == 'V' ? VR : NULL, dataTypeVR, n, n, ldvr),
           .letters = {letter_of(jobvr)}, .iterates = true);
}
#endif

/* ---- Those with a name for each type ---- */

static cublasStatus_t submit_substitution(cublasHandle_t handle, cublasFillMode_t uplo,
                                          cublasOperation_t trans, cublasDiagType_t diag, matrix a,
                                          matrix b)
{
    CHECK_HANDLE(handle, BLAS);
    require_current(handle->context, "the handle");
    problem work = {trsm, b, .given = a, .context = handle->context,
                    .letters = {uplo == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U', "NTC"[trans],
                                diag == CUBLAS_DIAG_UNIT ? 'U' : 'N'}};
    submit(handle->stream, "cublasTrsm", work_out, &work, sizeof work);
    return CUBLAS_STATUS_SUCCESS;
}

#define TYPED_CALLS(letter, orgqr, T, type)                                                       \
    cusolverStatus_t cusolverDn##orgqr##_bufferSize(cusolverDnHandle_t handle, int m, int n,      \
                                                    int k, const T *A, int lda, const T *tau,     \
                                                    int *lwork)                                   \
    {                                                                                             \
        *lwork = ROOM_BYTES;                                                                      \
        return CUSOLVER_STATUS_SUCCESS;                                                           \
    }                                                                                             \
    cusolverStatus_t cusolverDn##orgqr(cusolverDnHandle_t handle, int m, int n, int k, T *A,      \
                                       int lda, const T *tau, T *work, int lwork, int *info)      \
    {                                                                                             \
        CALL();                                                                                   \
        RULE(m >= n && n >= k, "Q cannot have this shape");                                       \
        problem whole = {ungqr, MATRIX(A, type, m, n, lda), .given = MATRIX(tau, type, k, 1, k)}; \
        return submit_problem(handle, whole, work, (size_t)lwork * sizeof(T), info);              \
    }                                                                                             \
    cublasStatus_t cublas##letter##trsv_v2(cublasHandle_t handle, cublasFillMode_t uplo,          \
                                           cublasOperation_t trans, cublasDiagType_t diag, int n, \
                                           const T *A, int lda, T *x, int incx)                   \
    {                                                                                             \
        CALL();                                                                                   \
        RULE(incx == 1, "only a dense vector is simulated");                                      \
        return submit_substitution(handle, uplo, trans, diag, MATRIX(A, type, n, n, lda),         \
                                   MATRIX(x, type, n, 1, n));                                     \
    }                                                                                             \
    cublasStatus_t cublas##letter##trsm_v2(cublasHandle_t handle, cublasSideMode_t side,          \
                                           cublasFillMode_t uplo, cublasOperation_t trans,        \
                                           cublasDiagType_t diag, int m, int n, const T *alpha,   \
                                           const T *A, int lda, T *B, int ldb)                    \
    {                                                                                             \
        CALL();                                                                                   \
        RULE(side == CUBLAS_SIDE_LEFT && load(part_type(type), alpha) == 1,                       \
             "only a plain solve is simulated");                                                  \
        return submit_substitution(handle, uplo, trans, diag, MATRIX(A, type, m, m, lda),         \
                                   MATRIX(B, type, m, n, ldb));                                   \
    }

TYPED_CALLS(S, Sorgqr, float, CUDA_R_32F)
TYPED_CALLS(D, Dorgqr, double, CUDA_R_64F)
TYPED_CALLS(C, Cungqr, cuComplex, CUDA_C_32F)
TYPED_CALLS(Z, Zungqr, cuDoubleComplex, CUDA_C_64F)

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
