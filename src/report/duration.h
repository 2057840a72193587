/* Durations for people. In whole numbers, so that the locale has no say in the decimal point. */
#pragma once

#include "core/util.h"

#include <inttypes.h>
#include <stdio.h>

struct duration_text {
    char text[32];
};

/* To three or more digits, such as "870 ns", "12.35 us" or "-" for no time. */
static inline struct duration_text show_duration(int64_t ns)
{
    struct duration_text shown = {"-"};
    if (ns == GPULAP_NO_TIME)
        return shown;
    int64_t size = llabs(ns);
    if (size < MICROSECOND) {
        snprintf(shown.text, sizeof shown.text, "%" PRId64 " ns", ns);
        return shown;
    }
    int64_t unit = size < MILLISECOND ? MICROSECOND : size < SECOND ? MILLISECOND : SECOND;
    int64_t hundredths = (size / (unit / 200) + 1) / 2;
    snprintf(shown.text, sizeof shown.text, "%s%" PRId64 ".%02d %s", ns < 0 ? "-" : "",
             hundredths / 100, (int)(hundredths % 100),
             unit == MICROSECOND   ? "us"
             : unit == MILLISECOND ? "ms"
                                   : "s");
    return shown;
}
