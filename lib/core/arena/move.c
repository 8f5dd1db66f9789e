/* Gives resources to another scope, with the queues that they may be in use on. */
#include "acquire.h"

#include <string.h>

/* Holds the foreign queues that a scope has borrowed, for as long as anything that it has moved away lives.
 */
static const gpuscope_kind borrows_kind = {.name = "borrows"};

/* What the records that are about to move need. */
typedef struct {
    unsigned needs;
    bool has_scratch;
} summary;

static void add_to_summary(summary *moved, const gpuscope_record *record)
{
    const unsigned flags = record->flags;
    moved->needs |= record->kind->needs & ~(unsigned)NEED_QUIET;
    moved->needs |= (flags & (RECORD_POOLED | RECORD_CONFINED)) == RECORD_POOLED ? NEED_AROUND : 0;
    moved->has_scratch |= flags & RECORD_POOLED || record->kind->needs & NEED_JOIN;
}

/* A stream that cannot be retained is kept only for scratch, since its owner expects to be rid of it. */
static bool is_kept_for(const summary *moved, gpuscope_known_queue *queue)
{
    const unsigned flags = queue->record.flags;
    return flags & RECORD_FOREIGN && (moved->has_scratch || !(flags & RECORD_NOT_OURS));
}

static bool is_same_bundle(const gpuscope_record *other, const gpuscope_record *bundle)
{
    const gpuscope_extras *own = bundle->extras;
    return other == bundle ||
           (other->kind == &borrows_kind && other->extras->hold_count == own->hold_count &&
            memcmp((void *)other->extras->holds, (void *)own->holds, own->hold_count * sizeof(void *)) == 0);
}

/* The scope's bundle of the same queues, or else this one, which it then has. The scope is locked. */
static gpuscope_record *keep_bundle(gpuscope_scope *from, gpuscope_record *bundle)
{
    for (gpuscope_list *at = from->records.next; at != &from->records && !RECORD_AT(at)->owner;
         at = at->next) {
        if (is_same_bundle(RECORD_AT(at), bundle))
            return RECORD_AT(at);
    }
    list_add_oldest(&from->records, &hold_again(bundle)->link);
    return bundle;
}

/* Begins a new route. `*borrows` gets a hold on its bundle, if there is a queue to hold. */
static bool bundle_borrows(const gpuscope_call *call, gpuscope_scope *from, const summary *moved,
                           gpuscope_record **borrows)
{
    gpuscope_record *bundle = NULL;
    bool has_memory = true;
    lock_scope(from);
    for (gpuscope_list *at = from->uses.all.next; has_memory && at != &from->uses.all; at = at->next) {
        gpuscope_use *use = USE_AT(at, in_all);
        if (use->holds == 0 || !is_kept_for(moved, use->queue))
            continue;
        if (!bundle && (bundle = take_cell(&from->spares)))
            *bundle = (gpuscope_record){.place = bundle->place, .users = 1, .kind = &borrows_kind};
        has_memory = bundle && gpuscope_attach(bundle, &use->queue->record);
    }
    *borrows = bundle && has_memory ? hold_again(keep_bundle(from, bundle)) : NULL;
    from->route = (gpuscope_route){.borrows = *borrows};
    unlock_scope(from);
    /* With no arena, one that was not kept goes at once. */
    gpuscope_let_go(&(gpuscope_call){.site = call->site, .name = call->name}, bundle);
    if (!has_memory)
        gpuscope_out_of_memory(call);
    return has_memory;
}

/* A resource that is handed from frame to frame meets the same queues in each. False without memory. */
static bool attach_bundle(gpuscope_record *record, gpuscope_record *bundle)
{
    const gpuscope_extras *extras = extras_of(record);
    for (size_t i = 0; extras && i < extras->hold_count; i++) {
        if (is_same_bundle(extras->holds[i], bundle))
            return true;
    }
    return gpuscope_attach(record, bundle);
}

static bool add_all(const gpuscope_call *call, gpuscope_scope *to, const gpuscope_queue_set *queues,
                    unsigned flags)
{
    bool added = true;
    FOR_EACH_QUEUE (queue, queues, NULL)
        added = added && gpuscope_add_use(call, to, known_of(queue), flags);
    return added;
}

static bool carry_scratch(const gpuscope_call *call, gpuscope_scope *from, gpuscope_scope *to)
{
    gpuscope_queue_set homes = {0}, users = {0}, above = {0};
    gpuscope_gather_own(from, USE_SCRATCH | USE_TAKES, &homes);
    const bool carried = add_all(call, to, &homes, USE_SCRATCH | USE_TAKES);
    /* The threads that took it may go on to use it on their queues there, and on their new ones. */
    to->uses.passers |= from->uses.passers;
    gpuscope_gather_own(to, 0, &users);
    gpuscope_gather_around(to, AROUND_SCRATCH, &users);
    gpuscope_gather_around(to, AROUND_ANY_THREAD, &above);
    FOR_EACH_QUEUE (queue, &above, NULL) {
        if (!is_within_reach(to, queue) && from->uses.passers & bit_of_thread(queue->last_thread))
            gpuscope_add_to_set(&users, queue);
    }
    gpuscope_clear_set(&above);
    FOR_EACH_QUEUE (home, &homes, NULL)
        gpuscope_order_behind(call, &users, known_of(home));
    gpuscope_clear_set(&homes);
    gpuscope_clear_set(&users);
    return carried;
}

static uint64_t version_between(gpuscope_scope *from, gpuscope_scope *to)
{
    lock_scope(to);
    const uint64_t version = to->uses.version;
    unlock_scope(to);
    lock_scope(from);
    const uint64_t both = version + version_of(from) + gpuscope_deep_version.time;
    unlock_scope(from);
    return both;
}

/* Makes the queues the destination's own, unless the last move did. `*borrows` gets a hold on what each
 * resource is to hold, or stays NULL. */
static bool carry(const gpuscope_call *call, gpuscope_scope *from, gpuscope_scope *to, summary moved,
                  gpuscope_record **borrows)
{
    if (!moved.needs)
        return true;
    const unsigned needs =
        (moved.needs & (NEED_OWN | NEED_AROUND | NEED_JOIN)) | (moved.has_scratch ? NEED_JOIN : 0);
    uint64_t version = version_between(from, to);
    gpuscope_route *route = &from->route;
    lock_scope(from);
    const bool is_repeat =
        route->to == handle_in(to->slot) && route->version == version && route->needs == needs;
    if (is_repeat && route->borrows)
        *borrows = hold_again(route->borrows);
    unlock_scope(from);
    bool carried = true;
    if (!is_repeat) {
        gpuscope_queue_set queues = {0};
        gpuscope_gather_own(from, 0, &queues);
        if (needs & NEED_AROUND && to != from->tree.parent)
            gpuscope_gather_around(from, AROUND_ALL, &queues);
        carried =
            add_all(call, to, &queues, needs ? USE_RELIED : 0) && bundle_borrows(call, from, &moved, borrows);
        gpuscope_clear_set(&queues);
    }
    carried = carried && (!moved.has_scratch || carry_scratch(call, from, to));
    version = version_between(from, to);
    lock_scope(from);
    /* Another thread may have moved something else, or reset the scope. */
    if (carried && route->borrows == *borrows)
        *route = (gpuscope_route){handle_in(to->slot), version, needs, *borrows};
    unlock_scope(from);
    return carried;
}

/* The resource of a handle, or else its newest clean-up. The records and the scope are locked. */
static gpuscope_record *find_to_move(gpuscope_scope *from, const void *handle)
{
    gpuscope_record *newest = gpuscope_find_owned(from, (gpuscope_query){.handle = handle}, ANY_RECORD);
    gpuscope_record *resource =
        gpuscope_index_owned(from, (gpuscope_query){.handle = handle}, 0, NO_CLEAN_UPS);
    return resource ? resource : newest;
}

static void take(gpuscope_scope *from, gpuscope_record *record, gpuscope_list *moving)
{
    gpuscope_take_out(from, record);
    list_add_oldest(moving, &record->link);
}

/* Takes the records out if their bytes fit. A resource takes along the clean-ups that have it as their data.
 */
static gpuscope_meter *take_all(gpuscope_scope *from, gpuscope_scope *to, gpuscope_record *only, size_t bytes,
                                gpuscope_list *moving)
{
    gpuscope_refund(from, bytes);
    gpuscope_meter *refuser = gpuscope_charge(to, bytes, false);
    /* Each record is refunded again as it is taken out. */
    gpuscope_charge(from, bytes, true);
    if (refuser)
        return refuser;
    for (gpuscope_list *at = from->records.prev, *older; !only && at != &from->records; at = older) {
        older = at->prev;
        if (RECORD_AT(at)->owner)
            take(from, RECORD_AT(at), moving);
    }
    for (gpuscope_record *clean_up;
         only && !(only->kind->traits & KIND_CLEAN_UP) &&
         (clean_up = gpuscope_find_owned(from, (gpuscope_query){.handle = only->handle}, ONLY_CLEAN_UPS));)
        take(from, clean_up, moving);
    if (only)
        take(from, only, moving);
    return NULL;
}

/* Returns the traits of the records. The records are locked, and `queues` gets those that they keep known. */
static unsigned put_in(gpuscope_scope *to, gpuscope_list *moving, gpuscope_queue_set *queues)
{
    unsigned traits = 0;
    lock_scope(to);
    LIST_FOR_EACH (at, moving) {
        gpuscope_record *record = RECORD_AT(at);
        traits |= record->kind->traits;
        record->owner = to;
        if (record->kind->traits & KIND_CLEAN_UP)
            to->unindexed++;
        else if (record->flags & RECORD_SECONDARY)
            gpuscope_index_add(record);
        if (queue_kept_by(record))
            gpuscope_add_to_set(queues, &queue_kept_by(record)->sync);
    }
    list_splice(&to->records, moving);
    unlock_scope(to);
    return traits;
}

#define FOR_EACH_TO_MOVE(at, from, only)                                                                     \
    for (gpuscope_list * (at) = (only) ? &(only)->link : (from)->records.next; (at) != &(from)->records;     \
         (at) = (only) ? &(from)->records : (at)->next)

/* For the next three, a handle of NULL stands for every record that the scope owns. False without memory. */
static bool summarise(gpuscope_scope *from, const void *handle, summary *moved)
{
    lock_both(from);
    const bool has_memory = handle ? gpuscope_name_block(from, handle) : gpuscope_name_all_blocks(from);
    gpuscope_record *only = handle ? find_to_move(from, handle) : NULL;
    if (only && gpuscope_find_owned(from, (gpuscope_query){.handle = handle}, ONLY_CLEAN_UPS))
        moved->needs = NEED_OWN | NEED_AROUND;
    if (only || !handle) {
        FOR_EACH_TO_MOVE (at, from, only)
            add_to_summary(moved, RECORD_AT(at));
    }
    unlock_both(from);
    return has_memory;
}

static gpuscope_status hand_over(const gpuscope_call *call, gpuscope_scope *from, gpuscope_scope *to,
                                 const void *handle, gpuscope_record *borrows)
{
    gpuscope_record *only = NULL;
    gpuscope_list moving = EMPTY_LIST(moving);
    gpuscope_queue_set queues = {0};
    size_t bytes = 0;
    lock_both(from);
    bool is_possible = !handle || (only = find_to_move(from, handle));
    if (is_possible) {
        FOR_EACH_TO_MOVE (at, from, only) {
            gpuscope_record *record = RECORD_AT(at);
            bytes += record->owner ? bytes_of(record) : 0;
            if (borrows && record->owner && record->kind->needs & ~(unsigned)NEED_QUIET)
                is_possible = is_possible && attach_bundle(record, borrows);
        }
    }
    gpuscope_meter *refuser = is_possible ? take_all(from, to, only, bytes, &moving) : NULL;
    unlock_scope(from);
    const unsigned traits = put_in(to, &moving, &queues);
    gpuscope_unlock_records();

    FOR_EACH_QUEUE (queue, &queues, NULL) {
        if (!queues.is_all)
            gpuscope_name_queue(call, to, known_of(queue), false);
    }
    gpuscope_clear_set(&queues);
    if (traits & KIND_SETTING) {
        gpuscope_update_setting(from);
        gpuscope_update_setting(to);
    }
    if (!is_possible)
        return handle && !only ? gpuscope_not_owned(call, handle) : gpuscope_out_of_memory(call);
    return refuser ? gpuscope_over_budget(call, refuser, bytes) : GPUSCOPE_OK;
}

static gpuscope_status move(const gpuscope_call *call, gpuscope_scope *from, gpuscope_scope *to,
                            const void *handle)
{
    summary moved = {0};
    if (!summarise(from, handle, &moved))
        return gpuscope_out_of_memory(call);
    gpuscope_record *borrows = NULL;
    gpuscope_status status = GPUSCOPE_OUT_OF_MEMORY;
    if (from == to || carry(call, from, to, moved, &borrows)) {
        if (moved.has_scratch || moved.needs & (NEED_OWN | NEED_AROUND))
            mark(to, MARK_RELIES);
        status = hand_over(call, from, to, handle, borrows);
    }
    gpuscope_let_go(call, borrows);
    return status;
}

/* For a call of which one arena is not live. */
static gpuscope_status refuse(const gpuscope_call *call, const gpuscope_arena *to)
{
    return gpuscope_usable(call)
               ? gpuscope_raise(call, gpuscope_refusal(to), 0, "the destination is not a live arena")
               : gpuscope_refusal(call->arena);
}

gpuscope_status gpuscope_move(const char *site, gpuscope_arena *arena, gpuscope_arena *to, const void *handle)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_move");
    gpuscope_scope *from = find_scope(arena), *destination = find_scope(to);
    if (!from || !destination)
        return refuse(call, to);
    return handle ? move(call, from, destination, handle) : GPUSCOPE_OK;
}

gpuscope_status gpuscope_move_all(const char *site, gpuscope_arena *arena, gpuscope_arena *to)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_move_all");
    gpuscope_scope *from = find_scope(arena), *destination = find_scope(to);
    const gpuscope_status failure = from ? from->failure.status : GPUSCOPE_OK;
    if (failure != GPUSCOPE_OK)
        return failure;
    if (!from || !destination)
        return refuse(call, to);
    const char *live_child = NULL;
    for (gpuscope_scope *child = gpuscope_walk(from, from, true); child;
         child = gpuscope_walk(from, child, false)) {
        if (child->state == SCOPE_LIVE && child != destination)
            live_child = child->site ? child->site : "?";
    }
    if (live_child)
        return gpuscope_raise(
            call, GPUSCOPE_INVALID, 0,
            "the child arena from %s is live and would stay behind: end it, or begin it under the "
            "destination",
            live_child);
    return move(call, from, destination, NULL);
}
