#include "core/locks.h"

#ifdef GPULAP_DEBUG
_Thread_local unsigned gpulap__locks_held;
#endif

void gpulap__spin_lock_contended(struct spin_lock *spin)
{
    int64_t spin_until = gpulap_now_ns() + 10 * MICROSECOND;
    while (spin->is_held || atomic_exchange_explicit(&spin->is_held, true, memory_order_acquire))
        if (gpulap_now_ns() > spin_until)
            gpulap__nap(); /* The holder may need this core. */
}
