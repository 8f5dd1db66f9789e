/* Tests of a process's end need a process to end. */
#ifndef CHILD_H
#define CHILD_H

#include <stdbool.h>

enum {
    CHILD_SKIPPED = 77,
    CHILD_KILLED = 128 /* plus the signal */
};

/* Runs `body` in a forked child and returns its exit status. A child that hangs is killed after `seconds`. */
int in_child(int (*body)(void), unsigned seconds);

/* For a child, whose checks do not reach the runner: says what failed, and exits with 1. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_child(__FILE__, __LINE__, #condition))
_Noreturn void fail_child(const char *file, int line, const char *text);

#endif
