/* What the command line asks for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_ARGUMENTS = 256
};

struct argument {
    enum {
        SCALAR,
        ZEROED_BUFFER,
        RANDOM_BUFFER
    } kind;
    size_t bytes;  /* Of the scalar, or of the buffer. */
    uint64_t bits; /* Of the scalar. */
};

struct request {
    enum command {
        HELP,
        VERSION,
        DEMO,
        TIME,
        COMPARE,
        CHECK
    } command;
    int device;
    bool wants_json;
    const char *trace_path;
    const char *file, *kernel;
    unsigned grid[3], block[3], shared_bytes;
    bool is_cold;
    int64_t budget_ns; /* 0 for the default. */
    uint32_t max_size;
    struct argument arguments[MOST_ARGUMENTS];
    size_t argument_count;
    char error[256];
};

extern const char usage[];

/* May reorder `argv`. After a failure, `error` says why. */
bool parse_request(int argc, char **argv, struct request *request);
