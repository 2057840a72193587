#include "request.h"

#include "core/util.h"
#include "numbers.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char usage[] =
    "Usage: gpulap COMMAND [OPTION]...\n"
    "Times GPU work with CUDA driver events.\n"
    "\n"
    "Commands:\n"
    "  demo                       time kernels on several streams, and show a timeline\n"
    "  time FILE KERNEL [ARG]...  measure a kernel from a .cu, PTX, cubin or fatbin file\n"
    "  compare                    run one algorithm in C and on the GPU, over a range of sizes\n"
    "  check                      say what timing on this machine can be trusted to do\n"
    "\n"
    "Options:\n"
    "  --device N         which GPU (default 0)\n"
    "  --json             time, compare, check: print JSON instead of a table\n"
    "  --trace FILE       demo: also write a trace for Perfetto\n"
    "  --grid X[,Y[,Z]]   time: blocks (default 1)\n"
    "  --block X[,Y[,Z]]  time: threads in a block (default 1)\n"
    "  --shared SIZE      time: bytes of dynamic shared memory\n"
    "  --cold             time: flush the L2 cache before each sample\n"
    "  --budget SECONDS   time, compare: the longest to sample one thing\n"
    "  --max-size SIZE    compare: the most elements (default 4M)\n"
    "  --help, --version\n"
    "\n"
    "An ARG is one of:\n"
    "  TYPE:VALUE              a number: i8 to i64, u8 to u64, f16, bf16, f32 or f64\n"
    "  buffer:SIZE             a pointer to SIZE bytes of zeroed device memory\n"
    "  random:[TYPE:]SIZE      the same, with floats from 0 to 1 (default f32), or any integers\n"
    "  index:TYPE:SIZE:LIMIT   the same, with random integers from 0 to LIMIT - 1\n"
    "  struct:ARG,ARG,...      a struct with those members\n"
    "A SIZE or an integer may end in K, M or G, for powers of 1024.\n"
    "\n"
    "Example:\n"
    "  gpulap time saxpy.cu saxpy --grid 4096 --block 256 random:4M random:4M i32:1M\n";

static bool refuse(struct request *request, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static bool refuse(struct request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->error, sizeof request->error, format, arguments);
    va_end(arguments);
    return false;
}

static bool read_dimensions(const char *text, unsigned *dimensions)
{
    dimensions[1] = dimensions[2] = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t count;
        if (!scan_count(&text, INT_MAX, &count) || count == 0)
            return false;
        dimensions[axis] = (unsigned)count;
        if (*text != ',')
            return !*text;
        text++;
    }
    return false;
}

/* Whether it could be one number with its thousands marked, as in 8,192. */
static bool may_be_one_number(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    bool has_group = false;
    for (text += digits; *text == ',' && strspn(text + 1, "0123456789") == 3; text += 4)
        has_group = true;
    return digits <= 3 && has_group && !*text;
}

/* Gives NULL, or what the value should have been. */
static const char *read_shape(const char *text, struct shape *shape)
{
    shape->text = text;
    shape->is_ambiguous = may_be_one_number(text);
    if (shape->is_ambiguous && strstr(text, ",0"))
        return "commas only between X, Y and Z, and none in a number: 4096, not 4,096";
    return read_dimensions(text, shape->sizes) ? NULL
                                               : "one to three positive numbers, such as 32,8";
}

enum {
    DEVICE = 256,
    JSON,
    TRACE,
    GRID,
    BLOCK,
    SHARED,
    COLD,
    BUDGET,
    MAX_SIZE,
    OPTIONS_END
};

static const struct option options[] = {
    {"device", required_argument, NULL, DEVICE},
    {"json", no_argument, NULL, JSON},
    {"trace", required_argument, NULL, TRACE},
    {"grid", required_argument, NULL, GRID},
    {"block", required_argument, NULL, BLOCK},
    {"shared", required_argument, NULL, SHARED},
    {"cold", no_argument, NULL, COLD},
    {"budget", required_argument, NULL, BUDGET},
    {"max-size", required_argument, NULL, MAX_SIZE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

#define BIT(option) (1U << ((option)-DEVICE))

static const struct {
    const char *name;
    unsigned options;
} commands[] = {
    [DEMO] = {"demo", BIT(TRACE)},
    [TIME] = {"time", BIT(JSON) | BIT(GRID) | BIT(BLOCK) | BIT(SHARED) | BIT(COLD) | BIT(BUDGET)},
    [COMPARE] = {"compare", BIT(JSON) | BIT(BUDGET) | BIT(MAX_SIZE)},
    [CHECK] = {"check", BIT(JSON)},
};

/* Gives NULL, or what the value should have been. */
static const char *read_option(struct request *request, int option, const char *value)
{
    uint64_t count = 0;
    double seconds;
    bool is_good;
    switch (option) {
    case DEVICE:
        is_good = read_count(value, 0, INT_MAX, &count);
        request->device = (int)count;
        return is_good ? NULL : "a GPU's number, from 0";
    case GRID:
    case BLOCK:
        return read_shape(value, option == GRID ? &request->grid : &request->block);
    case SHARED:
        is_good = read_count(value, 0, INT_MAX, &count);
        request->shared_bytes = (unsigned)count;
        return is_good ? NULL : "a number of bytes, such as 48K";
    case BUDGET:
        is_good = read_real(value, &seconds) && seconds >= 1e-6 && seconds <= 86400;
        request->budget_ns = is_good ? llround(seconds * SECOND) : 0;
        return is_good ? NULL : "seconds, from 0.000001 to 86400";
    case MAX_SIZE:
        is_good = read_count(value, 1, 1 << 28, &count);
        request->max_size = (uint32_t)count;
        return is_good ? NULL : "a number of elements, from 1 to 256M";
    case TRACE:
        request->trace_path = value;
        return NULL;
    default:
        *(option == JSON ? &request->wants_json : &request->is_cold) = true;
        return NULL;
    }
}

static bool read_words(struct request *request, unsigned given, int count, char **words)
{
    if (count == 0)
        return refuse(request, "a command is needed: demo, time, compare or check");
    request->command = DEMO;
    while (strcmp(words[0], commands[request->command].name) != 0) {
        if (request->command == CHECK)
            return refuse(request, "'%s' is not a command: demo, time, compare or check", words[0]);
        request->command++;
    }
    for (int option = JSON; option < OPTIONS_END; option++)
        if (given & ~commands[request->command].options & BIT(option))
            return refuse(request, "%s has no --%s", words[0], options[option - DEVICE].name);
    if (request->command != TIME)
        return count == 1 || refuse(request, "%s takes no '%s'", words[0], words[1]);

    if (count < 3)
        return refuse(request, "time needs a FILE and a KERNEL");
    request->file = words[1];
    request->kernel = words[2];
    for (int i = 3; i < count; i++) {
        const char *fault = arguments_add(&request->arguments, words[i]);
        if (fault)
            return refuse(request, "'%.120s': %s", words[i], fault);
    }
    return true;
}

bool parse_request(int argc, char **argv, struct request *request)
{
    *request =
        (struct request){.grid.sizes = {1, 1, 1}, .block.sizes = {1, 1, 1}, .max_size = 1 << 22};
    unsigned given = 0;
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, ":hV", options, NULL)) != -1;) {
        if (option == 'h' || option == 'V') {
            request->command = option == 'h' ? HELP : VERSION;
            return true;
        }
        if (option == ':')
            return refuse(request, "%s needs a value", argv[optind - 1]);
        if (option == '?' && optopt != 0 && optopt < DEVICE)
            return refuse(request, "-%c is not an option", optopt);
        if (option == '?')
            return refuse(request, "%s is not an option", argv[optind - 1]);
        const char *expected = read_option(request, option, optarg);
        if (expected)
            return refuse(request, "--%s '%s': expected %s", options[option - DEVICE].name, optarg,
                          expected);
        given |= BIT(option);
    }
    return read_words(request, given, argc - optind, argv + optind);
}
