/* Call BLAS as projects do that declare it themselves, with `int`. -Ddgemm_=... gives a wrapper's name. */
#include "product.h"
#ifdef __cplusplus
extern "C"
#endif
void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *, double *,
            double *, int *);

int main(void) {
    int sizes[] = {N, -1}; /* read as one 64-bit integer, this is no size */
    double one = 1, zero = 0;
#pragma omp parallel
#pragma omp single
    fill();
    dgemm_("N", "N", sizes, sizes, sizes, &one, ones, sizes, ones, sizes, &zero, product, sizes);
    return is_wrong();
}
