#pragma once

#include "graph/ring.h"

/* Measures a ring's `cost_ns` on this device. Takes about a millisecond, and records `done`. On a
 * busy GPU it takes longer, and leaves the earlier cost or else sets the usual one. */
gpulap_status gpulap__ring_calibrate(struct ring *ring, struct visit *visit, CUevent done);
