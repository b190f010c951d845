#define REAL float
#include <faiss/utils/distances.h>

#include "product.h"

/* Ones lie at a squared distance of N from zeros. faiss works that out from norms and a call of sgemm. */
int main() {
    fill();
    static float twos[N * N];
    for (float &value : twos) value = 2;
    faiss::pairwise_L2sqr(N, N, ones, N, twos, product);
    return is_wrong();
}
