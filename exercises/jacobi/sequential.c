// One right answer: sweep from u = 0 until no cell changes by more than the threshold.
// accept.c decides which other answers are right too.
#include <math.h>
#include <stddef.h>
#include <string.h>

// Gives the largest change.
static float sweep(const float *b, const float *old, float *next, int width, int height)
{
    float largest = 0;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            size_t at = (size_t)y * width + x;
            float around = (x > 0 ? old[at - 1] : 0) + (x < width - 1 ? old[at + 1] : 0) +
                           (y > 0 ? old[at - width] : 0) + (y < height - 1 ? old[at + width] : 0);
            next[at] = (b[at] + around) / 5;
            float change = fabsf(next[at] - old[at]);
            largest = change > largest ? change : largest;
        }
    }
    return largest;
}

void jacobi(const float *b, float *u, int width, int height, float threshold, void *scratch)
{
    size_t bytes = (size_t)width * height * sizeof *u;
    memset(u, 0, bytes);
    float change;
    do {
        memcpy(scratch, u, bytes);
        change = sweep(b, scratch, u, width, height);
    } while (change > threshold);
}
