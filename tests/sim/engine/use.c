/* Tracks which commands use which objects, and judges whether they are ordered. */
#include "../sim.h"
#include "engine.h"

#include <stdlib.h>

static const object_kind host_memory_kind = {.name = "host memory", .internal = true, .is_memory = true};
static range *host_memory;

/* The latest sim_set_block for each address, as far as they do not collide. */
static struct {
    const void *start;
    size_t size;
} blocks[4099];

#define BLOCK_AT(address) blocks[(uintptr_t)(address) / 128 % (sizeof blocks / sizeof *blocks)]

void sim_set_block(const void *start, size_t size)
{
    ENGINE_LOCKED;
    BLOCK_AT(start).start = start;
    BLOCK_AT(start).size = size;
}

/* The addresses that a use of the object at `address` touches. One without addresses is touched whole. */
static use span_of(const object *memory, const void *address, size_t size)
{
    if (engine_is_storage(address)) {
        size = size ? size : BLOCK_AT(address).start == address ? BLOCK_AT(address).size : 1;
        return (use){.from = (uintptr_t)address, .to = (uintptr_t)address + size};
    }
    if (memory && memory->backing && memory->data)
        return (use){.from = (uintptr_t)memory->data, .to = (uintptr_t)memory->data + memory->size};
    return (use){.to = UINTPTR_MAX};
}

static bool overlap(const use *a, const use *b)
{
    return a->from < b->to && b->from < a->to;
}

static void remember_order(const command *earlier, const command *later)
{
    if (!earlier->covers_queue || !later->is_barrier)
        return;
    proven_order *known = &earlier->queue->followed_by;
    if (known->other_queue != later->queue->base.number || known->serial < earlier->serial)
        *known = (proven_order){later->queue->base.number, earlier->serial};
}

/* Searches breadth first, and as far again after a hit. What it remembers on the way keeps the cost flat when
 * one queue takes over the blocks of very many. */
static bool search_dependencies(command *earlier, command *later)
{
    uint64_t visit = engine_new_visit();
    size_t steps = 0, limit = SIZE_MAX;
    command *found = NULL;
    vector seen = {0};
    vector_push(&seen, later);
    for (size_t i = 0; i < seen.count && steps < limit; i++) {
        edge *link = ((command *)seen.items[i])->dependencies;
        for (; link && steps < limit; link = link->next_of_later, steps++) {
            command *next = link->earlier;
            if (!next->queue || next->visit == visit)
                continue;
            next->visit = visit;
            vector_push(&seen, next);
            remember_order(next, later);
            bool covers =
                next->queue == earlier->queue && next->covers_queue && next->serial > earlier->serial;
            if (!found && (next == earlier || covers)) {
                found = next;
                limit = 2 * steps;
            }
        }
    }
    free(seen.items);
    if (found && found->covers_queue && later->is_barrier)
        later->queue->follows = (proven_order){found->queue->base.number, found->serial};
    return found != NULL;
}

static bool proves(proven_order known, const queue *other, const command *earlier)
{
    return known.other_queue == other->base.number && known.serial >= earlier->serial;
}

/* `later` is the newest command of its queue, and `earlier` is not retired. */
static bool precedes(command *earlier, command *later)
{
    const queue *own = later->queue;
    if (earlier == later || (earlier->queue == own && (later->covers_queue || earlier->is_barrier)))
        return true;
    if (proves(own->follows, earlier->queue, earlier) || proves(earlier->queue->followed_by, own, earlier))
        return true;
    return search_dependencies(earlier, later);
}

static list *list_for(const use *entry)
{
    return entry->tag ? &entry->of->tagged_uses : &entry->of->untagged_uses;
}

void engine_unlist_use(use *entry)
{
    if (entry->listed)
        list_remove(list_for(entry), &entry->node);
    entry->listed = false;
}

/* An old use is forgotten once later ones would catch every conflict with it: one of its own tag, or two of
 * different tags. That keeps the list short however often a block changes hands. */
static void check_against_other_tags(const use *added)
{
    object *memory = added->of;
    bool reported = false;
    memory->only_tag = added->tag;
    for (list_node *node = memory->tagged_uses.first, *next; node; node = next) {
        next = node->next;
        use *old = CONTAINER_OF(node, use, node);
        if (!overlap(old, added)) {
            /* Another block of the same allocation. */
        } else if (precedes(old->by, added->by)) {
            const bool is_covered = added->from <= old->from && old->to <= added->to;
            if (is_covered &&
                (old->tag == added->tag || (old->followed_by && old->followed_by != added->tag)))
                engine_unlist_use(old);
            old->followed_by = is_covered ? added->tag : old->followed_by;
        } else if (old->tag != added->tag && !reported) {
            engine_violation("%s %p: user %d on queue %p is not ordered after user %d on queue %p",
                             memory->kind->name, handle_of(memory), added->tag,
                             handle_of(&added->by->queue->base), old->tag, handle_of(&old->by->queue->base));
            reported = true;
        }
        if (old->listed && old->tag != added->tag)
            memory->only_tag = 0;
    }
}

void engine_list_uses(command *user)
{
    for (use *entry = user->uses; entry < user->uses + user->use_count; entry++) {
        if (entry->tag && entry->tag != entry->of->only_tag)
            check_against_other_tags(entry);
        list_append(list_for(entry), &entry->node);
        entry->listed = true;
        entry->of->unfinished++;
    }
}

static void use_span(command *user, object *used, use span, int tag)
{
    /* A view over memory that was freed under it has been reported already. */
    for (; used && !used->dead; used = used->backing) {
        user->uses = engine_reallocate(user->uses, (user->use_count + 1) * sizeof(use));
        user->uses[user->use_count++] = (use){.by = user,
                                              .of = engine_pin(used),
                                              .from = span.from,
                                              .to = span.to,
                                              .tag = used->backing ? 0 : tag};
    }
}

void engine_use(command *user, object *used, int tag)
{
    use_span(user, used, span_of(used, NULL, 0), tag);
}

object *engine_find_memory(const void *address)
{
    if (!engine_is_storage(address))
        return engine_find(address);
    object *owner = engine_storage_owner(address);
    return owner && !owner->dead ? owner : NULL;
}

static bool is_simulated(const void *address)
{
    return engine_is_storage(address) || engine_is_handle(address);
}

static object *find_host_memory(const void *address)
{
    range *found = engine_tree_find(host_memory, (uintptr_t)address);
    return found ? CONTAINER_OF(found, object, addresses) : NULL;
}

/* Nobody says when host memory is freed, so its record lasts only as long as it is pinned. */
object *engine_host_memory(const void *address, size_t size)
{
    object *record = find_host_memory(address);
    if (record && handle_of(record) == address) {
        engine_pin(record);
    } else {
        record = engine_create(&host_memory_kind, sizeof *record, 0);
        engine_tree_remove(record->index, &record->addresses);
        record->addresses = (range){.start = (uintptr_t)address, .size = 1};
        record->index = &host_memory;
        engine_tree_insert(&host_memory, &record->addresses);
    }
    if (size > record->addresses.size)
        record->addresses.size = size;
    return record;
}

static bool check_usable(const object *memory, const void *address, size_t size)
{
    if (!memory) {
        engine_violation("use of %p after it was freed", address);
        return false;
    }
    if (!memory->kind->is_memory) {
        engine_violation("%s %p is not memory", memory->kind->name, address);
        return false;
    }
    size_t offset = engine_is_handle(address) ? 0 : (uintptr_t)address - (uintptr_t)memory->data;
    if (offset > memory->size || size > memory->size - offset) {
        engine_violation("%zu bytes at %p overrun %s %p of %zu bytes", size, address, memory->kind->name,
                         handle_of(memory), memory->size);
        return false;
    }
    return true;
}

bool engine_use_memory(command *user, const void *address, size_t size, int tag)
{
    object *memory = engine_find_memory(address);
    if (!memory && !is_simulated(address)) {
        memory = engine_host_memory(address, size);
        engine_use(user, memory, tag);
        engine_unpin(memory);
        return true;
    }
    if (!check_usable(memory, address, size))
        return false;
    use_span(user, memory, span_of(memory, address, size), tag);
    return true;
}

bool engine_in_use(const object *used)
{
    return used->untagged_uses.first || used->tagged_uses.first;
}

void engine_require_idle(const object *used)
{
    if (!engine_in_use(used))
        return;
    const command *user = user_at(used->tagged_uses.last ? used->tagged_uses.last : used->untagged_uses.last);
    engine_violation("%s %p is in use: the host has not synchronised with a command of queue %p",
                     used->kind->name, handle_of(used), handle_of(&user->queue->base));
}

static bool follows_all(command *later, const list *uses)
{
    for (list_node *node = uses->last; node; node = node->previous)
        if (!precedes(user_at(node), later))
            return false;
    return true;
}

bool engine_follows_all_users(command *submitted, object *used)
{
    return follows_all(submitted, &used->tagged_uses) && follows_all(submitted, &used->untagged_uses);
}

static queue *find_queue(const void *handle)
{
    queue *special = engine_special_queue ? engine_special_queue(handle) : NULL;
    if (special)
        return special;
    object *found = engine_find(handle);
    return found && found->kind->enqueue ? (queue *)found : NULL;
}

size_t sim_pending(const void *handle)
{
    ENGINE_LOCKED;
    queue *found = find_queue(handle);
    if (found)
        return found->pending;
    object *dead = engine_find_dead(handle);
    return dead && dead->kind->enqueue ? ((queue *)dead)->pending : 0;
}

void sim_touch(const void *handle, const void *memory, int tag)
{
    ENGINE_LOCKED;
    queue *target = find_queue(handle);
    if (!target) {
        engine_violation("%p is no live queue or stream", handle);
        return;
    }
    if (!memory) {
        engine_violation("the memory is NULL");
        return;
    }
    command *touch = engine_command(COMMAND_WORK, NULL, 0);
    if (engine_use_memory(touch, memory, 0, tag)) {
        engine_take_planned_fault(touch);
        target->base.kind->enqueue(target, touch);
    }
    engine_drop(touch);
}

static object *allocation_under(object *view)
{
    while (view && view->backing)
        view = view->backing;
    return view;
}

static list_node *first_use(const list *uses, const use *span, int other_than_tag)
{
    list_node *node = uses->first;
    while (node && (CONTAINER_OF(node, use, node)->tag == other_than_tag ||
                    !overlap(CONTAINER_OF(node, use, node), span)))
        node = node->next;
    return node;
}

void sim_host_touch(const void *address, int tag)
{
    ENGINE_LOCKED;
    object *memory = engine_find_memory(address);
    if (is_simulated(address) && !check_usable(memory, address, 0))
        return;
    const use span = span_of(memory, address, 0);
    memory = allocation_under(memory ? memory : find_host_memory(address));
    if (!memory)
        return;

    list_node *conflict = tag ? first_use(&memory->untagged_uses, &span, -1) : NULL;
    conflict = conflict ? conflict : first_use(&memory->tagged_uses, &span, tag);
    if (conflict)
        engine_violation("%s %p: the host, as user %d, has not synchronised with user %d on queue %p",
                         memory->kind->name, handle_of(memory), tag, CONTAINER_OF(conflict, use, node)->tag,
                         handle_of(&user_at(conflict)->queue->base));
}

bool sim_in_use(const void *address)
{
    ENGINE_LOCKED;
    object *memory = engine_find_memory(address);
    if (!memory)
        memory = is_simulated(address) ? engine_find_dead(address) : find_host_memory(address);
    const use span = span_of(memory, address, 0);
    memory = allocation_under(memory);
    return memory &&
           (first_use(&memory->untagged_uses, &span, -1) || first_use(&memory->tagged_uses, &span, -1));
}
