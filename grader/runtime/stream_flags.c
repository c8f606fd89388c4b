// The calls that can make a non-blocking stream. They have a file of their own, so that the linker
// tells order.c whether the program has any. If not, nothing can overlap the default stream's
// kernels, and the device need not note what they touch.
#include "runtime/standin.h"

extern const bool standin_has_stream_flags;
const bool standin_has_stream_flags = true;

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    return CALL(standin_create_stream(pStream, flags, priority));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return CALL(standin_create_stream(pStream, flags, 0));
}
