/* Each command finds the GPU open. */
#pragma once

#include "device.h"
#include "output.h"
#include "request.h"

void run_demo(const struct request *request);
void run_time(const struct request *request);
void run_compare(const struct request *request);
void run_check(const struct request *request);

/* Loads a kernel from a user's file, or dies saying why not. */
CUfunction load_user_kernel(const char *path, const char *name);
/* Gives a cubin, for `free`, or dies likewise. */
char *compile_cuda(const char *path, const char *source, const char *kernel);

/* For finding a clock's tick in its readings. */
static inline int64_t common_divisor(int64_t a, int64_t b)
{
    for (int64_t rest; b != 0; a = b, b = rest)
        rest = a % b;
    return a;
}

void print_plot(const gpulap_measurement *measurement);
