/* Compute with a link line's libraries, and say of each step whether the numbers were right.
   Macros choose the steps. It is C and C++, and needs no header of the libraries. numbers.F90 is the same in Fortran. */
#include <stdint.h>
#include <stdio.h>

#if defined(USE_HEADERS)
#include <mkl_types.h>
typedef MKL_INT integer;
#elif defined(WIDE_INTEGERS)
typedef int64_t integer;
#else
typedef int32_t integer;
#endif
#if defined(USE_HEADERS) && defined(STEP_FFTW)
#include <fftw3.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

static int near(double found, double wanted) { return found - wanted < 1e-9 && wanted - found < 1e-9; }

#ifdef STEP_OPENMP
int omp_get_thread_num(void);

/* Where one runtime starts the threads and another answers, each of them is number 0. */
static int openmp(void) {
    int seen[2] = {0, 0};
#pragma omp parallel num_threads(2)
    {
        int thread = omp_get_thread_num();
#pragma omp atomic
        seen[thread % 2]++;
    }
    return seen[0] == 1;
}
#endif

#ifdef STEP_PRODUCT
void dgemm_(const char *, const char *, integer *, integer *, integer *, double *, double *, integer *, double *,
            integer *, double *, double *, integer *);

static int product(void) {
    enum { N = 300 }; /* large enough for MKL to use threads */
    static double a[N * N], b[N * N], c[N * N];
    integer n[2] = {N, -1}; /* the second spoils the first for a layer that reads wider integers */
    double one = 1, zero = 0;
    int i, right = 1;
    for (i = 0; i < N * N; i++) a[i] = i % N % 7 + 1, b[i] = i / N % 5 + 1;
    dgemm_("N", "N", n, n, n, &one, a, n, b, n, &zero, c, n);
    for (i = 0; i < N * N; i++) right &= near(c[i], N * a[i] * b[i]);
    return right;
}
#endif

#ifdef STEP_PIVOTS
void dgesv_(integer *, integer *, double *, integer *, integer *, double *, integer *, integer *);

static int pivots(void) {
    double a[9] = {0, 4, 1, 2, 0, 3, 1, 1, 0}, b[3] = {7, 7, 7};
    integer n[2] = {3, 1}, rows[6] = {-1, -1, -1, -1, -1, -1}, info[2] = {-1, -1};
    dgesv_(n, n + 1, a, n, rows, b, n, info);
    return info[0] == 0 && rows[0] == 2 && rows[1] == 3 && rows[2] == 3 && rows[3] == -1 && near(b[0], 1) &&
           near(b[1], 2) && near(b[2], 3);
}
#endif

#ifdef STEP_COMPLEX
typedef struct { double real, imaginary; } pair;
#ifdef HIDDEN_RESULT
void zdotc_(pair *, integer *, pair *, integer *, pair *, integer *);
#else
pair zdotc_(integer *, pair *, integer *, pair *, integer *);
#endif

static int complex_dot(void) {
    pair x[2] = {{1, 2}, {3, 0}}, y[2] = {{2, 0}, {0, 1}}, dot = {0, 0};
    integer n = 2, stride = 1;
#ifdef HIDDEN_RESULT
    zdotc_(&dot, &n, x, &stride, y, &stride);
#else
    dot = zdotc_(&n, x, &stride, y, &stride);
#endif
    return near(dot.real, 2) && near(dot.imaginary, -1);
}
#endif

#ifdef STEP_FFTW
#ifndef USE_HEADERS
typedef double fftw_complex[2];
typedef void *fftw_plan;
enum { FFTW_FORWARD = -1, FFTW_ESTIMATE = 64 };
fftw_plan fftw_plan_dft_1d(int, fftw_complex *, fftw_complex *, int, unsigned);
void fftw_execute(fftw_plan);
#endif

static int fftw(void) {
    fftw_complex wave[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}}, bins[4] = {{9, 9}, {9, 9}, {9, 9}, {9, 9}};
    fftw_execute(fftw_plan_dft_1d(4, wave, bins, FFTW_FORWARD, FFTW_ESTIMATE));
    return near(bins[0][0], 0) && near(bins[1][0], 4) && near(bins[3][0], 0);
}
#endif

#ifdef STEP_ONEDNN
typedef struct { int role; void *memory; } argument;
enum { CPU = 1, IN_ORDER = 1, F32 = 3, SOURCE = 1, DESTINATION = 17 };
int dnnl_engine_create(void **, int, size_t);
int dnnl_stream_create(void **, void *, unsigned);
int dnnl_memory_desc_create_with_strides(void **, int, const int64_t *, int, const int64_t *);
int dnnl_memory_desc_init_by_strides(void *, int, const int64_t *, int, const int64_t *);
int dnnl_memory_create(void **, void *, void *, void *);
int dnnl_reorder_primitive_desc_create(void **, void *, void *, void *, void *, void *);
int dnnl_primitive_create(void **, void *);
int dnnl_primitive_execute(void *, void *, int, const argument *);
int dnnl_stream_wait(void *);

/* A reorder that transposes a matrix. Each call returns 0 if it succeeds. */
static int onednn(void) {
    static int64_t room[2][1024]; /* before 3.0, the caller holds a descriptor */
    const int64_t sizes[12] = {2, 3}, strides[2][12] = {{3, 1}, {1, 2}};
    float data[2][6] = {{1, 2, 3, 4, 5, 6}, {0}};
    argument arguments[2] = {{SOURCE, 0}, {DESTINATION, 0}};
    void *engine, *stream, *layouts[2] = {room[0], room[1]}, *description, *reorder;
    int i;
    if (dnnl_engine_create(&engine, CPU, 0) || dnnl_stream_create(&stream, engine, IN_ORDER)) return 0;
    for (i = 0; i < 2; i++) {
#ifdef OPAQUE_DESCRIPTORS
        if (dnnl_memory_desc_create_with_strides(&layouts[i], 2, sizes, F32, strides[i])) return 0;
#else
        if (dnnl_memory_desc_init_by_strides(layouts[i], 2, sizes, F32, strides[i])) return 0;
#endif
        if (dnnl_memory_create(&arguments[i].memory, layouts[i], engine, data[i])) return 0;
    }
    if (dnnl_reorder_primitive_desc_create(&description, layouts[0], engine, layouts[1], engine, 0)) return 0;
    if (dnnl_primitive_create(&reorder, description) || dnnl_primitive_execute(reorder, stream, 2, arguments)) return 0;
    return !dnnl_stream_wait(stream) && near(data[1][1], 4) && near(data[1][4], 3);
}
#endif

#ifdef STEP_BLACS
int MPI_Init(int *, char ***);
void blacs_pinfo_(integer *, integer *);
void blacs_get_(integer *, integer *, integer *);
void blacs_gridinit_(integer *, const char *, integer *, integer *);
void blacs_gridinfo_(integer *, integer *, integer *, integer *, integer *);
void blacs_exit_(integer *);
void dgsum2d_(integer *, const char *, const char *, integer *, integer *, double *, integer *, integer *, integer *);

static integer context = -1, zero = 0, one = 1;

static int mpi(void) { return MPI_Init(0, 0) == 0; }

static int blacs(void) {
    integer rank = -1, ranks = -1, rows = -1, columns = -1, row = -1, column = -1, everyone = -1;
    double sum = 1;
    blacs_pinfo_(&rank, &ranks);
    blacs_get_(&zero, &zero, &context);
    blacs_gridinit_(&context, "R", &one, &ranks);
    blacs_gridinfo_(&context, &rows, &columns, &row, &column);
    dgsum2d_(&context, "A", " ", &one, &one, &sum, &one, &everyone, &everyone);
    return rows == 1 && columns == ranks && row == 0 && column == rank && near(sum, (double)ranks);
}
#endif

#ifdef STEP_PDGEMM
void blacs_barrier_(integer *, const char *);
void descinit_(integer *, integer *, integer *, integer *, integer *, integer *, integer *, integer *, integer *,
               integer *);
void pdgemm_(const char *, const char *, integer *, integer *, integer *, double *, double *, integer *, integer *,
             integer *, double *, integer *, integer *, integer *, double *, double *, integer *, integer *, integer *);

/* Some releases start Open MPI's grid, and then cut its handles short here, but only on several ranks. */
static int distributed_product(void) {
    double a[4] = {3, 3, 3, 3}, c[4] = {0, 0, 0, 0}, unit = 1, nothing = 0;
    integer layout[9], two = 2, info = -1;
    blacs_barrier_(&context, "A"); /* so that each rank has reported the step before */
    descinit_(layout, &two, &two, &one, &one, &zero, &zero, &context, &two, &info);
    pdgemm_("N", "N", &two, &two, &two, &unit, a, &one, &one, layout, a, &one, &one, layout, &nothing, c, &one, &one,
            layout);
    return info == 0 && near(c[0], 18) && near(c[1], 18);
}
#endif

#ifdef __cplusplus
}
#endif

static void step(const char *name, int (*is_right)(void)) {
    printf("\nprobe %s started\n", name);
    fflush(stdout);
    printf("\nprobe %s %s\n", name, is_right() ? "right" : "wrong");
    fflush(stdout);
}

int main(void) {
#ifdef STEP_OPENMP
    step("openmp", openmp);
#endif
#ifdef STEP_PRODUCT
    step("product", product);
#endif
#ifdef STEP_PIVOTS
    step("pivots", pivots);
#endif
#ifdef STEP_COMPLEX
    step("complex", complex_dot);
#endif
#ifdef STEP_FFTW
    step("fftw", fftw);
#endif
#ifdef STEP_ONEDNN
    step("onednn", onednn);
#endif
#ifdef STEP_BLACS
    step("mpi", mpi);
    step("blacs", blacs);
#ifdef STEP_PDGEMM
    step("pdgemm", distributed_product);
#endif
    blacs_exit_(&zero);
#endif
    return 0;
}
