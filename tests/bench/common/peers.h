/* Loads the back end's peers. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "backend.h"

typedef struct {
    const peer *at[COUNT(backend.peer_modules)];
    size_t count;
} peer_list;

/* Those that work here and have this kind of memory. The first call names the absent ones. */
peer_list peers_for(const memory_kind *kind);
void trim_peers(const peer_list *peers);

#endif
