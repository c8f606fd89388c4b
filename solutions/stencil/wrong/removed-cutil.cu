// cutil came with the samples of CUDA 4, and was never part of CUDA itself.
// expect: compile-error
// expect message: WG_CHECK
#include <cutil.h> // expect: compile

void stencil(const float *in, float *out, int width, int height)
{
    CUDA_SAFE_CALL(cudaMemset(out, 0, sizeof *out * width * height));
}
