// What "right" means: *sum is the total of all n values.
void reduce(const int *in, int *sum, int n, void *scratch)
{
    (void)scratch;
    int total = 0;
    for (int i = 0; i < n; i++)
        total += in[i];
    *sum = total;
}
