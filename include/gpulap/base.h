/**
 * @file
 * Units, the host clock and the CUDA handle types.
 */
#ifndef GPULAP_BASE_H
#define GPULAP_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** @cond */
#define GPULAP_API __attribute__((visibility("default")))
#define GPULAP_MUST_CHECK __attribute__((warn_unused_result))

#ifdef __cplusplus
extern "C" {
#endif

/* As in cuda.h, which may come before, after or not at all. A cudaStream_t is a CUstream, and so
 * on for events, graphs and their executables. */
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
/** @endcond */

/** A timeout that never ends. Other timeouts are nanoseconds, from 0 up. */
#define GPULAP_FOREVER INT64_MAX

/** Stands in a time that is not known, so that it cannot pass for a reading. */
#define GPULAP_NO_TIME INT64_MIN

/** @return The library's version, such as "1.2.3". */
GPULAP_API const char *gpulap_version(void);

/** @return `CLOCK_MONOTONIC` in nanoseconds, the unit of every reading. */
GPULAP_API int64_t gpulap_now_ns(void);

/** @return @p ns in seconds. */
GPULAP_API double gpulap_seconds(int64_t ns);

/** @return @p ns in milliseconds. */
GPULAP_API double gpulap_milliseconds(int64_t ns);

#ifdef __cplusplus
}
#endif

#endif
