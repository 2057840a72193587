/* gpulap time */
#include "commands.h"

/* A driver that cannot tell us a kernel's parameters still reads them all, so those that the user
 * left out must point somewhere. */
enum {
    MOST_PARAMETER_BYTES = 32768
};

struct launch {
    const struct request *request;
    CUfunction function;
    uint64_t values[MOST_FIELDS + MOST_PARAMETER_BYTES / sizeof(uint64_t)];
    void *parameters[MOST_PARAMETER_BYTES];
    CUresult result;
    long count;
};

static void check_arguments(const struct request *request, CUfunction function)
{
    if (!gpu.more.FuncGetParamInfo) {
        fputs("gpulap: a driver before CUDA 12.4 cannot check the kernel's arguments\n", stderr);
        return;
    }
    size_t count = 0;
    size_t offset, size;
    while (gpu.more.FuncGetParamInfo(function, count, &offset, &size) == CUDA_SUCCESS)
        count++;
    if (count != request->arguments.count)
        die("%s takes %zu arguments, but was given %zu", request->kernel, count,
            request->arguments.count);
    for (size_t i = 0; i < count; i++) {
        size_t given = request->arguments.bytes[i];
        must_cu(gpu.more.FuncGetParamInfo(function, i, &offset, &size), "read a parameter");
        if (size != given)
            die("argument %zu of %s takes %zu bytes, but was given %zu", i + 1, request->kernel,
                size, given);
    }
}

static CUdeviceptr make_buffer(const struct field *field)
{
    CUdeviceptr buffer = gpu_allocate(field->bytes);
    if (field->kind == ZEROED_BUFFER) {
        must_cu(gpu.cu.MemsetD8Async(buffer, 0, field->bytes, gpu.stream), "zero a buffer");
        return buffer;
    }
    unsigned char *bytes = must_allocate(field->bytes);
    field_fill(field, bytes);
    must_cu(gpu.more.MemcpyHtoDAsync(buffer, bytes, field->bytes, gpu.stream), "fill a buffer");
    must_cu(gpu.more.StreamSynchronize(gpu.stream), "fill a buffer");
    free(bytes);
    return buffer;
}

static void make_parameters(struct launch *launch, const struct arguments *arguments)
{
    uint64_t *next = launch->values;
    for (size_t i = 0; i < COUNT_OF(launch->parameters); i++) {
        launch->parameters[i] = next;
        next += i < arguments->count ? (arguments->bytes[i] + sizeof *next - 1) / sizeof *next : 0;
    }
    for (size_t i = 0; i < arguments->field_count; i++) {
        const struct field *field = &arguments->fields[i];
        uint64_t bits = field->kind == SCALAR ? field->bits : make_buffer(field);
        memcpy((char *)launch->parameters[field->argument] + field->offset, &bits,
               field_size(field));
    }
}

static void question_shape(const char *option, const struct shape *shape)
{
    if (!shape->text)
        fprintf(stderr, "gpulap: no %s was given, so it is 1\n", option);
    else if (shape->is_ambiguous)
        fprintf(stderr,
                "gpulap: %s %s is read as %u x %u x %u; write a single number without commas\n",
                option, shape->text, shape->sizes[0], shape->sizes[1], shape->sizes[2]);
}

static void prepare(struct launch *launch, const struct request *request)
{
    launch->request = request;
    launch->function = load_user_kernel(request->file, request->kernel);
    check_arguments(request, launch->function);
    question_shape("--grid", &request->grid);
    question_shape("--block", &request->block);
    make_parameters(launch, &request->arguments);
    if (request->shared_bytes > 0 &&
        gpu.more.FuncSetAttribute(launch->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  (int)request->shared_bytes) != CUDA_SUCCESS)
        die("the %s cannot give a block %u bytes of shared memory", gpu.name,
            request->shared_bytes);
}

static int enqueue(void *user, CUstream stream)
{
    struct launch *launch = user;
    const unsigned *grid = launch->request->grid.sizes;
    const unsigned *block = launch->request->block.sizes;
    launch->result = gpu.cu.LaunchKernel(launch->function, grid[0], grid[1], grid[2], block[0],
                                         block[1], block[2], launch->request->shared_bytes, stream,
                                         launch->parameters, NULL);
    return launch->result != CUDA_SUCCESS;
}

static int show_progress(void *user, CUstream stream)
{
    (void)stream;
    progress_show("Measuring: run %ld", ++((struct launch *)user)->count);
    return 0;
}

static void print_launch(const struct request *request)
{
    const unsigned *grid = request->grid.sizes, *block = request->block.sizes;
    printf("%s on %s, %s L2\n", request->kernel, gpu.name, request->is_cold ? "flushed" : "warm");
    printf("grid %u x %u x %u, block %u x %u x %u, %u bytes of dynamic shared memory\narguments:",
           grid[0], grid[1], grid[2], block[0], block[1], block[2], request->shared_bytes);
    for (size_t i = 0; i < request->arguments.count; i++)
        printf(" %s", request->arguments.texts[i]);
    puts(request->arguments.count ? "\n" : " none\n");
}

static json_t *launch_json(const struct request *request)
{
    const unsigned *grid = request->grid.sizes, *block = request->block.sizes;
    json_t *texts = json_array();
    for (size_t i = 0; i < request->arguments.count; i++)
        json_array_append_new(texts, json_string(request->arguments.texts[i]));
    return json_pack("{s:[iii], s:[iii], s:i, s:o}", "grid", grid[0], grid[1], grid[2], "block",
                     block[0], block[1], block[2], "shared_bytes", request->shared_bytes,
                     "arguments", texts);
}

static void print_table(const struct request *request, const gpulap_measurement *m)
{
    print_launch(request);
    printf("  median       %10s   (95%% interval %s to %s)\n", show_duration(m->median_ns).text,
           show_duration(m->low_ns).text, show_duration(m->high_ns).text);
    printf("  mean         %10s   (deviation %s)\n", show_duration(m->mean_ns).text,
           show_duration(m->deviation_ns).text);
    printf("  minimum      %10s\n", show_duration(m->min_ns).text);
    printf("  5%% to 95%%    %10s to %s\n", show_duration(m->p05_ns).text,
           show_duration(m->p95_ns).text);
    printf("  maximum      %10s\n", show_duration(m->max_ns).text);
    printf("  uncorrected  %10s   (offset %s)\n", show_duration(m->uncorrected_median_ns).text,
           show_duration(m->offset_ns).text);
    printf("  samples      %10zu   (stopped: %s)\n", m->sample_count, stop_reason_name(m->stop));
    print_plot(m);
    print_warnings(m->flags);
}

void run_time(const struct request *request)
{
    static struct launch launch;
    prepare(&launch, request);
    gpulap_meter *meter;
    must(gpulap_meter_create(gpu.context, &meter));
    gpulap_measure_options options = {
        .size = sizeof options,
        .cache = request->is_cold ? GPULAP_CACHE_FLUSHED : GPULAP_CACHE_WARM,
        .budget_ns = request->budget_ns,
        .set_up = show_progress,
    };
    gpulap_measurement *m;
    gpulap_status status =
        gpulap_measure(meter, gpu.stream, GPULAP_WORK_KERNELS, enqueue, &launch, &options, &m);
    progress_end();
    if (status == GPULAP_DEVICE_FAULT)
        die("%s faulted (%s); check its arguments, and its buffers' sizes against the grid",
            request->kernel, cu_result_name((CUresult)gpulap_last_error()->cu_result));
    if (status == GPULAP_CALLBACK_FAILED)
        die("%s could not be launched (%s); check --grid, --block and --shared", request->kernel,
            cu_result_name(launch.result));
    if (status == GPULAP_TIMEOUT)
        die("%s was still running after a minute", request->kernel);
    must(status);

    if (request->wants_json)
        print_json(json_pack("{s:s, s:s, s:s, s:o, s:o}", "kernel", request->kernel, "device",
                             gpu.name, "cache", request->is_cold ? "flushed" : "warm", "launch",
                             launch_json(request), "measurement", measurement_json(m, true)));
    else
        print_table(request, m);
    gpulap_measurement_destroy(m);
    gpulap_meter_destroy(meter);
}
