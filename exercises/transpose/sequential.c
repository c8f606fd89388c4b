// What "right" means: out is cols by rows, and its row c is column c of in.
#include <stddef.h>

void transpose(const float *in, float *out, int rows, int cols)
{
    for (size_t row = 0; row < (size_t)rows; row++)
        for (size_t col = 0; col < (size_t)cols; col++)
            out[col * rows + row] = in[row * cols + col];
}
