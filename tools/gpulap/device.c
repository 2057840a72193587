#include "device.h"

#include "kernels.h"
#include "output.h"

#include <stdarg.h>

struct device gpu;

void die(const char *format, ...)
{
    progress_end();
    va_list arguments;
    va_start(arguments, format);
    fputs("gpulap: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

const char *cu_result_name(CUresult result)
{
    const char *name = NULL;
    if (gpu.more.GetErrorName)
        gpu.more.GetErrorName(result, &name);
    return name ? name : "an unnamed CUresult";
}

void must(gpulap_status status)
{
    const gpulap_error *error = gpulap_last_error();
    if (status == GPULAP_OK)
        return;
    if (error->os_error)
        die("%s: %s", error->call, strerror(error->os_error));
    if (error->cu_result && gpu.more.GetErrorName)
        die("%s (%s)", error->message, cu_result_name((CUresult)error->cu_result));
    die("%s", error->message);
}

void must_have_succeeded(const gpulap_result *result)
{
    if (result->status != GPULAP_OK)
        die("a span failed: %s", gpulap_status_message(result->status, result->cause));
}

void must_cu(CUresult result, const char *what)
{
    if (result == CUDA_SUCCESS)
        return;
    gpulap_error error = gpulap__driver_error(result, what);
    if (error.status == GPULAP_DRIVER_ERROR)
        die("could not %s: %s", what, cu_result_name(result));
    die("could not %s: %s (%s)", what, gpulap_status_message(error.status, error.cause),
        cu_result_name(result));
}

void *must_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        die("out of host memory");
    return memory;
}

void gpu_describe(int ordinal, char *name, int length)
{
    CUdevice device;
    must_cu(gpu.more.DeviceGet(&device, ordinal), "find the GPU");
    must_cu(gpu.more.DeviceGetName(name, length, device), "name the GPU");
}

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value;
    must_cu(gpu.cu.DeviceGetAttribute(&value, which, device), "describe the GPU");
    return value;
}

#define SYMBOL(name, version) {"cu" #name, version, offsetof(struct command_calls, name)},

void gpu_open(int ordinal)
{
    static const struct driver_symbol symbols[] = {COMMAND_CALLS(SYMBOL)};
    must(gpulap__driver_load(&gpu.cu, NULL));
    must(gpulap__driver_resolve(&gpu.cu, symbols, COUNT_OF(symbols), &gpu.more));
    must_cu(gpu.cu.Init(0), "start CUDA");
    must_cu(gpu.more.DeviceGetCount(&gpu.count), "count the GPUs");
    if (ordinal >= gpu.count)
        die("there is no GPU %d; the last is %d", ordinal, gpu.count - 1);
    gpu_describe(ordinal, gpu.name, sizeof gpu.name);

    CUdevice device;
    CUcontext context;
    must_cu(gpu.more.DeviceGet(&device, ordinal), "find the GPU");
    gpu.compute_capability = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                             attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    must_cu(gpu.more.DevicePrimaryCtxRetain(&context, device), "make a context");
    must_cu(gpu.more.CtxSetCurrent(context), "enter the context");
    must(gpulap_attach(context, NULL, &gpu.context));
    gpu.stream = gpu_new_stream();
    gpu.spin = gpu_load_kernel(spin_kernel, "spin");
    gpu_spin(gpu.stream, 0);
    must_cu(gpu.more.StreamSynchronize(gpu.stream), "run a kernel");
}

CUstream gpu_new_stream(void)
{
    CUstream stream;
    must_cu(gpu.cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
    return stream;
}

CUdeviceptr gpu_allocate(size_t bytes)
{
    CUdeviceptr memory;
    must_cu(gpu.cu.MemAlloc(&memory, bytes), "allocate a buffer");
    return memory;
}

CUfunction gpu_load_kernel(const char *ptx, const char *name)
{
    CUmodule module;
    CUfunction function;
    must_cu(gpu.cu.ModuleLoadData(&module, ptx), "load a kernel");
    must_cu(gpu.cu.ModuleGetFunction(&function, module, name), "find a kernel");
    return function;
}

void gpu_spin(CUstream stream, int64_t ns)
{
    CUdeviceptr nowhere = 0;
    must_cu(
        gpu.cu.LaunchKernel(gpu.spin, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns, &nowhere}, NULL),
        "launch a kernel");
}
