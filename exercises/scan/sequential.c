// What "right" means: out[i] is the sum of all that comes before in[i].
void scan(const int *in, int *out, int n, void *scratch)
{
    (void)scratch;
    int sum = 0;
    for (int i = 0; i < n; i++) {
        out[i] = sum;
        sum += in[i];
    }
}
