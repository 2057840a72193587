/* A system timer: a descriptor that is readable from its deadline until it is set again. */
#pragma once

#include <stdint.h>

/* Gives 0 or an errno. */
int gpulap__system_timer_open(int *timer);
/* GPULAP_FOREVER turns it off. */
void gpulap__system_timer_set(int timer, int64_t deadline);
void gpulap__system_timer_close(int timer);
