/* Kernels for the command, the tests and the benchmark. */
#pragma once

/* spin(ns, done) keeps one thread busy for `ns`, then stores 1 at `done`, unless NULL. */
static const char spin_kernel[] = ".version 6.0\n"
                                  ".target sm_50\n"
                                  ".address_size 64\n"
                                  ".entry spin(.param .u64 p_ns, .param .u64 p_done)\n"
                                  "{\n"
                                  "    .reg .u64 until, now, done;\n"
                                  "    .reg .pred yes;\n"
                                  "    mov.u64 now, %globaltimer;\n"
                                  "    ld.param.u64 until, [p_ns];\n"
                                  "    ld.param.u64 done, [p_done];\n"
                                  "    add.u64 until, until, now;\n"
                                  "LOOK:\n"
                                  "    mov.u64 now, %globaltimer;\n"
                                  "    setp.lt.u64 yes, now, until;\n"
                                  "    @yes bra LOOK;\n"
                                  "    setp.ne.u64 yes, done, 0;\n"
                                  "    @yes st.volatile.global.u64 [done], 1;\n"
                                  "    ret;\n"
                                  "}\n";
