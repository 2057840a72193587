#include "bench.h"

struct workload workloads[WORKLOADS] = {
    {"spin_2us", .spin_ns = 2000},
    {"spin_5us", .spin_ns = 5000},
    {"spin_10us", .spin_ns = 10000},
    {"spin_30us", .spin_ns = 30000},
    {"spin_100us", .spin_ns = 100000},
    {"saxpy_1k", .kernel = "saxpy", .size = 1 << 10},
    {"saxpy_64k", .kernel = "saxpy", .size = 1 << 16},
    {"saxpy_1m", .kernel = "saxpy", .size = 1 << 20},
    {"logistic_32k", .kernel = "logistic", .size = 1 << 15},
    {"reduce_16k", .kernel = "reduce", .size = 1 << 14},
    {"reduce_512k", .kernel = "reduce", .size = 1 << 19},
    {"transpose_64k", .kernel = "transpose", .size = 1 << 16},
    {"transpose_256k", .kernel = "transpose", .size = 1 << 18},
};

static CUdeviceptr input, output;

void workloads_load(void)
{
    enum {
        LARGEST = 1 << 20
    };
    static float values[LARGEST];
    if (input)
        return;
    CUmodule module;
    CU(DRIVER_ENTRY(cuModuleLoad, 2000)(&module, sibling("kernels.ptx")));
    for (size_t i = SPIN_WORKLOADS; i < WORKLOADS; i++)
        CU(cuModuleGetFunction(&workloads[i].function, module, workloads[i].kernel));
    uint64_t seed = 1;
    for (size_t i = 0; i < LARGEST; i++)
        values[i] = (float)random_fraction(&seed);
    CU(cuMemAlloc(&input, sizeof values));
    CU(cuMemAlloc(&output, sizeof values));
    CU(cuMemcpyHtoDAsync(input, values, sizeof values, stream));
    CU(cuMemcpyHtoDAsync(output, values, sizeof values, stream));
    CU(cuStreamSynchronize(stream));
}

int workload_launch(void *workload, CUstream on)
{
    struct workload *w = workload;
    if (!w->kernel)
        gpu_spin(on, w->spin_ns);
    else
        CU(cuLaunchKernel(w->function, (unsigned)w->size / 256, 1, 1, 256, 1, 1, 0, on,
                          (void *[]){&output, &input, &w->size}, NULL));
    return 0;
}

int64_t reference_ns(size_t workload, gpulap_cache cache)
{
    static int64_t references[WORKLOADS][2];
    if (references[0][0] == 0)
        ask_fresh_process("--references", references[0], (size_t)2 * WORKLOADS);
    return references[workload][cache];
}

#ifdef HAVE_CUPTI
#include <cupti.h>

static struct series durations;

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *size = 1 << 20;
    *buffer = malloc(*size);
    *most_records = 0;
}

static void read_buffer(CUcontext context, uint32_t stream_id, uint8_t *buffer, size_t size,
                        size_t used)
{
    (void)context, (void)stream_id, (void)size;
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        if (strcmp(kernel->name, "gpulap_gate") != 0)
            series_add(&durations, (int64_t)(kernel->end - kernel->start));
    }
    free(buffer);
}

bool has_reference(void)
{
    return true;
}

/* With no event near the kernels, and none of gpulap's measuring. */
void print_references(void)
{
    int l2_bytes;
    CUdeviceptr scratch;
    workloads_load();
    CU(cuDeviceGetAttribute(&l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 0));
    CU(cuMemAlloc(&scratch, 2 * (size_t)l2_bytes));
    if (cuptiActivityRegisterCallbacks(lend_buffer, read_buffer) != CUPTI_SUCCESS ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS)
        abort();
    for (size_t i = 0; i < (size_t)2 * WORKLOADS; i++) {
        workload_launch(&workloads[i / 2], stream);
        for (int run = 0; run < 200; run++) {
            if (i % 2 == GPULAP_CACHE_FLUSHED)
                CU(cuMemsetD8Async(scratch, 0, 2 * (size_t)l2_bytes, stream));
            gate held = gate_close(stream);
            workload_launch(&workloads[i / 2], stream);
            gate_open(held);
            CU(cuStreamSynchronize(stream));
        }
        cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        printf("%.0f\n", series_median(&durations));
        durations.count = 0;
    }
}
#else
bool has_reference(void)
{
    fputs("gpulap-bench: built without CUPTI or nvcc, so errors are left out\n", stderr);
    return false;
}

void print_references(void)
{
    has_reference();
}
#endif
