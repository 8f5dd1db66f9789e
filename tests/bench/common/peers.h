/* Loads the back end's peers. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "backend.h"

typedef struct {
    const peer_source *sources[COUNT(backend.peers)];
    const peer *at[COUNT(backend.peers)];
    size_t count;
} peer_list;

/* Whether the module is there. If not, names it as absent. It needs no open back end. */
bool is_built(const peer_source *source);
/* NULL, once it is named as absent, if it does not work here. */
const peer *load_peer(const peer_source *source);

/* Those that work here, have this kind of memory, and need no process of their own. */
peer_list peers_for(const memory_kind *kind);
void trim_peers(const peer_list *peers);

#endif
