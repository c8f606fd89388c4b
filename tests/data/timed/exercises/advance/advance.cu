void advance(const float *in, float *out, int *counts, int n, int style)
{
}
