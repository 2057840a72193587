/* The meter's kernels, as PTX, so that building needs no nvcc. */
#pragma once

#include <stdint.h>

/* In host memory that the GPU sees. Gates are numbered from 1. */
struct gate_words {
    _Atomic uint64_t opened;    /* By the host: every gate up to this one. */
    _Atomic uint64_t timed_out; /* By the GPU: the last gate that opened itself. */
};

/* The gate keeps the stream waiting until the host has enqueued a whole sample, so that no host
 * time falls between the events. It must give up by itself: the host may be waiting for it, as when
 * the work synchronises, loads a module or fills the launch queue. */
static const char meter_kernels[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".entry gpulap_empty() { ret; }\n"
    ".entry gpulap_gate(.param .u64 p_words, .param .u64 p_number,\n"
    "                   .param .u64 p_patience)\n"
    "{\n"
    "    .reg .u64 words, number, deadline, now, opened;\n"
    "    .reg .pred yes;\n"
    "    ld.param.u64 words, [p_words];\n"
    "    ld.param.u64 number, [p_number];\n"
    "    ld.param.u64 deadline, [p_patience];\n"
    "    mov.u64 now, %globaltimer;\n"
    "    add.u64 deadline, deadline, now;\n"
    "LOOK:\n"
    "    ld.volatile.global.u64 opened, [words];\n"
    "    setp.ge.u64 yes, opened, number;\n"
    "    @yes ret;\n"
    "    mov.u64 now, %globaltimer;\n"
    "    setp.lt.u64 yes, now, deadline;\n"
    "    @yes bra LOOK;\n"
    "    st.volatile.global.u64 [words + 8], number;\n"
    "    membar.sys;\n"
    "    ret;\n"
    "}\n";
