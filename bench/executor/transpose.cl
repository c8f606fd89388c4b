// transpose.cu's kernel, for Oclgrind.
#define TILE 32

kernel void transpose(global const float *in, global float *out, int rows, int cols)
{
    local float tile[TILE][TILE + 1];
    int tx = get_local_id(0), ty = get_local_id(1);
    int x = get_group_id(0) * TILE + tx, y = get_group_id(1) * TILE + ty;
    if (x < cols && y < rows)
        tile[ty][tx] = in[y * cols + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    x = get_group_id(1) * TILE + tx, y = get_group_id(0) * TILE + ty;
    if (x < rows && y < cols)
        out[y * rows + x] = tile[tx][ty];
}
