/* Is the GPU quicker than the CPU at clearing 8 MiB, launch and wait included? */
#include "example.h"

#include <string.h>

static int clear_on_gpu(void *user, CUstream stream)
{
    (void)user;
    enqueue_work(stream, 8);
    return 0;
}

static int clear_on_cpu(void *bytes, CUstream stream)
{
    (void)stream;
    memset(bytes, 0, (size_t)8 * MEBIBYTE);
    return 0;
}

int main(void)
{
    static char bytes[8 * MEBIBYTE];
    gpulap_context *gl;
    CHECK(gpulap_attach(start_cuda(), NULL, &gl));
    CUstream stream = new_stream();

    gpulap_meter *meter;
    gpulap_measurement *gpu, *cpu;
    gpulap_speedup speedup;
    CHECK(gpulap_meter_create(gl, &meter));
    CHECK(gpulap_measure(meter, stream, GPULAP_WORK_END_TO_END, clear_on_gpu, NULL, NULL, &gpu));
    CHECK(gpulap_measure_cpu(clear_on_cpu, bytes, NULL, &cpu));
    CHECK(gpulap_compare(cpu, gpu, &speedup));
    printf("speed-up %.2f (%.2f to %.2f)%s\n", speedup.ratio, speedup.low, speedup.high,
           speedup.is_noise ? ", which is noise" : "");

    gpulap_measurement_destroy(cpu);
    gpulap_measurement_destroy(gpu);
    gpulap_meter_destroy(meter);
    CHECK(gpulap_detach(gl));
    return 0;
}
