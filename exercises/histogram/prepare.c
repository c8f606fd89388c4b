// Uniform bytes rarely collide, and real data does. So in every 4096 bytes, the last quarter
// becomes a run of one value, like the sky in a photograph. In a large input, one run is also too
// long for a counter of 16 bits.
enum { LARGE = 1100000, LONG_RUN = 140000 };

void histogram_prepare(unsigned char *in, unsigned *bins, int n)
{
    (void)bins;
    for (int i = 1; i < n; i++)
        if (i % 4096 > 3072 || (n >= LARGE && i < LONG_RUN))
            in[i] = in[i - 1];
}
