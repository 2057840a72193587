/* A mark in a graph is a stamp: a one-thread kernel, in line with the work, that notes the GPU's
 * clock in a ring in host memory. It needs nothing from the host at launch. As PTX, so that
 * building needs no nvcc. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct stamp_arguments {
    uint64_t records; /* The ring. */
    /* In device memory: the mark's runs, below `key`'s top half. Memory with another top half is
     * reset first, so a counter needs no clearing before use. If 0, `key` is written as the run. */
    uint64_t counter;
    uint64_t key;
    /* Added to the ring's head: 1 and, in the top half, how many spans end at this mark. So the
     * head also tells how many spans were lost if the ring overflows. */
    uint64_t step;
    uint32_t slot;      /* Which mark this is. */
    uint32_t tie;       /* Which gpulap_graph its executable has, or 0. */
    uint32_t ring_bits; /* The ring has 2 to the power of this records. */
    uint32_t unused;
};

/* Only 8-byte stores are sure to arrive whole. So the low byte of each word is that of the ring's
 * turn, and a record is whole when all four agree. From the top bit down:
 *   0: the clock on entry (56)
 *   1: the run (32), the tie (24)
 *   2: the head's top half after this step (32), the slot (24)
 *   3: %gridid (32), the turn (16), time spent in the stamp (8, in INSIDE_UNIT) */
struct record {
    _Atomic uint64_t words[4];
};

enum {
    INSIDE_UNIT = 32,
    FIELD_24_BITS = 0xffffff,
    LAUNCH_SLOT = FIELD_24_BITS, /* For a stamp on a stream, just ahead of a graph. */
};

static const char stamp_kernels[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".global .align 8 .u64 head;\n"
    ".entry gpulap_clock(.param .u64 p_word)\n"
    "{\n"
    "    .reg .u64 word, now;\n"
    "    mov.u64 now, %globaltimer;\n"
    "    ld.param.u64 word, [p_word];\n"
    "    st.volatile.global.u64 [word], now;\n"
    "    ret;\n"
    "}\n"
    ".entry gpulap_stamp(.param .align 8 .b8 p[48])\n"
    "{\n"
    "    .reg .b64 entered, left, at, counter, key, step, place, run, t, w0, w1, w2, w3;\n"
    "    .reg .b32 slot, tie, bits, position, ended, turn, tag, low, high, spare;\n"
    "    .reg .pred yes;\n"
    "    mov.u64 entered, %globaltimer;\n"
    "    ld.param.u64 at, [p];\n"
    "    ld.param.u64 counter, [p + 8];\n"
    "    ld.param.u64 key, [p + 16];\n"
    "    ld.param.u64 step, [p + 24];\n"
    "    ld.param.u32 slot, [p + 32];\n"
    "    ld.param.u32 tie, [p + 36];\n"
    "    ld.param.u32 bits, [p + 40];\n"
    "    atom.global.add.u64 place, [head], step;\n"
    "    mov.b64 run, key;\n"
    "    setp.eq.u64 yes, counter, 0;\n"
    "    @yes bra WRITE;\n"
    "COUNT:\n"
    "    atom.global.add.u64 run, [counter], 1;\n"
    "    xor.b64 t, run, key;\n"
    "    shr.u64 t, t, 32;\n"
    "    setp.eq.u64 yes, t, 0;\n"
    "    @yes bra WRITE;\n"
    "    add.u64 run, run, 1;\n"
    "    atom.global.cas.b64 t, [counter], run, key;\n"
    "    bra COUNT;\n"
    "WRITE:\n"
    /* The atomics take longer from a cold cache, so the stamp times them. The condition, which
     * never holds, makes this reading wait for their results. */
    "    and.b64 t, place, run;\n"
    "    setp.eq.u64 yes, t, -1;\n"
    "    mov.b64 left, entered;\n"
    "    @!yes mov.u64 left, %globaltimer;\n"
    "    cvt.u32.u64 position, place;\n"
    "    add.u64 t, place, step;\n"
    "    mov.b64 {spare, ended}, t;\n"
    "    shr.u32 turn, position, bits;\n"
    "    and.b32 tag, turn, 255;\n"
    "    bfe.u32 position, position, 0, bits;\n"
    "    mad.wide.u32 at, position, 32, at;\n"
    "    cvt.u64.u32 t, tag;\n"
    "    mad.lo.u64 w0, entered, 256, t;\n"
    "    mad.lo.u32 low, tie, 256, tag;\n"
    "    cvt.u32.u64 high, run;\n"
    "    mov.b64 w1, {low, high};\n"
    "    mad.lo.u32 low, slot, 256, tag;\n"
    "    mov.b64 w2, {low, ended};\n"
    "    sub.u64 t, left, entered;\n"
    "    shr.u64 t, t, 5;\n"
    "    min.u64 t, t, 255;\n"
    "    cvt.u32.u64 spare, t;\n"
    "    mad.lo.u32 spare, turn, 256, spare;\n"
    "    mad.lo.u32 low, spare, 256, tag;\n"
    "    mov.u64 t, %gridid;\n"
    "    cvt.u32.u64 high, t;\n"
    "    mov.b64 w3, {low, high};\n"
    "    st.volatile.global.v2.b64 [at], {w0, w1};\n"
    "    st.volatile.global.v2.b64 [at + 16], {w2, w3};\n"
    "    ret;\n"
    "}\n";
