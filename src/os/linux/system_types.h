/* What the headers in os/ need to know about Linux. The build puts this folder on the path. */
#pragma once

#include <pthread.h>

/* For error reports. */
#define SYSTEM_TIMER_CALL "timerfd_create"
#define RANDOM_BYTES_CALL "getrandom"

struct mutex {
    pthread_mutex_t system;
};
