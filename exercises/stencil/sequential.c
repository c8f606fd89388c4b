// What "right" means: a 3x3 blur with weights (1 2 1, 2 4 2, 1 2 1) / 16, and 0 on the border.
#include <stddef.h>

static float blur(const float *centre, int width)
{
    static const float weights[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
    float sum = 0;
    for (ptrdiff_t dy = -1; dy <= 1; dy++)
        for (ptrdiff_t dx = -1; dx <= 1; dx++)
            sum += weights[dy + 1][dx + 1] * centre[dy * width + dx];
    return sum / 16;
}

void stencil(const float *in, float *out, int width, int height)
{
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            size_t at = (size_t)y * width + x;
            int on_border = x == 0 || y == 0 || x == width - 1 || y == height - 1;
            out[at] = on_border ? 0 : blur(in + at, width);
        }
    }
}
