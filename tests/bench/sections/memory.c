/* The library's own memory: bytes for each resource, and mallocs for each warm scope. */
#include "frame.h"
#include "heap.h"
#include "table.h"

#include <dlfcn.h>
#include <math.h>

enum {
    /* Below this, the figure is that of the arena and one slab of records. */
    FEWEST = 1000,
    WARM_SCOPES = 1000
};

typedef struct {
    const char *name;
    void *(*acquire)(gpuscope_arena *arena, void *queue, size_t number);
} resource;

static const heap_counts *heap;

static void do_nothing(void *data)
{
    (void)data;
}

static void *clean_up(gpuscope_arena *arena, void *queue, size_t number)
{
    (void)queue;
    void *handle = (void *)((number + 1) * 16);
    arena_defer(arena, do_nothing, handle);
    return handle;
}

static void *event(gpuscope_arena *arena, void *queue, size_t number)
{
    (void)queue, (void)number;
    return backend.event(arena);
}

static void *plain(gpuscope_arena *arena, void *queue, size_t number)
{
    (void)number;
    return backend.kinds[0]->plain(arena, queue, 256);
}

static void *scratch(gpuscope_arena *arena, void *queue, size_t number)
{
    (void)number;
    return backend.kinds[0]->scratch(arena, queue, 256);
}

/* The worst over every count from FEWEST to `most`. A release by handle makes the arena keep an index. */
static double bytes_each(const resource *kind, size_t most, bool indexed)
{
    gpuscope_arena *root = begin_root();
    void *queue = backend.queue ? backend.queue(root) : NULL;
    const double before = (double)heap->live_bytes;
    gpuscope_arena *arena = arena_begin(root);
    void *oldest = indexed ? kind->acquire(arena, queue, 0) : NULL;
    double worst = 0;
    for (size_t count = 1; count <= most; count++) {
        kind->acquire(arena, queue, count);
        if (indexed && count == FEWEST / 2)
            arena_release(arena, oldest);
        if (count >= FEWEST)
            worst = fmax(worst, ((double)heap->live_bytes - before) / (double)count);
    }
    arena_end(root);
    return worst;
}

static double mallocs_per_scope(const resource *kind)
{
    gpuscope_arena *root = begin_root();
    void *queue = backend.queue ? backend.queue(root) : NULL;
    size_t before = 0;
    for (size_t done = 0; done <= WARM_SCOPES; done++) {
        if (done == 1)
            before = heap->allocations;
        ARENA_SCOPE(scope, root);
        for (size_t i = 0; i < BLOCKS; i++)
            kind->acquire(scope, queue, i);
    }
    const size_t allocations = heap->allocations - before;
    arena_end(root);
    return (double)allocations / WARM_SCOPES;
}

static void weigh(const resource *kinds, size_t count, size_t most)
{
    double most_bytes = 0, most_mallocs = 0;
    for (size_t i = 0; i < count; i++) {
        const double bytes = bytes_each(&kinds[i], most, false), indexed = bytes_each(&kinds[i], most, true);
        const double mallocs = mallocs_per_scope(&kinds[i]);
        begin_row("memory");
        cell("Resource", "%s", kinds[i].name);
        number_cell("Bytes each", bytes);
        number_cell("After a lookup by handle", indexed);
        number_cell("`malloc`s per warm scope of 16", mallocs);
        end_row();
        most_bytes = fmax(most_bytes, fmax(bytes, indexed));
        most_mallocs = fmax(most_mallocs, mallocs);
    }
    target("The library's own memory", "96 bytes a resource, 1 `malloc` a warm scope",
           met_if(most_bytes <= 96 && most_mallocs <= 1), "%.1f bytes, %.2f", most_bytes, most_mallocs);
}

void bench_memory(void)
{
    static const resource on_core[] = {{"clean-up", clean_up}};
    static const resource on_runtime[] = {{"event", event}, {"plain memory", plain}, {"scratch", scratch}};
    heap = dlsym(RTLD_DEFAULT, "library_heap");
    if (!heap)
        absent("the library's own memory", "heap.so is not preloaded");
    else if (backend.kind_count == 0)
        weigh(on_core, COUNT(on_core), 1000000);
    else
        weigh(on_runtime, COUNT(on_runtime), 20000);
}
