// Scope-bound timers in a runtime-API program, beside the cudaEvent code that they replace.
// Built with per-thread default streams, the null stream below is the thread's own for gpulap too.
#include "example.h"

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <memory>

namespace
{

using Timer = std::unique_ptr<gpulap_timer, decltype(&gpulap_timer_destroy)>;

Timer make_timer(gpulap_context *gl)
{
    gpulap_timer *timer = nullptr;
    CHECK(gpulap_timer_create(gl, &timer));
    return {timer, gpulap_timer_destroy};
}

// If the start or the stop fails, reading the timer fails too.
class TimedScope
{
  public:
    TimedScope(const Timer &timer, cudaStream_t stream) : timer_(timer.get())
    {
        gpulap_timer_start(timer_, stream);
    }
    ~TimedScope()
    {
        gpulap_timer_stop(timer_);
    }
    TimedScope(const TimedScope &) = delete;
    TimedScope &operator=(const TimedScope &) = delete;

  private:
    gpulap_timer *timer_;
};

constexpr int size = 4096;
cublasHandle_t blas;
float *input, *output;

void multiply()
{
    const float one = 1;
    CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, input, size, input,
                      size, &one, output, size));
}

double with_cuda_events(cudaStream_t stream)
{
    cudaEvent_t start = nullptr, stop = nullptr;
    float ms = 0;
    CHECK(cudaEventCreate(&start) || cudaEventCreate(&stop));
    CHECK(cudaEventRecord(start, stream));
    multiply();
    CHECK(cudaEventRecord(stop, stream) || cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&ms, start, stop));
    CHECK(cudaEventDestroy(start) || cudaEventDestroy(stop));
    return ms;
}

double with_gpulap(gpulap_context *gl, cudaStream_t stream)
{
    const Timer timer = make_timer(gl);
    {
        const TimedScope scope(timer, stream);
        multiply();
    }
    int64_t ns = 0;
    CHECK(gpulap_timer_wait(timer.get(), GPULAP_FOREVER, &ns));
    return gpulap_milliseconds(ns);
}

} // namespace

int main()
{
    gpulap_context *gl = nullptr;
    CHECK(cudaSetDevice(0)); // Makes the primary context current.
    CHECK(gpulap_attach(nullptr, nullptr, &gl));

    const size_t bytes = sizeof(float) * size * size;
    CHECK(cudaMalloc(&input, bytes) || cudaMalloc(&output, bytes));
    CHECK(cudaMemset(input, 0x3c, bytes) || cudaMemset(output, 0, bytes));
    CHECK(cublasCreate(&blas));
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    CHECK(cublasSetStream(blas, cudaStreamPerThread)); // cuBLAS itself was not built that way.
#endif
    with_cuda_events(nullptr); // The first product loads its kernel.
    printf("cudaEvent %.3f ms\n", with_cuda_events(nullptr));
    printf("gpulap %.3f ms\n", with_gpulap(gl, nullptr));

    CHECK(cublasDestroy(blas));
    CHECK(gpulap_detach(gl));
    return 0;
}
