/* A program as a user would write it, on MKL's headers. It shares no code with the probe. */
#include <math.h>
#include <mkl.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef WITH_FFTW
#include <fftw3.h>
#endif
#ifdef WITH_SCALAPACK
#include <mkl_blacs.h>
#include <mkl_scalapack.h>
#include <mpi.h>
#endif

enum { N = 400 };

static void require(int is_right, const char *what) {
    if (!is_right) printf("wrong %s\n", what), exit(1);
}

int main(int count, char **arguments) {
    static double a[N * N], gram[N * N];
    double trace = 0, squares = 0, system[4] = {1, 3, 2, 4}, sides[2] = {5, 11};
    MKL_INT rows[2] = {0, 0}, two = 2, one = 1;
    MKL_Complex16 x[2] = {{1, 1}, {0, 2}}, dot;

    require(sizeof(MKL_INT) * 8 == BITS || !BITS, "width");
#pragma omp parallel for reduction(+ : squares)
    for (int i = 0; i < N * N; i++) a[i] = i % 11 - 5, squares += a[i] * a[i];
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, N, N, N, 1, a, N, a, N, 0, gram, N);
    for (int i = 0; i < N; i++) trace += gram[i * N + i];
    require(trace == squares, "product");

    require(!LAPACKE_dgesv(LAPACK_COL_MAJOR, 2, 1, system, 2, rows, sides, 2), "status");
    require(rows[0] == 2 && rows[1] == 2 && fabs(sides[0] - 1) + fabs(sides[1] - 2) < 1e-9, "solution");
    zdotu(&dot, &two, x, &one, x, &one);
    require(dot.real == -4 && dot.imag == 2, "complex dot product");

#ifdef WITH_FFTW
    double signal[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    fftw_complex spectrum[5];
    fftw_execute(fftw_plan_dft_r2c_1d(8, signal, spectrum, FFTW_ESTIMATE));
    require(spectrum[0][0] == 8 && fabs(spectrum[1][0]) < 1e-9, "transform");
#endif
#ifdef WITH_SCALAPACK
    MKL_INT rank, ranks, context, zero = 0, info = -1, of_matrix[9], of_sides[9], pivots[4];
    MPI_Init(&count, &arguments);
    blacs_pinfo(&rank, &ranks);
    blacs_get(&zero, &zero, &context);
    blacs_gridinit(&context, "R", &one, &ranks);
    double column[2] = {rank ? 2 : 1, rank ? 4 : 3}, right_side[2] = {5, 11}; /* each rank holds one column */
    descinit(of_matrix, &two, &two, &one, &one, &zero, &zero, &context, &two, &info);
    descinit(of_sides, &two, &one, &one, &one, &zero, &zero, &context, &two, &info);
    pdgesv(&two, &one, column, &one, &one, of_matrix, pivots, right_side, &one, &one, of_sides, &info);
    require(ranks == 2 && !info && (rank || fabs(right_side[0] - 1) + fabs(right_side[1] - 2) < 1e-9), "ScaLAPACK");
    MPI_Finalize();
#endif
    puts("all right");
    return 0;
}
