/* The life of a record: its holds, its place in the index and the counters, and its release. */
#include "record.h"
#include "base/observer.h"

#include <stdlib.h>

_Static_assert(sizeof(gpuscope_record) <= CELL_SIZE, "a record fits in a cell");
_Static_assert(offsetof(gpuscope_record, size) == offsetof(gpuscope_record, block.size) &&
                   offsetof(gpuscope_record, size) == offsetof(gpuscope_record, entry.bytes),
               "a record keeps its size in a pool and while pending");

static gpuscope_list domains = EMPTY_LIST(domains);
static atomic_size_t first_count;

gpuscope_record *gpuscope_hold(const gpuscope_backend *backend, unsigned traits, const void *handle,
                               uint64_t tag)
{
    lock_records();
    gpuscope_record *found = gpuscope_index_find(backend, handle, tag);
    const bool held = found && (found->kind->traits & traits) == traits && try_hold(found);
    gpuscope_unlock_records();
    return held ? found : NULL;
}

void gpuscope_never_reuse(const gpuscope_backend *backend, const void *handle)
{
    lock_records();
    gpuscope_record *block = gpuscope_index_find(backend, handle, 0);
    if (block && block->flags & RECORD_POOLED)
        block->flags |= RECORD_TROUBLED;
    gpuscope_unlock_records();
    if (gpuscope_the_checker)
        gpuscope_the_checker->memory_leaves(handle, "gpuscope::cl_scratch_as", true);
}

gpuscope_known_domain *gpuscope_next_domain(gpuscope_known_domain *last)
{
    lock_records();
    gpuscope_list *at = last ? last->link.next : domains.next;
    while (at != &domains && !try_hold(&CONTAINER_OF(at, gpuscope_known_domain, link)->record))
        at = at->next;
    gpuscope_unlock_records();
    return at == &domains ? NULL : CONTAINER_OF(at, gpuscope_known_domain, link);
}

size_t gpuscope_backlog_bytes_on(const gpuscope_device *device)
{
    size_t bytes = 0;
    lock_records();
    LIST_FOR_EACH (at, &domains) {
        const gpuscope_known_domain *domain = CONTAINER_OF(at, gpuscope_known_domain, link);
        bytes += domain->device == device ? domain->sync.backlog.bytes : 0;
    }
    gpuscope_unlock_records();
    return bytes;
}

gpuscope_object gpuscope_describe(gpuscope_record *record)
{
    if (!record)
        return (gpuscope_object){0};
    const unsigned traits = record->kind->traits;
    gpuscope_known_domain *domain = known_domain_of(record);
    gpuscope_known_queue *home = home_of(record);
    const gpuscope_record *needs = under(record);
    return (gpuscope_object){.kind = record->kind,
                             .handle = record->handle,
                             .size = traits & (KIND_ON_QUEUE | KIND_CLEAN_UP) ? 0 : record->size,
                             .state = traits & KIND_DOMAIN  ? domain->state
                                      : traits & KIND_QUEUE ? home->state
                                      : extras_of(record)   ? record->extras->state
                                                            : NULL,
                             .domain = domain ? domain->state : NULL,
                             .queue = home ? home->state : NULL,
                             .under = needs ? needs->handle : NULL,
                             .is_foreign = record->flags & RECORD_FOREIGN};
}

gpuscope_extras *gpuscope_add_extras(gpuscope_record *record)
{
    gpuscope_extras *extras = extras_of(record);
    if (extras || !(extras = calloc(1, sizeof *extras)))
        return extras;
    extras->site = record->site;
    list_init(&extras->contents);
    list_init(&extras->gate.link);
    record->extras = extras;
    record->flags |= RECORD_EXTRAS;
    return extras;
}

bool gpuscope_attach(gpuscope_record *record, gpuscope_record *held)
{
    gpuscope_extras *extras = gpuscope_add_extras(record);
    if (!extras)
        return false;
    const size_t count = extras->hold_count;
    /* A resource that goes back and forth between two arenas meets the same holds again. */
    if ((count > 0 && extras->holds[count - 1] == held) || (count > 1 && extras->holds[count - 2] == held))
        return true;
    if ((count & (count - 1)) == 0) {
        gpuscope_record **holds =
            realloc((void *)extras->holds, (count ? 2 * count : 1) * sizeof(gpuscope_record *));
        if (!holds)
            return false;
        extras->holds = holds;
    }
    extras->holds[extras->hold_count++] = hold_again(held);
    return true;
}

/* The primary record of the handle that this one is a further reference to, or NULL. */
static gpuscope_record *primary_of(const gpuscope_record *record)
{
    const bool is_reference =
        (record->flags & (RECORD_SECONDARY | RECORD_PROXY)) == RECORD_SECONDARY && record->kind->count;
    return is_reference && record->needs->references < MANY_REFERENCES ? record->needs : NULL;
}

void gpuscope_enrol(gpuscope_record *record)
{
    const unsigned traits = record->kind->traits;
    gpuscope_index_add(record);
    if (!(record->flags & (RECORD_FOREIGN | RECORD_PROXY)) && (record->kind->backend || traits & KIND_CUSTOM))
        gpuscope_count(record, true);
    if (primary_of(record))
        record->needs->references++;
    if (traits & KIND_FIRST)
        first_count++;
    if (traits & KIND_DOMAIN)
        list_add_newest(&domains, &((gpuscope_known_domain *)record)->link);
}

static void strike_off(gpuscope_record *record)
{
    lock_records();
    if (record->flags & RECORD_INDEXED)
        gpuscope_index_remove(record);
    if (record->flags & RECORD_COUNTED)
        gpuscope_count(record, false);
    if (primary_of(record))
        record->needs->references--;
    if (record->kind->traits & KIND_FIRST)
        first_count--;
    if (record->kind->traits & KIND_DOMAIN)
        list_remove(&((gpuscope_known_domain *)record)->link);
    gpuscope_unlock_records();
}

unsigned gpuscope_references_to(const gpuscope_backend *backend, const void *handle)
{
    lock_records();
    const gpuscope_record *primary = gpuscope_index_find(backend, handle, 0);
    const bool is_counted = primary && primary->references < MANY_REFERENCES;
    const unsigned count =
        is_counted ? primary->references + (primary->flags & RECORD_NOT_OURS ? 0U : 1U) : 0;
    gpuscope_unlock_records();
    return count;
}

size_t gpuscope_first_count(void)
{
    return first_count;
}

static gpuscope_call about(const gpuscope_call *call, gpuscope_record *record)
{
    return (gpuscope_call){call->site, call->name, call->arena, call->backend, record, call->outcome};
}

bool gpuscope_prepare(const gpuscope_call *call, gpuscope_record *record)
{
    ASSERT_UNLOCKED();
    const gpuscope_call blamed = about(call, record);
    const gpuscope_object object = gpuscope_describe(record);
    record->flags |= RECORD_PREPARED;
    /* Every later wait depends on this, so it gets a second chance. */
    for (int tries = 0; tries < 2; tries++) {
        if (record->kind->prepare(&blamed, &object)) {
            record->flags &= (uint16_t)~RECORD_TROUBLED;
            return true;
        }
    }
    return false;
}

void gpuscope_drop_hold(const gpuscope_call *call, gpuscope_record *record)
{
    if (record && !drop_unless_last(record))
        list_add_newest(((gpuscope_outcome *)call->outcome)->records, &record->link);
}

void gpuscope_drop_extras(const gpuscope_call *call, gpuscope_record *record)
{
    gpuscope_extras *extras = extras_of(record);
    if (!extras)
        return;
    for (size_t i = 0; i < extras->hold_count; i++) {
        if (extras->holds[i]->kind->traits & KIND_QUEUE)
            advance_to(&((gpuscope_known_queue *)extras->holds[i])->active, clock_now());
        gpuscope_drop_hold(call, extras->holds[i]);
    }
    list_splice(((gpuscope_outcome *)call->outcome)->records, &extras->contents);
    record->site = extras->site;
    record->flags &= (uint16_t)~RECORD_EXTRAS;
    free((void *)extras->holds);
    free(extras->label);
    free(extras->state);
    if (record->place != ON_STACK)
        free(extras);
}

void gpuscope_destroy(const gpuscope_call *call, gpuscope_record *record, gpuscope_spares *spares)
{
    ASSERT_UNLOCKED();
    ASSERT(!(record->flags & RECORD_POOLED));
    const gpuscope_kind *kind = record->kind;
    gpuscope_record *needs = record->needs;
    if (gpuscope_the_checker && (kind->traits & (KIND_MEMORY | KIND_CUSTOM)) == KIND_MEMORY &&
        (record->flags & (RECORD_INDEXED | RECORD_SECONDARY)) == RECORD_INDEXED)
        gpuscope_the_checker->memory_leaves(record->handle, call->name, record->flags & RECORD_NOT_OURS);
    /* First, because the driver may give the same handle to another thread as soon as it is released. */
    if (record->place != ON_STACK && (kind->backend || record->flags & (RECORD_INDEXED | RECORD_COUNTED)))
        strike_off(record);
    if (kind->traits & KIND_USER_EVENT && extras_of(record) && needs)
        gpuscope_remove_gate(domain_of(record), &record->extras->gate);
    const bool releases = !(record->flags & (RECORD_NOT_OURS | RECORD_PROXY));
    if (kind->traits & KIND_CLEAN_UP && releases) {
        record->clean_up(record->handle);
    } else if ((kind->release && releases) || kind->forget) {
        const gpuscope_call blamed = about(call, record);
        const gpuscope_object object = gpuscope_describe(record);
        if (kind->release && releases)
            kind->release(&blamed, &object);
        if (kind->forget)
            kind->forget(call, &object);
    }
    /* If its release failed, it is still there, so what it is over must stay. */
    if (record->flags & RECORD_TROUBLED && needs && !(needs->kind->traits & (KIND_DOMAIN | KIND_QUEUE)))
        needs->flags |= RECORD_UNDER_LEAK;
    if (kind->traits & KIND_ON_QUEUE)
        gpuscope_drop_hold(call, record->queue);
    gpuscope_drop_hold(call, needs);
    gpuscope_drop_extras(call, record);
    if (record->place == ON_STACK)
        return;
    if (kind->traits & KIND_DOMAIN)
        gpuscope_drop_domain(&((gpuscope_known_domain *)record)->sync);
    else if (kind->traits & KIND_QUEUE)
        gpuscope_drop_queue(&((gpuscope_known_queue *)record)->sync);
    else
        give_cell(spares, record);
}

gpuscope_record *gpuscope_unpool(gpuscope_record *block, bool is_out)
{
    gpuscope_record *home = under(block);
    lock_records();
    const bool is_counted = block->flags & RECORD_COUNTED;
    if (is_counted)
        gpuscope_count(block, false);
    const bool frees_home = gpuscope_leave_pool(&block->block, is_out);
    block->flags &= (uint16_t)~RECORD_POOLED;
    block->needs = hold_again(home->needs);
    if (is_counted)
        gpuscope_count(block, true);
    gpuscope_unlock_records();
    return frees_home ? home : NULL;
}

void gpuscope_close_records(bool forked)
{
    ASSERT(forked || list_empty(&domains));
    if (forked) {
        break_lock(&gpuscope_records_lock);
        list_init(&domains);
        first_count = 0;
        gpuscope_forget_queues();
        gpuscope_forget_pending();
    }
    gpuscope_close_index(forked);
    gpuscope_close_devices(forked);
}
