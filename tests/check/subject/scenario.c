#include "scenario.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_SCENARIOS = 128,
    EXIT_SKIPPED = 77,
};

bool broken;
static atomic_bool is_stopped;

static struct {
    const char *name;
    void (*run)(void);
} scenarios[MOST_SCENARIOS];
static size_t scenario_count;

void add_scenario(const char *name, void (*run)(void))
{
    EXPECT(scenario_count < MOST_SCENARIOS);
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

void expect(bool holds, const char *text, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "subject: line %d: expected %s\n", line, text);
    abort();
}

void stop_for_good(int number)
{
    (void)number;
    is_stopped = true;
    for (;;)
        pause();
}

void await_stop(void)
{
    while (!is_stopped)
        usleep(100);
}

void need(bool present, const char *what)
{
    if (present)
        return;
    (void)fprintf(stderr, "skip: no %s\n", what);
    exit(EXIT_SKIPPED);
}

int main(int count, char **arguments)
{
    broken = count > 2 && strcmp(arguments[2], "broken") == 0;
    for (size_t i = 0; count > 1 && i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, arguments[1]) != 0)
            continue;
        set_up();
        scenarios[i].run();
        tear_down();
        return EXIT_SUCCESS;
    }
    (void)fputs("usage: subject SCENARIO [broken]\n", stderr);
    return EXIT_FAILURE;
}
