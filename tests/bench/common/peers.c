#include "peers.h"
#include "table.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char *path_of(const peer_source *source)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.so", PEER_DIRECTORY, source->module);
    return path;
}

bool is_built(const peer_source *source)
{
    /* Peers call the real driver. */
    if (backend.is_double)
        return false;
    if (access(path_of(source), F_OK) == 0)
        return true;
    absent(source->name, "not installed, or its adapter was not built");
    return false;
}

/* PyTorch reads its settings once, as it loads. The user's own must not change what a column means. */
static void set_up_pytorch(const char *settings)
{
    unsetenv("PYTORCH_ALLOC_CONF");
    unsetenv("PYTORCH_CUDA_ALLOC_CONF");
    if (settings)
        setenv("PYTORCH_CUDA_ALLOC_CONF", settings, 1);
}

const peer *load_peer(const peer_source *source)
{
    if (!is_built(source))
        return NULL;
    set_up_pytorch(source->settings);
    void *library = dlopen(path_of(source), RTLD_NOW | RTLD_LOCAL);
    const peer *found = library ? dlsym(library, "bench_peer") : NULL;
    const char *why_not = found ? found->open(backend.context) : dlerror();
    if (!why_not)
        return found;
    absent(source->name, why_not);
    return NULL;
}

peer_list peers_for(const memory_kind *kind)
{
    static const peer *loaded[COUNT(backend.peers)];
    static bool tried[COUNT(backend.peers)];
    peer_list chosen = {0};
    for (size_t i = 0; i < COUNT(backend.peers); i++) {
        const peer_source *source = &backend.peers[i];
        if (!serves(source, kind->type) || source->settings)
            continue;
        if (!tried[i])
            loaded[i] = load_peer(source);
        tried[i] = true;
        if (loaded[i]) {
            chosen.sources[chosen.count] = source;
            chosen.at[chosen.count++] = loaded[i];
        }
    }
    return chosen;
}

void trim_peers(const peer_list *peers)
{
    for (size_t i = 0; i < peers->count; i++) {
        if (peers->at[i]->trim)
            peers->at[i]->trim();
    }
}
