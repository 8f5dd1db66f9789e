/* Follows the order of commands, and the program's waits for them. */
#ifndef CHECK_COMMANDS_H
#define CHECK_COMMANDS_H

#include "visit.h"

void commands_learn_order(object *queue, cl_command_queue handle);

/* Adds what the event follows to `past`. */
void commands_follow_event(history *past, const void *event);

/* Fills in the visit's `past` before the call, since what other threads enqueue during it does not count. */
void commands_prepare(visit *current);
/* After any call that succeeded. */
void commands_commit(visit *current);

void commands_disown(void);

#endif
