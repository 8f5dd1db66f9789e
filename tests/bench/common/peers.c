#include "peers.h"
#include "table.h"

#include <dlfcn.h>
#include <unistd.h>

static const peer *load(const char *module)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.so", PEER_DIRECTORY, module);
    if (access(path, F_OK) != 0) {
        absent(module, "not found, or not built");
        return NULL;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const peer *found = library ? dlsym(library, "bench_peer") : NULL;
    if (!found)
        fprintf(stderr, "bench: %s\n", dlerror());
    if (found && found->open(backend.context))
        return found;
    absent(module, "does not work here");
    return NULL;
}

peer_list peers_for(const memory_kind *kind)
{
    static const peer *all[COUNT(backend.peer_modules)];
    static bool loaded;
    peer_list chosen = {0};
    for (size_t i = 0; i < COUNT(all) && backend.peer_modules[i] && !backend.is_double; i++) {
        if (!loaded)
            all[i] = load(backend.peer_modules[i]);
        if (all[i] && all[i]->types & 1U << kind->type)
            chosen.at[chosen.count++] = all[i];
    }
    loaded = true;
    return chosen;
}

void trim_peers(const peer_list *peers)
{
    for (size_t i = 0; i < peers->count; i++) {
        if (peers->at[i]->trim)
            peers->at[i]->trim();
    }
}
