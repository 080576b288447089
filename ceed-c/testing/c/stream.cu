// A solve in the caller's device memory, ordered by nothing but the caller's stream.
#include <cuda_runtime.h>

#include "check.h"

// Writes b, and twice the values of `tridiagonal`, long after the host has gone on.
__global__ void assemble_slowly(double *values, double *b, double *x) {
    for (const long long start = clock64(); clock64() - start < 500000000;) {}
    const double entries[] = {4, 1, 1, 3, 1, 1, 2}, rhs[] = {6, 10, 8};
    for (int k = 0; k < 7; k++) values[k] = 2 * entries[k];
    for (int k = 0; k < 3; k++) b[k] = rhs[k], x[k] = 0;
}

int main() {
    cudaStream_t stream;
    double *memory, found[3];
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    CHECK(cudaMalloc(&memory, 13 * sizeof(double)) == cudaSuccess);
    OK(ceedrs_context_create_on_stream("/gpu/cuda", stream, &context));
    ceedrs_ContextInfo info;
    OK(ceedrs_context_info(context, &info));
    CHECK(info.stream == stream && !strcmp(info.resource, "/gpu/cuda"));

    ceedrs_Vector *values, *b, *x;
    ceedrs_Operator *a = tridiagonal();
    ceedrs_Recipe recipe = {"ilu0"};
    OK(ceedrs_vector_borrow(context, memory, 7, &values));
    OK(ceedrs_vector_borrow(context, memory + 7, 3, &b));
    OK(ceedrs_vector_borrow(context, memory + 10, 3, &x));
    // Compiling kernels would hide a race, so the second round is the one that tells.
    for (int round = 0; round < 2; round++) {
        CHECK(cudaMemsetAsync(memory, 0xff, 13 * sizeof(double), stream) == cudaSuccess);
        assemble_slowly<<<1, 1, 0, stream>>>(memory, memory + 7, memory + 10);
        OK(ceedrs_operator_set_values_from(a, values));
        solve("bicgstab", a, recipe, b, x);
        CHECK(cudaMemcpyAsync(found, memory + 10, sizeof found, cudaMemcpyDeviceToHost, stream) == cudaSuccess);
        CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
        for (int k = 0; k < 3; k++) CHECK(fabs(found[k] - 0.5 * (k + 1)) < 1e-12);
    }
    OK(ceedrs_vector_destroy(values));
    OK(ceedrs_vector_destroy(b));
    OK(ceedrs_vector_destroy(x));
    OK(ceedrs_operator_destroy(a));
    return finish();
}
