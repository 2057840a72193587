/* The process that we are a guest in, and its libraries. */
#pragma once

#include <gpulap/base.h>

#include <stdbool.h>

/* True in every process forked after gpulap__watch_forks. */
extern __attribute__((visibility("hidden"))) bool gpulap__forked;
void gpulap__watch_forks(void);

/* NULL if there is no CUDA driver. */
void *gpulap__library_open_driver(void);
void *gpulap__library_find(void *library, const char *name);
void gpulap__library_close(void *library);

/* A C++ name as its source code spells it, for `free`. NULL if it is not a C++ name, or if the
 * process has no C++ run-time library loaded. Exported for the gpulap command alone. */
GPULAP_API char *gpulap__demangle(const char *name);
