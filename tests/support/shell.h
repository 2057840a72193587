/* Running the built programs as a user would. */
#pragma once

#include "support/test.h"

/* What the last command printed, on both standard output and standard error. */
extern char output[1 << 20];

/* Gives the exit status. The command runs in a scratch folder, with the build's command and
 * examples on the path, and with the build folder in $BUILD. */
int shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
void write_file(const char *name, const char *text);
/* For a path under the build folder. */
const char *built(const char *path);

#define assert_runs(command, expected_status, part)                                                \
    do {                                                                                           \
        int exit_status = shell("%s", command);                                                    \
        assert_contains(output, part);                                                             \
        assert_int_equal(exit_status, expected_status);                                            \
    } while (0)
