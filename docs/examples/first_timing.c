#include <cuda.h>
#include <gpulap/gpulap.h>
#include <stdio.h>

int main(void)
{
    CUcontext cu; /* Your runtime has these already. */
    CUstream stream;
    CUdeviceptr buffer;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&cu, 0) || cuCtxSetCurrent(cu) ||
        cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) || cuMemAlloc(&buffer, 1 << 26))
        return fputs("CUDA did not start\n", stderr), 1;

    gpulap_context *gl = NULL;
    gpulap_timer *timer = NULL;
    int64_t ns;
    if (gpulap_attach(cu, NULL, &gl) || gpulap_timer_create(gl, &timer) ||
        gpulap_timer_start(timer, stream) || cuMemsetD8Async(buffer, 0, 1 << 26, stream) ||
        gpulap_timer_stop(timer) || gpulap_timer_wait(timer, GPULAP_FOREVER, &ns))
        return puts(gpulap_last_error()->message), 1;

    printf("64 MiB set in %.3f ms\n", gpulap_milliseconds(ns));
    gpulap_timer_destroy(timer);
    return gpulap_detach(gl) != GPULAP_OK;
}
