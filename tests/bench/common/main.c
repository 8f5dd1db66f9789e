/* Runs the sections named on the command line, on the back end that it is linked to. */
#include "backend.h"
#include "table.h"

#include <stdlib.h>
#include <string.h>

enum {
    ON_CORE = 1,
    ON_RUNTIME = 2,
    /* The status by which Meson knows a skipped test. */
    EXIT_SKIPPED = 77
};

typedef struct {
    const char *name;
    void (*run)(void);
    unsigned runs_on;
} section;

static const section sections[] = {
    {"warm", bench_warm, ON_RUNTIME},
    {"frames", bench_frames, ON_RUNTIME},
    {"plain", bench_plain, ON_RUNTIME},
    {"queues", bench_queues, ON_RUNTIME},
    {"idle", bench_idle, ON_RUNTIME},
    {"overlap", bench_overlap, ON_RUNTIME},
    {"sizes", bench_sizes, ON_RUNTIME},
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

static size_t parse_rounds(const char *text)
{
    char *end;
    const long rounds = strtol(text, &end, 10);
    if (*end || rounds < 2000)
        die("--rounds takes a number from 2000 up");
    return (size_t)rounds;
}

/* Returns a bit for each section to run. */
static unsigned parse(char *const *arguments)
{
    static const char rounds[] = "--rounds=";
    unsigned chosen = 0;
    for (; *arguments; arguments++) {
        if (strcmp(*arguments, "--quick") == 0)
            options.quick = true;
        else if (strncmp(*arguments, rounds, strlen(rounds)) == 0)
            options.rounds = parse_rounds(*arguments + strlen(rounds));
        else
            chosen |= 1U << find_section(*arguments);
    }
    return chosen ? chosen : ~0U;
}

int main(int count, char **arguments)
{
    (void)count;
    const unsigned here = backend.enter ? ON_RUNTIME : ON_CORE;
    unsigned chosen = parse(arguments + 1);
    for (size_t i = 0; i < COUNT(sections); i++) {
        if (!(sections[i].runs_on & here))
            chosen &= ~(1U << i);
    }
    if (!chosen)
        return EXIT_SKIPPED;
    if (!open_backend()) {
        absent(backend.name, "no device");
        return EXIT_SKIPPED;
    }
    if (here == ON_RUNTIME) {
        begin_row("devices");
        cell("Type", "%s", backend.is_gpu ? "GPU" : "CPU");
        cell("Device", "%s", backend.device);
        end_row();
    }
    for (size_t i = 0; i < COUNT(sections); i++) {
        if (chosen & 1U << i)
            sections[i].run();
    }
    close_backend();
    return EXIT_SUCCESS;
}
