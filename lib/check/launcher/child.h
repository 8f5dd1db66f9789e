#ifndef CHECK_CHILD_H
#define CHECK_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t process;
    int status; /* as from waitpid */
} child;

/* Runs the command to its end and passes signals on to it. False, with errno, if it could not start.
 * Those signals stay blocked, so that a second Ctrl-C does not cost the report. */
bool child_run(char **command, child *ended);

/* Ends this process the way that the child ended. */
_Noreturn void child_imitate(child ended);

#endif
