// What "right" means: bins[v] is how many of the n bytes have the value v.
void histogram(const unsigned char *in, unsigned *bins, int n)
{
    for (int value = 0; value < 256; value++)
        bins[value] = 0;
    for (int i = 0; i < n; i++)
        bins[in[i]]++;
}
