void advance(const float *in, float *out, int *counts, int n, int style)
{
    (void)style;
    for (int i = 0; i < n; i++) {
        out[i] = 2 * in[i] + 1;
        counts[i] += 1;
    }
}
