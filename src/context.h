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
    atomic_uint ending; /* 0 while alive; then for good, a status and the CUresult behind it. */
    /* Threads that may be in the driver. The first has a flag, which is cheaper to give back. */
    atomic_bool has_first_visitor;
    atomic_uint further_visitors;
    CUcontext handle;
    unsigned long long id; /* A reset primary context keeps its handle, but not this. */
    CUstream null_stream;
    gpulap_wait_mode wait_mode;
    struct driver driver;

    atomic_uint references; /* The attachment's and each member's. */
    pthread_mutex_t lock;   /* Held across driver calls only once the context has ended. */
    LIST_HEAD(, member) members;
    bool must_release; /* A detach has begun, and members have yet to release their resources. */
};

static inline bool context_has_ended(const gpulap_context *context)
{
    return atomic_load(&context->ending) != 0;
}

/* GPULAP_OK, or why the context has ended. Makes no driver call. */
gpulap_status gpulap__context_status(const gpulap_context *context);

/* Reports a failure, and ends the context if it is a final one. */
gpulap_status gpulap__context_fail(gpulap_context *context, gpulap_error error);

/* Touching a dead context's events can crash, whereas asking for its id has been seen to be safe.
 */
static inline bool context_exists(const gpulap_context *context, CUresult *result)
{
    unsigned long long id;
    *result = context->driver.CtxGetId(context->handle, &id);
    return *result == CUDA_SUCCESS && id == context->id;
}

/* Call during a visit, with the member's callbacks set. */
void gpulap__member_add(struct member *member, gpulap_context *context);
/* Releases the member's resources, if they are still there. Keeps the last error. */
void gpulap__member_remove(struct member *member);
