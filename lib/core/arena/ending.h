/* One attempt to end a tree of arenas. end.c walks the tree, retire.c releases one arena's records, and
 * settle.c does what must come before. */
#ifndef GPUSCOPE_ENDING_H
#define GPUSCOPE_ENDING_H

#include "core.h"

/* In the order in which one overrides another. */
typedef enum {
    SETTLED,
    FAILED,   /* the device may go on using it for good */
    LATER,    /* not yet, and this attempt may not wait */
    CAPTURED, /* a wait would invalidate a capture */
} gpuscope_verdict;

typedef struct {
    gpuscope_call call; /* its arena is the one being retired */
    gpuscope_patience patience;
    bool ignore_gates;
    bool hopeless;  /* captures will not end, and there is no parent to wait for them */
    bool deferring; /* this arena will be pending, so only set the fences */
    bool suspect;   /* work was terminated, so nothing is recycled */
    bool ran_clean_up, left_guest;
    bool needs_patience; /* END_ASYNC cannot complete it */
    uint64_t began;
    uint64_t floor; /* a clean-up may have queued work until then */
    uint64_t since; /* the work that matters was queued by then */

    /* The latest verdict on each need, so that a million records cost one wait and a comparison each. */
    unsigned remembered;
    const void *targets[NEED_COUNT];
    uint8_t verdicts[NEED_COUNT];
    const gpuscope_domain *flushed_around, *free_of_captures;
    uint64_t joined;    /* when a queue was last ordered behind another */
    uint64_t join_mark; /* left on each queue that is joined already, since blocks of several can alternate */
} gpuscope_ending;

static inline gpuscope_verdict worse(gpuscope_verdict a, gpuscope_verdict b)
{
    return a > b ? a : b;
}

unsigned gpuscope_needs(const gpuscope_ending *ending, const gpuscope_record *record);
gpuscope_verdict gpuscope_settle(gpuscope_ending *ending, gpuscope_record *record, unsigned needs);
/* Settles the work that the queue was given by `time`. */
gpuscope_verdict gpuscope_await(gpuscope_ending *ending, gpuscope_queue *queue, uint64_t time);
gpuscope_verdict gpuscope_outside_captures(gpuscope_ending *ending, const gpuscope_domain *domain);
/* Counts buffers that are about to go without a wait against the queues that were flushed for them. */
void gpuscope_throttle_flushed(gpuscope_ending *ending, size_t bytes);

/* Releases the records of the call's arena. `children` is the verdict on those of its children that remain.
 */
gpuscope_verdict gpuscope_retire(gpuscope_ending *ending, gpuscope_verdict children);

#endif
