/* Runs the sections named on the command line, on the back end that it is linked to. */
#include "backend.h"
#include "process.h"

#include <stdlib.h>
#include <string.h>

enum {
    ON_CORE = 1,
    ON_RUNTIME = 2,
    /* The section opens the back end only in processes that it starts. */
    APART = 4
};

typedef struct {
    const char *name;
    void (*run)(void);
    unsigned runs_on;
} section;

static const section sections[] = {
    {"warm", bench_warm, ON_RUNTIME | APART},
    {"workloads", bench_workloads, ON_RUNTIME | APART},
    {"replay", bench_replay, ON_CORE | ON_RUNTIME | APART},
    {"frames", bench_frames, ON_RUNTIME},
    {"plain", bench_plain, ON_RUNTIME},
    {"queues", bench_queues, ON_RUNTIME},
    {"idle", bench_idle, ON_RUNTIME},
    {"overlap", bench_overlap, ON_RUNTIME},
    {"threads", bench_threads, ON_RUNTIME},
    {"backlog", bench_backlog, ON_RUNTIME},
    {"cleanups", bench_cleanups, ON_CORE},
    {"memory", bench_memory, ON_CORE | ON_RUNTIME},
    {"ownership", bench_ownership, ON_CORE},
    {"trace", bench_trace, ON_RUNTIME},
    {"rounds", bench_rounds, ON_RUNTIME},
    {"alive", bench_alive, ON_RUNTIME},
    {"growth", bench_growth, ON_RUNTIME},
    {"calls", bench_calls, ON_CORE | ON_RUNTIME},
};

static size_t find_section(const char *name)
{
    for (size_t i = 0; i < COUNT(sections); i++) {
        if (strcmp(sections[i].name, name) == 0)
            return i;
    }
    die("unknown section or option %s", name);
}

/* What follows `name` in the argument, or NULL if that is another option. */
static const char *value_of(const char *argument, const char *name)
{
    return strncmp(argument, name, strlen(name)) == 0 ? argument + strlen(name) : NULL;
}

static size_t parse_number(const char *argument, long least)
{
    char *end;
    const long number = strtol(strchr(argument, '=') + 1, &end, 10);
    if (*end || number < least)
        die("%s: this takes a number from %ld up", argument, least);
    return (size_t)number;
}

/* Returns a bit for each section to run. */
static unsigned parse(char *const *arguments)
{
    unsigned chosen = 0;
    for (; *arguments; arguments++) {
        if (strcmp(*arguments, "--quick") == 0)
            options.quick = true;
        else if (value_of(*arguments, "--rounds="))
            options.rounds = parse_number(*arguments, 2000);
        else if (value_of(*arguments, "--shrink="))
            options.shrink = parse_number(*arguments, 1);
        else if (value_of(*arguments, "--replay="))
            options.traces[options.trace_count++] = value_of(*arguments, "--replay=");
        else
            chosen |= 1U << find_section(*arguments);
    }
    return chosen ? chosen : ~0U;
}

/* A bit for each section that has this flag. */
static unsigned sections_with(unsigned flag)
{
    unsigned found = 0;
    for (size_t i = 0; i < COUNT(sections); i++)
        found |= sections[i].runs_on & flag ? 1U << i : 0;
    return found;
}

static void run_sections(unsigned chosen)
{
    for (size_t i = 0; i < COUNT(sections); i++) {
        if (chosen & 1U << i)
            sections[i].run();
    }
}

int main(int count, char **arguments)
{
    options.traces = need(calloc((size_t)count, sizeof *options.traces));
    const unsigned chosen = parse(arguments + 1) & sections_with(backend.enter ? ON_RUNTIME : ON_CORE);
    const unsigned apart = sections_with(APART);
    run_sections(chosen & apart);
    if (chosen & ~apart) {
        open_or_skip();
        run_sections(chosen & ~apart);
        close_backend();
    }
    free(options.traces);
    return chosen ? EXIT_SUCCESS : EXIT_SKIPPED;
}
