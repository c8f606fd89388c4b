// Inputs that no uniform fill gives: every other one is negative.
void advance_prepare(float *in, float *out, int *counts, int n, int style)
{
    (void)out, (void)counts, (void)style;
    for (int i = 1; i < n; i += 2)
        in[i] = -in[i];
}
