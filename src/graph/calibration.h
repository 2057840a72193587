#pragma once

#include "graph/ring.h"

/* Measures a ring's `cost_ns` on this device. Takes about a millisecond, and records `done`. */
gpulap_status gpulap__ring_calibrate(struct ring *ring, struct visit *visit, CUevent done);
