// What "right" means: c[i][j] is the dot product of rows i and j of a.
#include <stddef.h>

void gram(const float *a, float *c, int rows, int cols)
{
    for (size_t i = 0; i < (size_t)rows; i++) {
        for (size_t j = 0; j <= i; j++) {
            double sum = 0; // so that the tolerance is left for the submission's rounding
            for (size_t k = 0; k < (size_t)cols; k++)
                sum += (double)a[i * cols + k] * a[j * cols + k];
            c[i * rows + j] = c[j * rows + i] = (float)sum;
        }
    }
}
