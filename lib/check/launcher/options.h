#ifndef CHECK_OPTIONS_H
#define CHECK_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    EXIT_FINDING = 23,
    EXIT_CHECKER_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

typedef struct {
    char **command;
    const char *quarantine; /* in MiB */
    const char **ignored;
    size_t ignored_count;
    bool require_calls;
} options;

/* Exits after --help, or on a mistake. */
options options_parse(int count, char **arguments);

#endif
