// The reference blur. A thread makes a patch of pixels from registers. It blurs down its own
// columns, gets the two columns beside them from the neighbouring lanes, and blurs across.
// Where the width is a multiple of 4, a patch is four pixels wide and each access moves 16 bytes.
#include "warpgrade.h"

constexpr int BLOCK_WIDTH = 128, BLOCK_HEIGHT = 4;
constexpr unsigned MAX_GRID_HEIGHT = 65535; // a taller image carries on in the grid's third axis

template <int COLS> struct alignas(COLS * sizeof(float)) Pixels {
    float at[COLS];
};

__device__ float weigh(float before, float centre, float after)
{
    return before + 2 * centre + after;
}

template <int COLS, int ROWS>
__global__ void blur(const float *__restrict__ in, float *__restrict__ out, unsigned width,
                     unsigned height)
{
    unsigned x = (blockIdx.x * BLOCK_WIDTH + threadIdx.x) * COLS;
    unsigned top = ((blockIdx.z * gridDim.y + blockIdx.y) * BLOCK_HEIGHT + threadIdx.y) * ROWS;
    bool first_lane = threadIdx.x % 32 == 0, last_lane = threadIdx.x % 32 == 31;

    // Clamping keeps every load inside the image, and changes only border pixels, which get 0.
    // The lanes at the ends of the warp lack a neighbour, so they load that column themselves.
    unsigned own_x = min(x, width - COLS);
    unsigned outer_x = min(first_lane ? x - 1 : x + COLS, width - 1);
    Pixels<COLS> own[ROWS + 2];
    float outer[ROWS + 2];
#pragma unroll
    for (int i = 0; i < ROWS + 2; i++) {
        const float *row = in + (size_t)min(top + i - 1, height - 1) * width;
        own[i] = *(const Pixels<COLS> *)(row + own_x);
        outer[i] = first_lane || last_lane ? row[outer_x] : 0;
    }

#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        float columns[COLS + 2];
        for (int j = 0; j < COLS; j++)
            columns[j + 1] = weigh(own[i].at[j], own[i + 1].at[j], own[i + 2].at[j]);
        float from_left = __shfl_up_sync(0xffffffff, columns[COLS], 1);
        float from_right = __shfl_down_sync(0xffffffff, columns[1], 1);
        float outer_column = weigh(outer[i], outer[i + 1], outer[i + 2]);
        columns[0] = first_lane ? outer_column : from_left;
        columns[COLS + 1] = last_lane ? outer_column : from_right;

        unsigned y = top + i;
        Pixels<COLS> blurred;
        for (int j = 0; j < COLS; j++) {
            bool inner = x + j > 0 && y > 0 && x + j < width - 1 && y < height - 1;
            blurred.at[j] = inner ? weigh(columns[j], columns[j + 1], columns[j + 2]) / 16 : 0;
        }
        if (x < width && y < height)
            *(Pixels<COLS> *)(out + (size_t)y * width + x) = blurred;
    }
}

template <int COLS, int ROWS> void launch(const float *in, float *out, int width, int height)
{
    unsigned across = (width - 1) / (BLOCK_WIDTH * COLS) + 1;
    unsigned down = (height - 1) / (BLOCK_HEIGHT * ROWS) + 1;
    dim3 grid(across, min(down, MAX_GRID_HEIGHT), (down - 1) / MAX_GRID_HEIGHT + 1);
    blur<COLS, ROWS><<<grid, dim3(BLOCK_WIDTH, BLOCK_HEIGHT)>>>(in, out, width, height);
    WG_CHECK(cudaGetLastError());
}

void stencil(const float *in, float *out, int width, int height)
{
    if (width % 4 == 0)
        launch<4, 3>(in, out, width, height);
    else
        launch<1, 8>(in, out, width, height);
}
