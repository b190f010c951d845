#define REAL float
#include <ggml-alloc.h>
#include <ggml-blas.h>
#include <ggml-cpu.h>

#include "product.h"

int main() {
    fill();
    ggml_backend_cpu_init();
    ggml_backend_t blas = ggml_backend_blas_init();
    ggml_context *context = ggml_init({1 << 20, nullptr, true});
    ggml_tensor *input = ggml_new_tensor_2d(context, GGML_TYPE_F32, N, N), *output = ggml_mul_mat(context, input, input);
    ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, output);
    ggml_backend_alloc_ctx_tensors(context, blas);
    ggml_backend_tensor_set(input, ones, 0, sizeof ones);
    ggml_backend_graph_compute(blas, graph);
    ggml_backend_tensor_get(output, product, 0, sizeof product);
    return is_wrong();
}
