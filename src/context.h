/* The borrowed CUcontext: whether it is alive, and who is using it. */
#pragma once

#include "driver.h"
#include "os.h"

#include <gpulap/context.h>
#include <pthread.h>
#include <sys/queue.h>

struct visit;

/* The first field of every object that owns driver resources. */
struct member {
    gpulap_context *context;
    /* Frees those resources: at most once, and only while the context is usable. */
    void (*release)(struct member *, struct visit *);
    /* Optional. Called when the context ends; must not block. */
    void (*wake)(struct member *);
    bool release_waits_for_gpu;
    LIST_ENTRY(member) link;
};

struct gpulap_context {
    atomic_uint ending;   /* 0 while alive; then for good, a status and the CUresult behind it. */
    atomic_uint visitors; /* Threads that may be in the driver. */
    CUcontext handle;
    unsigned long long id; /* A reset primary context keeps its handle, but not this. */
    CUstream null_stream;
    gpulap_wait_mode wait_mode;
    struct driver driver;
    _Atomic(CUevent) scratch_event; /* See gpulap__event_scratch. */

    atomic_uint references; /* The attachment's and each member's. */
    pthread_mutex_t lock;   /* Held across driver calls only once the context has ended. */
    LIST_HEAD(, member) members;
    bool must_release; /* A detach has begun, and members have yet to release their resources. */
};

/* The only way into the driver. It holds off detach, and undoes what it changed in the thread. */
struct visit {
    gpulap_context *context;
    const struct driver *cu;
    bool is_current;
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode callers_mode;
};

/* Needs no end after a failure. */
gpulap_status gpulap__visit_begin(struct visit *visit, gpulap_context *context);
void gpulap__visit_end(struct visit *visit);
/* Checks again that the context is alive, after time has passed. */
gpulap_status gpulap__visit_check(struct visit *visit);
/* Makes the context current until the visit ends. */
gpulap_status gpulap__visit_make_current(struct visit *visit);
/* Allows, until the visit ends, the calls that would ruin a global-mode capture on any thread. */
gpulap_status gpulap__visit_relax(struct visit *visit);
/* Reports a failed driver call, and ends the context if it can no longer be used. */
gpulap_status gpulap__visit_failed(struct visit *visit, CUresult result, const char *call);

static inline gpulap_status visit_result(struct visit *visit, CUresult result, const char *call)
{
    return result == CUDA_SUCCESS ? GPULAP_OK : gpulap__visit_failed(visit, result, call);
}

/* Calls cu<name>, and gives a status. */
#define CALL(visit, name, ...) visit_result(visit, (visit)->cu->name(__VA_ARGS__), "cu" #name)

/* For calls off the hot path, where both precautions cost nothing worth counting. */
static inline gpulap_status visit_prepare(struct visit *visit)
{
    TRY(gpulap__visit_make_current(visit));
    return gpulap__visit_relax(visit);
}

static inline bool context_has_ended(const gpulap_context *context)
{
    return atomic_load(&context->ending) != 0;
}

/* GPULAP_OK, or why the context has ended. Makes no driver call. */
gpulap_status gpulap__context_status(const gpulap_context *context);

/* Call during a visit, with the member's callbacks set. */
void gpulap__member_add(struct member *member, gpulap_context *context);
/* Releases the member's resources, if they are still there. Keeps the last error. */
void gpulap__member_remove(struct member *member);
