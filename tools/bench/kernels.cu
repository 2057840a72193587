// Ordinary kernels for the benchmark. All take (output, input, size), in blocks of 256.

extern "C" __global__ void saxpy(float *y, const float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i] * 1.5f + y[i] * 0.25f;
}

extern "C" __global__ void logistic(float *y, const float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float value = x[i];
    for (int step = 0; step < 700; step++)
        value = 3.7f * value * (1 - value);
    y[i] = value;
}

extern "C" __global__ void reduce(float *y, const float *x, int n)
{
    __shared__ float sums[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    sums[threadIdx.x] = i < n ? x[i] : 0;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        y[blockIdx.x] = sums[0];
}

// Of a matrix with 256 columns.
extern "C" __global__ void transpose(float *y, const float *x, int n)
{
    y[threadIdx.x * (n / 256) + blockIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
}
