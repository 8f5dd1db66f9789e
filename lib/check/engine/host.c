/* Every free of the process comes here, also from threads that hold a lock of the driver's. So a free takes
 * the checker's lock only if it has a watched address, and the two steps that find that out take none but
 * their own. */
#include "host.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../preload/preload.h"
#include "commands.h"
#include "quarantine.h"
#include "state.h"

enum {
    GRAIN_BITS = 10,
    FILTER_SIZE = 1 << 14,
    MOST_GRAINS_TO_TRY = 64,
    LEAST_TO_PRUNE = 256,
    OWN_PINS = 3, /* the table's, the set's, and that of whoever looks at it */
};

static atomic_uint filter[FILTER_SIZE]; /* the watched addresses, counted by grain */
static range_set watched;               /* changes under both locks */
static pthread_mutex_t watched_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile bool is_looking_up; /* so that a signal handler's free does not wait for it */
static size_t count_to_prune = LEAST_TO_PRUNE;
static quarantine held_frees;

IN_FORKED_CHILD(disown_host_memory)
{
    pthread_mutex_init(&watched_lock, NULL);
    watched = (range_set){0};
    held_frees = (quarantine){0};
}

static atomic_uint *counter_of(uintptr_t grain)
{
    return &filter[hash_of_address((const void *)grain) % FILTER_SIZE];
}

static void set_watched(object *memory, bool is_watched)
{
    atomic_uint *counter = counter_of((uintptr_t)memory->handle >> GRAIN_BITS);
    *counter += is_watched ? 1 : -1U;
    pthread_mutex_lock(&watched_lock);
    ranges_put(&watched, memory->handle, 1, is_watched ? memory : NULL);
    pthread_mutex_unlock(&watched_lock);
}

static bool is_watched(const void *start, size_t size)
{
    const uintptr_t first = (uintptr_t)start >> GRAIN_BITS;
    const uintptr_t last = ((uintptr_t)start + size) >> GRAIN_BITS;
    bool may_be = last - first > MOST_GRAINS_TO_TRY;
    for (uintptr_t grain = first; !may_be && grain <= last; grain++)
        may_be = atomic_load_explicit(counter_of(grain), memory_order_relaxed) > 0;
    if (!may_be)
        return false;
    is_looking_up = true;
    pthread_mutex_lock(&watched_lock);
    const bool is = ranges_find_among(&watched, start, size) != NULL;
    pthread_mutex_unlock(&watched_lock);
    is_looking_up = false;
    return is;
}

/* The caller has pinned it. */
static void end_watch(object *memory, site_id freed)
{
    set_watched(memory, false);
    memory->released = freed;
    object_drop_keeper(memory);
    object_vouch(KIND_HOST_MEMORY, memory->handle);
}

/* Most addresses are never freed in sight: those of stacks, and of memory that is used again and again. */
static void prune(void)
{
    object_list all = {0};
    ranges_list(&watched, &all);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->pins == OWN_PINS && !history_outstanding(&all.items[i]->commands, NULL))
            end_watch(all.items[i], 0);
    object_list_clear(&all);
    count_to_prune = 2 * watched.count + LEAST_TO_PRUNE;
}

static void free_late(const held_memory *memory)
{
    free(memory->handle);
}

static void unmap_late(const held_memory *memory)
{
    munmap(memory->handle, memory->size);
}

/* Returns a pin on the record that stands for all of the block in quarantine, or NULL if it may go. */
static object *judge_free(visit *current, const void *start, size_t size)
{
    object *first_busy = NULL;
    for (object *memory; (memory = object_pin(ranges_find_among(&watched, start, size)));) {
        const bool is_early = commands_report_early_free(current, memory);
        if (commands_report_live_view(current, memory) || is_early) {
            if (!first_busy) {
                first_busy = object_pin(memory);
            } else {
                history_join(&first_busy->commands, &memory->commands);
                /* Nothing will tell the first of the end of this one's views, so it stays for good. */
                first_busy->views += memory->views;
            }
        }
        /* Only a graph or a view can use it later, and most frees have neither. */
        end_watch(memory, memory->pins > OWN_PINS ? visit_site(current) : 0);
        object_unpin(memory);
    }
    return first_busy;
}

static bool holds_free_back(const host_free *freed)
{
    if (state_lock_depth || driver_depth || is_looking_up || !is_watched(freed->start, freed->size))
        return false;
    visit current = {.origin = {freed->call_name, freed->return_address, freed->frame}};
    const int error = errno;
    state_lock();
    object *first_busy = judge_free(&current, freed->start, freed->size);
    const bool is_held = first_busy != NULL;
    if (is_held)
        quarantine_add(
            &held_frees, first_busy,
            (held_memory){freed->is_mapping ? unmap_late : free_late, freed->start, NULL, freed->size});
    object_unpin(first_busy);
    quarantine_unlock();
    errno = error;
    return is_held;
}

object *host_memory_at(const void *pointer)
{
    object *memory = object_find(KIND_HOST_MEMORY, pointer);
    if (memory || !pointer)
        return memory;
    if (watched.count >= count_to_prune)
        prune();
    memory = object_create_implicit(KIND_HOST_MEMORY, pointer);
    memory->needs_wait = true;
    set_watched(memory, true);
    gpuscope_preload_watch_frees(holds_free_back);
    return memory;
}
