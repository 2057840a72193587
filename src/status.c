#include "status.h"

#define STATUS(name, message) [GPULAP_##name] = {"GPULAP_" #name, message}

static const struct {
    const char *name;
    const char *message;
} statuses[] = {
    STATUS(OK, "No error."),
    STATUS(NOT_READY, "The GPU has not got there yet; poll again later."),
    STATUS(TIMEOUT, "The wait ran out before the GPU got there; the work goes on."),
    STATUS(INTERRUPTED, "The wait was ended by gpulap_queue_interrupt."),
    STATUS(INVALID_ARGUMENT, "An argument is NULL or out of range."),
    STATUS(INVALID_HANDLE, "The driver does not accept a handle; check that it is still alive."),
    STATUS(INVALID_STATE, "Calls came in the wrong order."),
    STATUS(CAPTURING, "The stream is being captured into a graph; begin and end a span inside the "
                      "capture instead."),
    STATUS(QUEUE_FULL, "The queue is full; poll it more often, sample, or raise its capacity."),
    STATUS(LIMIT, "A stated limit was reached."),
    STATUS(BUSY, "The context is in use; detach again later."),
    STATUS(DETACHED, "The context was detached; destroy this object."),
    STATUS(CONTEXT_LOST, "The CUDA context was destroyed or reset; call gpulap_abandon, and attach "
                         "to the new one."),
    STATUS(DEVICE_FAULT, "A kernel or the device failed, perhaps in earlier work than this; CUDA "
                         "is unusable until the process restarts."),
    STATUS(DRIVER_SHUT_DOWN, "The driver has shut down, as it does at exit; stop timing earlier."),
    STATUS(FORKED, "CUDA is unusable in a forked child; exec first, or fork before using it."),
    STATUS(IMPOSSIBLE_READING, "The driver gave a time that cannot be; discard this interval."),
    STATUS(OUT_OF_MEMORY, "Host or device memory ran out; free some and try again."),
    STATUS(NO_DRIVER, "There is no usable CUDA driver."),
    STATUS(NO_DEVICE, "The CUDA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES."),
    STATUS(NO_CONTEXT, "No CUDA context is current; pass one, or call cudaSetDevice first."),
    STATUS(UNSUPPORTED, "This driver or device cannot do that."),
    STATUS(CALLBACK_FAILED, "The work or set-up callback returned non-zero."),
    STATUS(SYSTEM_ERROR, "A system call failed; os_error holds its errno."),
    STATUS(DRIVER_ERROR, "The driver reported an error; cu_result holds its CUresult."),
    STATUS(NOT_TIMED, "The replay was launched but gives no results; do not launch it again."),
};

#define CAUSE(name, message) [GPULAP_CAUSE_##name] = (message)

static const char *const causes[] = {
    CAUSE(NEVER_RECORDED, "An event was never recorded, or was borrowed without its "
                          "GPULAP_EVENT_DISABLE_TIMING flag; record it first."),
    CAUSE(TIMING_DISABLED, "An event has timing disabled; create it with the default flags."),
    CAUSE(WRONG_CONTEXT, "The stream or event belongs to another context; attach to that one."),
    CAUSE(NOT_INTERPROCESS, "Only an event made with GPULAP_EVENT_INTERPROCESS can be exported."),
    CAUSE(NOT_STARTED, "The timer was never started, or its start failed; start it first."),
    CAUSE(NOT_STOPPED, "The timer was never stopped, so it cannot become ready; stop it first."),
    CAUSE(ALREADY_STOPPED, "The timer is already stopped; start it again for a new interval."),
    CAUSE(WRONG_STREAM, "The handle no longer names the stream where timing began; end on the same "
                        "thread if it is per-thread, and before destroying it."),
    CAUSE(STALE_SPAN, "The span is not open in this queue; end or cancel each span once."),
    CAUSE(GRAPH_MISMATCH, "The graph or executable is destroyed, or the executable was not "
                          "instantiated from this graph after its spans went in; keep both alive "
                          "(in PyTorch, keep_graph=True)."),
    CAUSE(NO_SPANS, "This queue knows of no spans in the graph; capture some into it, or call "
                    "gpulap_graph_time_nodes. A clone does not carry them."),
    CAUSE(QUEUE_DESTROYED, "The graph's queue was destroyed; destroy the graph too."),
    CAUSE(SPAN_LEFT_OPEN, "A span was left open when the capture ended; end it inside the capture, "
                          "or cancel it."),
    CAUSE(CAPTURE_OVER, "The capture has ended or was invalidated; begin and end a span inside one "
                        "live capture."),
    CAUSE(UNPAIRED_LAUNCH,
          "Call gpulap_graph_before_launch and gpulap_graph_after_launch in turn."),
    CAUSE(NOT_LAUNCHED, "The executable was not launched between the before and after calls, or "
                        "was updated there; update it before them."),
    CAUSE(ALREADY_TIMED, "The graph's nodes are timed already; call gpulap_graph_create."),
    CAUSE(CAPTURED_EVENT, "An event was last recorded inside a graph capture, so it has no time; "
                          "use spans there."),
    CAUSE(CALL_BLOCKED, "Another thread is blocked in the driver, in a record, a blocking wait or "
                        "a measurement; detach again once it has returned."),
    CAUSE(METER_ALIVE, "Freeing a meter waits for the GPU; destroy it before detaching."),
    CAUSE(DRIVER_MISSING, "libcuda.so.1 could not be loaded; install the NVIDIA driver, or give "
                          "the container a GPU."),
    CAUSE(DRIVER_STUB, "libcuda.so.1 is the toolkit's stub; take its stubs folder out of "
                       "LD_LIBRARY_PATH."),
    CAUSE(DRIVER_TOO_OLD, "The driver is older than CUDA 12.0; upgrade to release 525 or later."),
    CAUSE(CONDITIONAL_BODY, "The body of a conditional node cannot hold event nodes; time the "
                            "conditional node as a whole."),
    CAUSE(DEVICE_LAUNCHED, "A graph for device launch cannot hold event nodes; time the graph that "
                           "launches it."),
    CAUSE(NEWER_OPTIONS, "The options set a field that this gpulap does not know; upgrade it."),
};

static _Thread_local gpulap_error last_error = {.call = "", .message = "No error."};

const gpulap_error *gpulap_last_error(void)
{
    return &last_error;
}

const char *gpulap_status_name(gpulap_status status)
{
    return (size_t)status < COUNT_OF(statuses) ? statuses[status].name : "GPULAP_UNKNOWN_STATUS";
}

const char *gpulap_status_message(gpulap_status status, gpulap_cause cause)
{
    if (cause != GPULAP_CAUSE_NONE && (size_t)cause < COUNT_OF(causes))
        return causes[cause];
    return (size_t)status < COUNT_OF(statuses) ? statuses[status].message : "Unknown status.";
}

void gpulap__set_error(const gpulap_error *error)
{
    last_error = *error;
    if (!last_error.call)
        last_error.call = "";
    if (!last_error.message)
        last_error.message = gpulap_status_message(error->status, error->cause);
}

const char *gpulap_version(void)
{
    return GPULAP_VERSION;
}
