#ifndef CHECK_ENVIRONMENT_H
#define CHECK_ENVIRONMENT_H

#include "options.h"

/* Sets the variables that attach the checker. Returns the new directory for ledgers, or NULL after saying
 * why. */
char *environment_prepare(const options *chosen);
/* Removes and frees it. */
void environment_clean_up(char *directory);

#endif
