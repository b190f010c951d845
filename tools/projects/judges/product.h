/* Square matrices of ones, large enough that a BLAS multiplies them on several threads. */
#include <stdio.h>
#ifndef REAL
#define REAL double
#endif
enum { N = 400 };
static REAL ones[N * N], product[N * N];

static void fill(void) {
    for (int i = 0; i < N * N; i++) ones[i] = 1;
}

static int is_wrong(void) {
    for (int i = 0; i < N * N; i++)
        if (product[i] != N) return fprintf(stderr, "wrong result: %g for %d\n", (double)product[i], N), 1;
    return 0;
}
