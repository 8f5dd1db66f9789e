/* The one lock. Unless it says otherwise, a function of the checker needs it. */
#ifndef CHECK_STATE_H
#define CHECK_STATE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The calls that this thread has passed on and that have not returned, since the program last had control. */
extern _Thread_local unsigned driver_depth;
/* Above 1 in the program's fork handlers, and under a signal handler, whose exit must not wait for the call
 * that it interrupted. If that call was taking the lock or giving it up, the handler runs without it. */
extern _Thread_local volatile unsigned state_lock_depth;

/* Never held across a call that can block or call back. */
void state_lock(void);
void state_unlock(void);
/* Whether a signal handler has taken the lock over from the checker. */
bool state_is_reentered(void);

/* Never 0, and never that of a thread that has exited. */
uint64_t state_thread(void);

/* Defines a function that runs in a forked child, which answers only for what it makes itself. The priority
 * puts it before the one that frees the lock. */
#define IN_FORKED_CHILD(name)                                                                                \
    static void name(void);                                                                                  \
    __attribute__((constructor(101))) static void enlist_##name(void)                                        \
    {                                                                                                        \
        pthread_atfork(NULL, NULL, name);                                                                    \
    }                                                                                                        \
    static void name(void)

#endif
