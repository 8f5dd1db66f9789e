/* Included first in a copy of the core, so that a test hears of each place that takes or drops a lock. */
#ifndef LOCK_HOOK_H
#define LOCK_HOOK_H

void while_locked(const void *place);

/* That copy is built with no inlining, so this is the lock's caller. */
#define WHILE_LOCKED() while_locked(__builtin_return_address(0))

#endif
