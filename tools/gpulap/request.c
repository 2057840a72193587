#include "request.h"

#include "core/util.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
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
    "  time FILE KERNEL [ARG]...  measure a kernel from a PTX, cubin or fatbin file\n"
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
    "An ARG is TYPE:VALUE, with a TYPE of i8, i16, i32, i64, u8, u16, u32, u64, f32 or f64;\n"
    "or buffer:SIZE for zeroed device memory; or random:SIZE for floats between 0 and 1.\n"
    "A SIZE or an integer may end in K, M or G, for powers of 1024.\n"
    "\n"
    "Example:\n"
    "  gpulap time saxpy.ptx saxpy --grid 4096 --block 256 random:4M random:4M i32:1M\n";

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

/* Reads a whole number from the start of `text`, and moves past it. */
static bool scan_count(const char **text, uint64_t most, uint64_t *count)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    errno = 0;
    *count = strtoull(*text, &end, strncasecmp(*text, "0x", 2) == 0 ? 16 : 10);
    static const char units[] = "KMG";
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    *text = unit ? end + 1 : end;
    bool fits = errno == 0 && *count <= most >> shift;
    *count <<= shift;
    return fits;
}

static bool read_count(const char *text, uint64_t least, uint64_t most, uint64_t *count)
{
    return scan_count(&text, most, count) && !*text && *count >= least;
}

static bool read_real(const char *text, double *real)
{
    char *end;
    errno = 0;
    *real = strtod(text, &end);
    return end != text && !*end && (errno == 0 || isfinite(*real));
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

static bool read_scalar(char letter, const char *text, struct argument *argument)
{
    if (letter == 'f') {
        double real;
        if (!read_real(text, &real) ||
            (argument->bytes == 4 && isfinite(real) && fabs(real) > FLT_MAX))
            return false;
        float single = (float)real;
        memcpy(&argument->bits, argument->bytes == 4 ? (void *)&single : &real, argument->bytes);
        return true;
    }
    uint64_t most = UINT64_MAX >> (64 - 8 * argument->bytes);
    bool is_negative = letter == 'i' && *text == '-';
    if (!read_count(text + is_negative, 0, letter == 'i' ? most / 2 + is_negative : most,
                    &argument->bits))
        return false;
    argument->bits = is_negative ? 0 - argument->bits : argument->bits;
    return true;
}

static bool read_argument(struct request *request, const char *text)
{
    static const struct {
        const char *prefix;
        struct argument argument;
    } types[] = {
        {"i8:", {SCALAR, 1, 0}},
        {"u8:", {SCALAR, 1, 0}},
        {"i16:", {SCALAR, 2, 0}},
        {"u16:", {SCALAR, 2, 0}},
        {"i32:", {SCALAR, 4, 0}},
        {"u32:", {SCALAR, 4, 0}},
        {"i64:", {SCALAR, 8, 0}},
        {"u64:", {SCALAR, 8, 0}},
        {"f32:", {SCALAR, 4, 0}},
        {"f64:", {SCALAR, 8, 0}},
        {"buffer:", {ZEROED_BUFFER, 0, 0}},
        {"random:", {RANDOM_BUFFER, 0, 0}},
    };
    if (request->argument_count == MOST_ARGUMENTS)
        return refuse(request, "a kernel can be given at most %d arguments", MOST_ARGUMENTS);
    struct argument *argument = &request->arguments[request->argument_count++];
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        size_t length = strlen(types[i].prefix);
        if (strncmp(text, types[i].prefix, length) != 0)
            continue;
        *argument = types[i].argument;
        if (argument->kind == SCALAR)
            return read_scalar(text[0], text + length, argument) ||
                   refuse(request, "'%s': that is not a value of the type", text);
        return read_count(text + length, 1, UINT64_C(1) << 40, &argument->bytes) ||
               refuse(request, "'%s': a buffer's size is from 1 to 1024G bytes", text);
    }
    return refuse(request, "'%s' is not an argument such as i32:7, f32:0.5 or buffer:4M", text);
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
        is_good = read_dimensions(value, option == GRID ? request->grid : request->block);
        return is_good ? NULL : "one to three positive numbers, such as 32,8";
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
    for (int i = 3; i < count; i++)
        if (!read_argument(request, words[i]))
            return false;
    return true;
}

bool parse_request(int argc, char **argv, struct request *request)
{
    *request = (struct request){.grid = {1, 1, 1}, .block = {1, 1, 1}, .max_size = 1 << 22};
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
