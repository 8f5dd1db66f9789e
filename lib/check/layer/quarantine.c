#include "quarantine.h"

#include "../grow.h"
#include "state.h"
#include "svm.h"

enum {
    MOST_INMATES = 64
};

typedef struct inmate {
    object *record; /* pinned until it is evicted */
    cl_context context;
    cl_mem mem;
    void *svm;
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
    if ((context && oldest->context != context) || record->buffers ||
        history_outstanding(&record->commands, NULL)) {
        STAILQ_INSERT_TAIL(&inmates, oldest, link);
        return false;
    }
    inmate_count--;
    held_bytes -= record->size;
    record->quarantined = false;
    if (oldest->svm)
        svm_remove(record);
    object_unpin(record);
    STAILQ_INSERT_TAIL(&evicted, oldest, link);
    return true;
}

static void *writable(const void *handle)
{
    return handle_at((handle_list){KIND_NONE, 1, &handle}, 0);
}

void quarantine_add(object *item, const void *context)
{
    while (inmate_count && (inmate_count >= MOST_INMATES || held_bytes + item->size > most_bytes))
        if (!consider_oldest(NULL))
            break;
    inmate *newest = must_have(malloc(sizeof *newest));
    *newest = (inmate){.record = object_pin(item), .context = writable(context)};
    if (item->kind == KIND_SVM) {
        newest->svm = writable(item->handle);
        /* Freeing needs the context, and SVM does not keep it alive. */
        driver.clRetainContext(newest->context);
    } else {
        newest->mem = writable(item->handle);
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

void quarantine_unlock(void)
{
    inmate *leaving = STAILQ_FIRST(&evicted);
    STAILQ_INIT(&evicted);
    state_unlock();
    for (inmate *next; leaving; leaving = next) {
        next = STAILQ_NEXT(leaving, link);
        if (leaving->svm) {
            driver.clSVMFree(leaving->context, leaving->svm);
            driver.clReleaseContext(leaving->context);
        } else {
            driver.clReleaseMemObject(leaving->mem);
        }
        free(leaving);
    }
}

void quarantine_disown(void)
{
    STAILQ_INIT(&inmates);
    inmate_count = 0;
    held_bytes = 0;
}
