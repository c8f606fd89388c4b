// CUDA 12 removed texture references.
// expect: compile-error
// expect message: cudaCreateTextureObject
#include "warpgrade.h"

texture<float, 1, cudaReadModeElementType> image; // expect: compile

void stencil(const float *in, float *out, int width, int height)
{
    WG_CHECK(cudaBindTexture(NULL, image, in, sizeof *in * width * height));
}
