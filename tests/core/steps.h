/* Clean-ups that write down the order in which they run. */
#ifndef STEPS_H
#define STEPS_H

#include "harness.h"

/* The handle of the step that writes this letter. */
void *step(char letter);
void note_step(void *handle);
#define DEFER_STEP(arena, letter) arena_defer(arena, note_step, step(letter))

/* The letters written since the last call. */
const char *steps_run(void);
#define CHECK_STEPS(letters) CHECK_EQUAL(strcmp(steps_run(), letters), 0)

/* Adds one to the size_t that it is given. */
void count_step(void *counter);

#endif
