/* Takes the spy's place behind the doubles and the OpenCL interposer, so that it works to the last
 * instruction of a process, and needs no lock that a fork could leave held. */
#ifndef TRIPWIRE_H
#define TRIPWIRE_H

#include <stdbool.h>

/* While it is armed, a driver call or a `guarded_clean_up` on this thread makes the process exit with 1. */
void arm_tripwire(bool armed);
void guarded_clean_up(void *data);

/* Whether any driver call has been seen, without which silence would prove nothing. */
bool tripwire_is_connected(void);

#endif
