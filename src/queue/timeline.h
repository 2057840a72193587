/* Places marks on the host clock. The driver gives only the time between two events, so marks are
 * read against anchors: events of our own, on a stream of our own, whose host times are known. */
#pragma once

#include "queue/queue.h"

/* The result is for `free`, even after a failure. */
gpulap_status gpulap__timeline_create(struct visit *visit, struct timeline **timeline);
void gpulap__timeline_release(struct timeline *timeline, struct visit *visit);

/* For producers: records a new anchor if one is due, and gives the time after. Without anchors the
 * error bounds merely widen, so a failure is not reported. */
int64_t gpulap__timeline_refresh(struct timeline *timeline, struct visit *visit, int64_t now);

/* Opens a poll: looks at an anchor that is still waiting behind other streams. */
void gpulap__timeline_watch(struct timeline *timeline, struct visit *visit);
/* For the poller. The mark comes after those already placed on its lane, and may not be ready. */
gpulap_status gpulap__timeline_place(struct timeline *timeline, struct visit *visit,
                                     struct lane *lane, struct mark *mark, int64_t polled_ns);
