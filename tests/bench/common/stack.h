/* The limit for any pool: an offset in one block that was allocated beforehand. It serves one thread and one
 * queue, checks nothing, and must get its blocks back newest first. */
#ifndef BENCH_STACK_H
#define BENCH_STACK_H

#include "backend.h"

/* It serves memory that is addressed by pointer, and that the host does not touch. */
extern const peer_source bare_stack;

/* Allocates the block, which the peer's `trim` frees. There is one stack at a time. */
const peer *reserve_stack(const memory_kind *kind, void *queue, size_t size);

#endif
