/* Controls of the simulated driver. They are weak, and so NULL on a real one.
 *
 * It also reads SIMCUDA_VERSION (such as 12000; 0 for the toolkit's stub), CUDA_VISIBLE_DEVICES
 * (empty for no device), CUDA_LAUNCH_BLOCKING and SIMCUDA_BATCHING. With the last, a stream's work
 * is held back, as on Windows and WSL2, until one of its events is queried, it is waited for, it is
 * full, or a graph is launched on it. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

#ifdef _WIN32
#define SIMCUDA_CONTROL
#else
#define SIMCUDA_CONTROL __attribute__((weak, visibility("default")))
#endif

/* Fails the nth call from now, counting from 1; 0 for none. Calls that free or undo are exempt.
 * Gives what was left of the previous count. */
SIMCUDA_CONTROL long simcuda_fail_nth(long nth, CUresult result);
/* Fails every call whose name starts with `name`; NULL for none. */
SIMCUDA_CONTROL void simcuda_fail_calls(const char *name, CUresult result);
/* Reading this context's events gives a fault from now on, and other contexts go on. */
SIMCUDA_CONTROL void simcuda_fault_device_of(CUcontext context);
/* The next finished reading gives `ms`. */
SIMCUDA_CONTROL void simcuda_forge_reading(float ms);
/* How much slower than the host's the GPU's clock runs from now on. At first, 21e-6. */
SIMCUDA_CONTROL void simcuda_set_drift(double drift);
/* From now on a mark's timestamp trails the work before it, and is seen a while after it is taken.
 * At first both are 0. */
SIMCUDA_CONTROL void simcuda_set_lags(int64_t trailing_ns, int64_t visible_ns);
/* Of the stamps that are made from now on, one in `one_in` takes `ns` longer. At first, 0. */
SIMCUDA_CONTROL void simcuda_slow_stamps(int64_t ns, int one_in);
/* Every call takes this much longer from now on. At first, 0. */
SIMCUDA_CONTROL void simcuda_slow_calls(int64_t ns);
/* Where the host clock is read from now on. */
SIMCUDA_CONTROL void simcuda_set_clock(int64_t (*now_ns)(void));
/* The step of events from now on. At first, 32 ns. */
SIMCUDA_CONTROL void simcuda_set_tick(int64_t ns);
/* Until the host clock reads `until_ns`, the gate sees this fraction of the full clock. */
SIMCUDA_CONTROL void simcuda_throttle(double fraction, int64_t until_ns);

SIMCUDA_CONTROL long simcuda_calls(void);
/* Calls that record, create or destroy an event. */
SIMCUDA_CONTROL long simcuda_event_writes(void);
/* Events, streams, modules, allocations, graphs and executables of live contexts. */
SIMCUDA_CONTROL long simcuda_live_objects(void);
/* Submits all that a stream holds, and gives the host time at which that will have finished. */
SIMCUDA_CONTROL int64_t simcuda_idle_at(CUstream stream);
