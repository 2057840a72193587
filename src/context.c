#include "context.h"

#include "sized.h"
#include "visit.h"

enum {
    STATUS_BITS = 8,
    STATUS_MASK = (1 << STATUS_BITS) - 1
};

/* Longer than any call takes that is not waiting for the GPU, even on a loaded machine. */
#define DETACH_PATIENCE (500 * MILLISECOND)

gpulap_status gpulap__context_status(const gpulap_context *context)
{
    TRY(check_not_forked());
    unsigned ending = atomic_load(&context->ending);
    if (ending == 0)
        return GPULAP_OK;
    return fail_with((gpulap_error){.status = (gpulap_status)(ending & STATUS_MASK),
                                    .cu_result = (int)(ending >> STATUS_BITS)});
}

/* The first ending stands. Tells whether this was it. */
static bool try_to_end(gpulap_context *context, gpulap_status status, int cu_result)
{
    unsigned alive = 0;
    unsigned ending = (unsigned)status | (unsigned)cu_result << STATUS_BITS;
    return atomic_compare_exchange_strong(&context->ending, &alive, ending);
}

/* Call with the lock held. */
static void wake_everyone(gpulap_context *context)
{
    gpulap__wake_sleepers(&context->ending);
    for (struct member *m = LIST_FIRST(&context->members); m; m = LIST_NEXT(m, link))
        if (m->wake)
            m->wake(m);
}

gpulap_status gpulap__context_fail(gpulap_context *context, gpulap_error error)
{
    bool is_final = error.status == GPULAP_CONTEXT_LOST || error.status == GPULAP_DEVICE_FAULT ||
                    error.status == GPULAP_DRIVER_SHUT_DOWN;
    if (is_final && try_to_end(context, error.status, error.cu_result)) {
        pthread_mutex_lock(&context->lock);
        wake_everyone(context);
        pthread_mutex_unlock(&context->lock);
    }
    return fail_with(error);
}

static void unreference(gpulap_context *context)
{
    if (atomic_fetch_sub(&context->references, 1) == 1) {
        gpulap__driver_unload(&context->driver);
        free(context);
    }
}

void gpulap__member_add(struct member *member, gpulap_context *context)
{
    member->context = context;
    atomic_fetch_add(&context->references, 1);
    pthread_mutex_lock(&context->lock);
    LIST_INSERT_HEAD(&context->members, member, link);
    pthread_mutex_unlock(&context->lock);
}

/* Call with the lock held, while `must_release`. */
static void release_for_detach(struct member *member)
{
    struct visit visit;
    visit_enter(&visit, member->context);
    if (context_exists(member->context, &(CUresult){0}))
        member->release(member, &visit);
    visit_end(&visit);
}

static void unlink_and_release(struct member *member)
{
    gpulap_context *context = member->context;
    struct visit visit;
    visit_enter(&visit, context);
    (void)visit_check(&visit); /* All that matters is whether it finds the context dead. */

    pthread_mutex_lock(&context->lock);
    LIST_REMOVE(member, link);
    bool is_alive = !context_has_ended(context);
    if (context->must_release)
        release_for_detach(member);
    pthread_mutex_unlock(&context->lock);

    if (is_alive)
        member->release(member, &visit);
    visit_end(&visit);
}

void gpulap__member_remove(struct member *member)
{
    if (!member->context)
        return;
    /* In a forked child any lock may be held, by a thread that does not exist there. */
    if (!gpulap__forked) {
        gpulap_error error = *gpulap_last_error();
        unlink_and_release(member);
        gpulap__set_error(&error);
    }
    unreference(member->context);
}

static gpulap_status find_context(gpulap_context *context)
{
    const struct driver *cu = &context->driver;
    CUcontext current = NULL;
    const char *call = "cuCtxGetCurrent";
    CUresult result = cu->CtxGetCurrent(&current);
    if (result == CUDA_ERROR_NOT_INITIALIZED) {
        call = "cuInit";
        result = cu->Init(0);
    }
    if (result != CUDA_SUCCESS)
        return fail_with(gpulap__driver_error(result, call));

    if (!context->handle)
        context->handle = current;
    if (!context->handle)
        return fail(GPULAP_NO_CONTEXT);
    result = cu->CtxGetId(context->handle, &context->id);
    return result == CUDA_SUCCESS ? GPULAP_OK
                                  : fail_with(gpulap__driver_error(result, "cuCtxGetId"));
}

gpulap_status gpulap_attach(CUcontext cucontext, const gpulap_attach_options *options,
                            gpulap_context **context)
{
    if (!context)
        return fail_null();
    *context = NULL;
    gpulap_attach_options chosen = {0};
    TRY(sized_import(&chosen, sizeof chosen, options));
    if ((unsigned)chosen.null_stream > GPULAP_NULL_STREAM_PER_THREAD ||
        (unsigned)chosen.wait_mode > GPULAP_WAIT_BLOCKING)
        return fail_argument("null_stream or wait_mode is not one of its enumerators.");
    TRY(check_not_forked());

    gpulap_context *made = malloc(sizeof *made);
    if (!made)
        return fail(GPULAP_OUT_OF_MEMORY);
    bool per_thread = chosen.null_stream == GPULAP_NULL_STREAM_PER_THREAD;
    *made = (gpulap_context){
        .handle = cucontext,
        .null_stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY,
        .wait_mode = chosen.wait_mode,
        .references = 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    gpulap_status status = gpulap__driver_load(&made->driver, chosen.get_proc_address);
    if (status == GPULAP_OK)
        status = find_context(made);
    if (status != GPULAP_OK) {
        unreference(made);
        return status;
    }
    gpulap__watch_forks();
    *context = made;
    return GPULAP_OK;
}

static bool wait_for_visitors(gpulap_context *context, int64_t timeout_ns)
{
    /* Napping, rather than being woken, keeps the end of a visit to one instruction. */
    int64_t deadline = deadline_after(gpulap_now_ns(), timeout_ns);
    while (context->has_first_visitor || context->further_visitors != 0) {
        if (gpulap_now_ns() > deadline)
            return false;
        gpulap__nap();
    }
    return true;
}

/* Call with the lock held. */
static gpulap_status begin_detach(gpulap_context *context)
{
    if (context_has_ended(context))
        return GPULAP_OK;
    for (struct member *m = LIST_FIRST(&context->members); m; m = LIST_NEXT(m, link))
        if (m->release_waits_for_gpu && context_exists(context, &(CUresult){0}))
            return fail_because(GPULAP_BUSY, GPULAP_CAUSE_METER_ALIVE);
    context->must_release = try_to_end(context, GPULAP_DETACHED, 0);
    wake_everyone(context);
    return GPULAP_OK;
}

static gpulap_status give_back(gpulap_context *context)
{
    pthread_mutex_lock(&context->lock);
    gpulap_status status = begin_detach(context);
    pthread_mutex_unlock(&context->lock);
    TRY(status);
    if (!wait_for_visitors(context, DETACH_PATIENCE))
        return fail_because(GPULAP_BUSY, GPULAP_CAUSE_CALL_BLOCKED);

    pthread_mutex_lock(&context->lock);
    if (context->must_release)
        for (struct member *m = LIST_FIRST(&context->members); m; m = LIST_NEXT(m, link))
            release_for_detach(m);
    context->must_release = false;
    pthread_mutex_unlock(&context->lock);
    return GPULAP_OK;
}

gpulap_status gpulap_detach(gpulap_context *context)
{
    if (!context)
        return GPULAP_OK;
    if (!gpulap__forked)
        TRY(give_back(context));
    unreference(context);
    return GPULAP_OK;
}

void gpulap_abandon(gpulap_context *context)
{
    if (!context)
        return;
    if (!gpulap__forked) {
        pthread_mutex_lock(&context->lock);
        try_to_end(context, GPULAP_CONTEXT_LOST, 0);
        context->must_release = false;
        wake_everyone(context);
        pthread_mutex_unlock(&context->lock);
        wait_for_visitors(context, GPULAP_FOREVER);
    }
    unreference(context);
}
