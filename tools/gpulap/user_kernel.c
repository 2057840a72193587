/* A kernel from a user's PTX, cubin or fatbin file. */
#include "commands.h"

#include <elf.h>
#include <errno.h>

#define LARGEST_FILE ((size_t)1 << 30)

/* With a NUL after it. */
static char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        die("%s: %s", path, strerror(errno));
    char *bytes = must_allocate(LARGEST_FILE + 2); /* Only what is read takes memory. */
    *size = fread(bytes, 1, LARGEST_FILE + 1, file);
    if (ferror(file))
        die("%s: %s", path, strerror(errno));
    if (*size > LARGEST_FILE)
        die("%s is larger than 1 GiB", path);
    fclose(file);
    return bytes;
}

/* The size that a cubin's or fatbin's header claims, or 0 for any other file. The driver takes no
 * size, and would read past the end of one that was cut short. */
static uint64_t binary_size(const char *bytes)
{
    if (memcmp(bytes, ELFMAG, SELFMAG) == 0) {
        Elf64_Ehdr elf;
        memcpy(&elf, bytes, sizeof elf);
        uint64_t sections = elf.e_shoff + (uint64_t)elf.e_shnum * elf.e_shentsize;
        uint64_t segments = elf.e_phoff + (uint64_t)elf.e_phnum * elf.e_phentsize;
        uint64_t tables = sections > segments ? sections : segments;
        return tables > sizeof elf ? tables : sizeof elf;
    }
    struct {
        uint32_t magic;
        uint16_t version, header_bytes;
        uint64_t body_bytes;
    } fatbin;
    memcpy(&fatbin, bytes, sizeof fatbin);
    return fatbin.magic == 0xba55ed50 ? sizeof fatbin + fatbin.body_bytes : 0;
}

/* Editors add carriage returns and a byte order mark. */
static void tidy_ptx(const char *path, char *text, size_t size)
{
    if (strlen(text) < size || !strstr(text, ".version"))
        die("%s is not a cubin, a fatbin, or PTX in ASCII or UTF-8; nvcc -ptx makes PTX", path);
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        memset(text, ' ', 3);
    for (char *at = text; (at = strchr(at, '\r'));)
        *at = at[1] == '\n' ? ' ' : '\n';
}

static CUmodule load_module(const char *path)
{
    size_t size;
    char *bytes = read_file(path, &size);
    uint64_t claimed = binary_size(bytes);
    if (claimed > size)
        die("%s is cut short: its header needs %" PRIu64 " bytes, and it has %zu", path, claimed,
            size);
    if (claimed == 0)
        tidy_ptx(path, bytes, size);

    static char log[16384];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}; // NOLINT(performance-no-int-to-ptr)
    CUmodule module;
    CUresult result = gpu.more.ModuleLoadDataEx(&module, bytes, COUNT_OF(options), options, values);
    free(bytes);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
        die("%s has no code for the %s; compile it with nvcc -arch=native", path, gpu.name);
    if (result != CUDA_SUCCESS)
        die("%s does not load: %s%s%s", path, cu_result_name(result), *log ? "\n" : "", log);
    return module;
}

static _Noreturn void die_listing_kernels(const char *path, const char *name, CUmodule module)
{
    if (!gpu.more.ModuleEnumerateFunctions)
        die("%s has no kernel '%s'; a driver from CUDA 12.4 could list those it has", path, name);
    unsigned count;
    must_cu(gpu.more.ModuleGetFunctionCount(&count, module), "count the kernels");
    if (count == 0)
        die("%s has no kernels", path);
    CUfunction *functions = must_allocate(count * sizeof(CUfunction));
    must_cu(gpu.more.ModuleEnumerateFunctions(functions, count, module), "list the kernels");
    fprintf(stderr, "gpulap: %s has no kernel '%s'. It has:\n", path, name);
    for (unsigned i = 0; i < count; i++) {
        must_cu(gpu.cu.FuncGetName_12030(&name, functions[i]), "name a kernel");
        fprintf(stderr, "  %s\n", name);
    }
    free(functions);
    exit(EXIT_FAILURE);
}

CUfunction load_user_kernel(const char *path, const char *name)
{
    CUmodule module = load_module(path);
    CUfunction function;
    CUresult result = gpu.cu.ModuleGetFunction(&function, module, name);
    if (result == CUDA_ERROR_NOT_FOUND)
        die_listing_kernels(path, name, module);
    must_cu(result, "load the kernel");
    return function;
}
