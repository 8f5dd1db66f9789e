/* Small programs for the checker to judge. `subject NAME` runs one as it should be written, and
 * `subject NAME broken` with its bug. A comment "line: TAG" marks a line that a report must name. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    BYTES = 4096
};

extern bool broken;

/* Each runtime's subject has these two, which go around the scenario. */
void set_up(void);
void tear_down(void);

void add_scenario(const char *name, void (*run)(void));
#define SCENARIO(name)                                                                                       \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        add_scenario(#name, name);                                                                           \
    }                                                                                                        \
    static void name(void)

/* Aborts unless it holds: no exit status survives a finding, but a signal is reported. */
void expect(bool holds, const char *text, int line);
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == 0)

/* Unless `present`, prints what is missing and exits with 77. */
void need(bool present, const char *what);

/* A signal handler that never returns, and a wait until a thread is in it. */
void stop_for_good(int number);
void await_stop(void);

#ifdef __cplusplus
}
#endif

#endif
