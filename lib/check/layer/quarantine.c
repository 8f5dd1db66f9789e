#include "quarantine.h"

#include <stdlib.h>

#include "ranges.h"
#include "spares.h"
#include "state.h"

enum {
    MOST_INMATES = 64
};

typedef struct {
    cl_context context;
    bool holds_context;
    cl_mem mem;
    void *svm;
} held_memory;

typedef struct inmate {
    object *record; /* pinned until it is evicted */
    held_memory memory;
    STAILQ_ENTRY(inmate) link;
} inmate;

typedef STAILQ_HEAD(inmate_list, inmate) inmate_list;

static inmate_list inmates = STAILQ_HEAD_INITIALIZER(inmates);
static inmate_list evicted = STAILQ_HEAD_INITIALIZER(evicted);
static size_t inmate_count;
static uint64_t held_bytes;
static uint64_t most_bytes;

__attribute__((constructor)) static void read_limit(void)
{
    const char *mebibytes = getenv(QUARANTINE_VARIABLE);
    most_bytes = mebibytes ? (uint64_t)strtoull(mebibytes, NULL, 10) << 20 : 0;
}

bool quarantine_has_room(const object *item, const object *context)
{
    return item->size <= most_bytes && context && context->references && !item->mapping_count;
}

/* Evicts the oldest inmate if it is idle and of this context (NULL: any), else puts it last. */
static bool consider_oldest(const void *context)
{
    inmate *oldest = STAILQ_FIRST(&inmates);
    object *record = oldest->record;
    STAILQ_REMOVE_HEAD(&inmates, link);
    if ((context && oldest->memory.context != context) || record->buffers ||
        history_outstanding(&record->commands, NULL)) {
        STAILQ_INSERT_TAIL(&inmates, oldest, link);
        return false;
    }
    inmate_count--;
    held_bytes -= record->size;
    record->quarantined = false;
    if (oldest->memory.svm)
        ranges_remove(record);
    object_unpin(record);
    STAILQ_INSERT_TAIL(&evicted, oldest, link);
    return true;
}

static void *writable(const void *handle)
{
    return handle_at((handle_list){KIND_NONE, 1, &handle}, 0);
}

/* Freeing needs the context, and SVM does not keep it alive. A block that leaves in this call can hand its
 * reference on, since the caller has one. */
static void hold_context(held_memory *memory)
{
    inmate *leaving = STAILQ_FIRST(&evicted);
    if (leaving && leaving->memory.holds_context && leaving->memory.context == memory->context)
        leaving->memory.holds_context = false;
    else
        driver.clRetainContext(memory->context);
    memory->holds_context = true;
}

void quarantine_add(object *item, const void *context)
{
    while (inmate_count && (inmate_count >= MOST_INMATES || held_bytes + item->size > most_bytes))
        if (!consider_oldest(NULL))
            break;
    inmate *newest = spare_take(sizeof *newest);
    *newest = (inmate){.record = object_pin(item), .memory.context = writable(context)};
    if (item->kind == KIND_SVM) {
        newest->memory.svm = writable(item->handle);
        hold_context(&newest->memory);
    } else {
        newest->memory.mem = writable(item->handle);
    }
    item->quarantined = true;
    STAILQ_INSERT_TAIL(&inmates, newest, link);
    inmate_count++;
    held_bytes += item->size;
}

void quarantine_evict_context(const void *context)
{
    for (size_t left = inmate_count; left > 0; left--)
        consider_oldest(context);
}

bool quarantine_evict_all(void)
{
    quarantine_evict_context(NULL);
    return !STAILQ_EMPTY(&evicted);
}

static void release(held_memory memory)
{
    if (memory.svm)
        driver.clSVMFree(memory.context, memory.svm);
    else
        driver.clReleaseMemObject(memory.mem);
    if (memory.holds_context)
        driver.clReleaseContext(memory.context);
}

void quarantine_unlock(void)
{
    inmate *leaving = STAILQ_FIRST(&evicted);
    STAILQ_INIT(&evicted);
    if (!leaving)
        state_unlock();
    while (leaving) {
        inmate copy = *leaving;
        spare_give(leaving, sizeof *leaving);
        state_unlock();
        release(copy.memory);
        leaving = STAILQ_NEXT(&copy, link);
        if (leaving)
            state_lock();
    }
}

void quarantine_disown(void)
{
    STAILQ_INIT(&inmates);
    inmate_count = 0;
    held_bytes = 0;
}
