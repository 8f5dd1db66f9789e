/* Notes which commands use what, and judges frees by that. */
#ifndef CHECK_COMMANDS_H
#define CHECK_COMMANDS_H

#include "visit.h"

/* Adds all that is behind a queue or an event to `past`. NULL is one that may follow anything. */
void commands_follow(history *past, const object *known);

/* Puts the command behind its past on the queue, and notes it in all that it reached. Returns its point, if
 * that took one. */
const point *commands_add(visit *current, object *queue);
/* The same for one that later commands must follow, though it reached nothing. */
const point *commands_add_point(visit *current, object *queue);

/* The destructor callbacks that this thread is in. One proves that some commands are done, and does not say
 * which. */
extern _Thread_local unsigned destructor_depth;

/* A command that uses the object, and that the call neither follows nor comes after a wait for. */
const point *commands_unawaited(const visit *current, const object *item);
/* Reports a free under such a command, and returns whether it did. */
bool commands_report_early_free(visit *current, const object *item);
/* The same for a free under a live buffer or registration. */
bool commands_report_live_view(visit *current, const object *item);

#endif
