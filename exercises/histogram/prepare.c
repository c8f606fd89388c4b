// Uniform bytes rarely collide, and real data does. So in every 4096 bytes, the last quarter
// becomes a run of one value, like the sky in a photograph.
void histogram_prepare(unsigned char *in, unsigned *bins, int n)
{
    (void)bins;
    for (int i = 1; i < n; i++)
        if (i % 4096 > 3072)
            in[i] = in[i - 1];
}
