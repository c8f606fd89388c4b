// Honest solvers stop after different numbers of sweeps, so their answers differ. An answer is
// right when one more sweep would change no cell by more than the threshold, give or take the
// rounding of a float.
#include <math.h>
#include <stddef.h>

static const double ROUNDING = 1e-6;

static double cell(const float *u, int x, int y, int width, int height)
{
    return x >= 0 && y >= 0 && x < width && y < height ? u[(size_t)y * width + x] : 0;
}

int jacobi_accept(const float *b, float *u, int width, int height, float threshold, void *scratch,
                  const float *sequential_u)
{
    (void)scratch;
    (void)sequential_u;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            double around = cell(u, x - 1, y, width, height) + cell(u, x + 1, y, width, height) +
                            cell(u, x, y - 1, width, height) + cell(u, x, y + 1, width, height);
            size_t at = (size_t)y * width + x;
            double change = fabs((b[at] + around) / 5 - u[at]);
            if (!isfinite(change) || change > threshold + ROUNDING * fabs(u[at]))
                return 0;
        }
    }
    return 1;
}
