/**
 * @file
 * Single points on a stream. For an interval, timer.h and queue.h are simpler.
 */
#ifndef GPULAP_EVENT_H
#define GPULAP_EVENT_H

#include <gpulap/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A `CUevent`. Any thread may query, wait or read; one at a time may record. */
typedef struct gpulap_event gpulap_event;

/** Flags of an event, with the values of `CUevent_flags`. */
enum gpulap_event_flags {
    GPULAP_EVENT_DEFAULT = 0,        /**< Keeps time. */
    GPULAP_EVENT_BLOCKING_SYNC = 1,  /**< A wait with no timeout blocks in the driver. */
    GPULAP_EVENT_DISABLE_TIMING = 2, /**< Keeps no time, and is cheaper to record. */
    GPULAP_EVENT_INTERPROCESS = 4,   /**< Can be exported. Implies disabled timing. */
};

/** Names an event to another process. The bytes are those of a `CUipcEventHandle`. */
typedef struct gpulap_ipc_handle {
    char bytes[64]; /**< Opaque. */
} gpulap_ipc_handle;

/** Makes an event with a sum of ::gpulap_event_flags. */
GPULAP_API gpulap_status gpulap_event_create(gpulap_context *context, unsigned flags,
                                             gpulap_event **event);

/**
 * Wraps the caller's event, which gpulap never destroys and which must outlive the wrapper's use.
 * The driver cannot be asked for an event's flags, so pass the @p flags that it was made with.
 */
GPULAP_API gpulap_status gpulap_event_borrow(gpulap_context *context, CUevent cuevent,
                                             unsigned flags, gpulap_event **event);

/** Opens an event that another process exported, and must keep alive while this one is used. */
GPULAP_API gpulap_status gpulap_event_open(gpulap_context *context, const gpulap_ipc_handle *handle,
                                           gpulap_event **event);

/** Names a ::GPULAP_EVENT_INTERPROCESS event for gpulap_event_open(). */
GPULAP_API gpulap_status gpulap_event_export(gpulap_event *event, gpulap_ipc_handle *handle);

/** @return The `CUevent`, say for `cuStreamWaitEvent`; NULL once its context has ended. */
GPULAP_API CUevent gpulap_event_handle(gpulap_event *event);

/** Marks the current end of @p stream. Can block, exactly as a kernel launch can. */
GPULAP_API gpulap_status gpulap_event_record(gpulap_event *event, CUstream stream);

/**
 * Asks, without blocking, whether the GPU has reached the event.
 *
 * One that was never recorded is ::GPULAP_INVALID_HANDLE. The exception is an event without timing
 * that others can record (borrowed, opened, exported or exposed): the driver calls that done.
 */
GPULAP_API GPULAP_MUST_CHECK gpulap_status gpulap_event_query(gpulap_event *event);

/** As gpulap_event_query(), but waits up to @p timeout_ns and then gives ::GPULAP_TIMEOUT. */
GPULAP_API GPULAP_MUST_CHECK gpulap_status gpulap_event_wait(gpulap_event *event,
                                                             int64_t timeout_ns);

/**
 * Reads, without blocking, the time from @p earlier to @p event. They may be on different streams,
 * and @p ns is negative if @p event came first. ::GPULAP_NOT_READY until both are done.
 */
GPULAP_API GPULAP_MUST_CHECK gpulap_status gpulap_event_since(gpulap_event *event,
                                                              gpulap_event *earlier, int64_t *ns);

/** Frees an event, even a pending one, without waiting. NULL is harmless. */
GPULAP_API void gpulap_event_destroy(gpulap_event *event);

#ifdef __cplusplus
}
#endif

#endif
