// Uniform values settle within 50 sweeps, so a fixed number of sweeps would pass. In a long strip,
// one corner is made huge instead, and its effect takes hundreds of sweeps to spread.
void jacobi_prepare(float *b, float *u, int width, int height, float threshold, void *scratch)
{
    (void)u;
    (void)threshold;
    (void)scratch;
    if (height >= 16 && width >= 4 * height)
        b[0] = 1e30f;
}
