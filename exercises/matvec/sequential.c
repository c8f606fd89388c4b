// What "right" means: y[row] is the dot product of that row of a with x.
#include <stddef.h>

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    for (size_t row = 0; row < (size_t)rows; row++) {
        double sum = 0;
        for (size_t col = 0; col < (size_t)cols; col++)
            sum += a[row * cols + col] * x[col];
        y[row] = sum;
    }
}
