/* The only code that records, queries or reads a CUevent. */
#pragma once

#include "visit.h"

/* How long a default wait spins before it sleeps: enough for a launch and a short kernel. */
#define SPIN_TIME (35 * MICROSECOND)

gpulap_status gpulap__event_create(struct visit *visit, unsigned flags, CUevent *event);
/* Leaves NULL in `event`, which may hold NULL already. */
void gpulap__event_destroy(struct visit *visit, CUevent *event);

/* `stream` is resolved, and not capturing. */
gpulap_status gpulap__event_record(struct visit *visit, CUevent event, CUstream stream);

/* An event that was never recorded counts as done. */
gpulap_status gpulap__event_query(struct visit *visit, CUevent event);
gpulap_status gpulap__event_wait(struct visit *visit, CUevent event, gpulap_wait_mode mode,
                                 int64_t timeout_ns);

/* Signed. After a fault this can say GPULAP_NOT_READY for ever; only a query finds the fault. */
gpulap_status gpulap__event_elapsed(struct visit *visit, CUevent from, CUevent to, int64_t *ns);
/* The same for two events in stream order, where a negative time is an error. */
gpulap_status gpulap__event_interval(struct visit *visit, CUevent from, CUevent to, int64_t *ns);
/* Passes on what either of those two gave, once it is sure that "not ready" hides no fault. */
gpulap_status gpulap__event_confirm(struct visit *visit, CUevent event, gpulap_status status);

/* For an event with timing: GPULAP_OK if it was ever recorded, done or not. */
gpulap_status gpulap__event_check_recorded(struct visit *visit, CUevent event);
