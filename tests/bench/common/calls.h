/* Times single calls against the same work by hand. */
#ifndef BENCH_CALLS_H
#define BENCH_CALLS_H

#include "bench.h"

typedef enum {
    UNSIZED,
    SIZED /* timed at a small and a large size */
} call_sizes;

typedef struct {
    const char *name;
    call_sizes sizes;
    void (*in_scope)(gpuscope_arena *scope, size_t size);
    void (*by_hand)(size_t size);
} timed_call;

/* For lists of X(name without "arena_", sizes, expression with `scope` and `size`, expression by hand). */
#define DEFINE_CALL(name, sizes, in_scope, by_hand)                                                          \
    static void name##_in_scope(gpuscope_arena *scope, size_t size)                                          \
    {                                                                                                        \
        (void)scope, (void)size, (void)(in_scope);                                                           \
    }                                                                                                        \
    static void name##_by_hand(size_t size)                                                                  \
    {                                                                                                        \
        (void)size, (void)(by_hand);                                                                         \
    }
#define LIST_CALL(name, sizes, in_scope, by_hand) {"arena_" #name, sizes, name##_in_scope, name##_by_hand},

#define TIME_CALLS(parent, list) time_calls(parent, (const timed_call[]){list(LIST_CALL){.name = NULL}})

/* Each call gets a scope of its own under `parent`, whose begin and end count. The list ends with no name. */
void time_calls(gpuscope_arena *parent, const timed_call *calls);

#endif
