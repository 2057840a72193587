/* How failures are reported. Each function here sets the thread's last error. */
#pragma once

#include <gpulap/status.h>

/* Returns early from a function that has nothing to undo. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        gpulap_status tried = (call);                                                              \
        if (tried != GPULAP_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Fills in what `error` leaves out. Exported for libgpulap-report alone. */
GPULAP_API void gpulap__set_error(const gpulap_error *error);

/* Tells compilers and analysers what they cannot see in another file. */
static inline gpulap_status surely_failure(gpulap_status status)
{
    if (status == GPULAP_OK)
        __builtin_unreachable();
    return status;
}

static inline gpulap_status fail_with(gpulap_error error)
{
    gpulap__set_error(&error);
    return surely_failure(error.status);
}

static inline gpulap_status fail(gpulap_status status)
{
    return fail_with((gpulap_error){.status = status});
}

static inline gpulap_status fail_because(gpulap_status status, gpulap_cause cause)
{
    return fail_with((gpulap_error){.status = status, .cause = cause});
}

static inline gpulap_status fail_saying(gpulap_status status, const char *message)
{
    return fail_with((gpulap_error){.status = status, .message = message});
}

static inline gpulap_status fail_argument(const char *message)
{
    return fail_saying(GPULAP_INVALID_ARGUMENT, message);
}

static inline gpulap_status fail_null(void)
{
    return fail_argument("A required argument is NULL.");
}

static inline gpulap_status fail_system(const char *call, int os_error)
{
    return fail_with(
        (gpulap_error){.status = GPULAP_SYSTEM_ERROR, .call = call, .os_error = os_error});
}

static inline gpulap_status check_timeout(int64_t timeout_ns)
{
    return timeout_ns < 0 ? fail_argument("A timeout is negative; GPULAP_FOREVER means none.")
                          : GPULAP_OK;
}
