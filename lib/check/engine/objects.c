#include "objects.h"

#include <string.h>

#include "../grow.h"
#include "record.h"
#include "spares.h"
#include "state.h"

enum {
    FIRST_BUCKETS = 1 << 10,
    MOST_GRAVES = 1 << 11,
};

static object **buckets;
static size_t bucket_count;
static size_t listed_count;

/* Listed objects that are gone, oldest first. By kind, so that a stream of events pushes out nothing else. */
static TAILQ_HEAD(, object) graves[KIND_COUNT];
static size_t grave_counts[KIND_COUNT];

static bool distrusted[KIND_COUNT];

static object **bucket_of(const void *handle)
{
    return &buckets[hash_of_address(handle) & (bucket_count - 1)];
}

static void put_in_bucket(object *item)
{
    item->next_in_bucket = *bucket_of(item->handle);
    *bucket_of(item->handle) = item;
}

static void double_buckets(void)
{
    object **old = buckets;
    size_t old_count = bucket_count;
    bucket_count = old_count ? 2 * old_count : FIRST_BUCKETS;
    buckets = must_have(calloc(bucket_count, sizeof(object *)));
    for (size_t i = 0; i < old_count; i++)
        for (object *item = old[i], *next; item; item = next) {
            next = item->next_in_bucket;
            put_in_bucket(item);
        }
    free(old);
}

static object *find_listed(object_kind kind, const void *handle)
{
    object *item = buckets ? *bucket_of(handle) : NULL;
    while (item && (item->handle != handle || item->kind != kind))
        item = item->next_in_bucket;
    return item;
}

object *object_find(object_kind kind, const void *handle)
{
    object *item = find_listed(kind, handle);
    return item && distrusted[kind] && object_is_gone(item) && !item->quarantined ? NULL : item;
}

object *object_find_alive(object_kind kind, const void *handle)
{
    object *item = find_listed(kind, handle);
    return item && !object_is_gone(item) ? item : NULL;
}

static void leave_grave(object *item)
{
    if (!object_is_gone(item))
        return;
    TAILQ_REMOVE(&graves[item->kind], item, grave);
    grave_counts[item->kind]--;
}

static void unlist(object *item)
{
    object **link = bucket_of(item->handle);
    while (*link != item)
        link = &(*link)->next_in_bucket;
    *link = item->next_in_bucket;
    listed_count--;
    item->listed = false;
    leave_grave(item);
    object_unpin(item);
}

// NOLINTBEGIN(misc-no-recursion): only as deep as image, sub-buffer, buffer, context, sub-device
static void let_go_of_parts(object *item)
{
    /* A HIP device never goes, and it tells whose quarantine the object is in. */
    if (item->context && item->context->kind != KIND_HIP_DEVICE)
        item->context = NULL;
    for (size_t i = 0; i < item->kept.count; i++)
        object_drop_keeper(item->kept.items[i]);
    object_list_clear(&item->kept);
    recording_clear(item);
    object_list_clear(&item->indirect);
    history_clear(&item->barriers);
    /* The quarantine still has to know when freed memory falls idle. */
    if (!item->needs_wait && !item->quarantined)
        history_clear(&item->commands);
    /* Releasing does not unmap, so their tallies stand. */
    free(item->mappings);
    item->mappings = NULL;
    item->mapping_count = 0;
    if (item->under)
        item->under->views--;
    object_unpin(item->under);
    item->under = NULL;
    free(item->scratch);
    item->scratch = NULL;
    if (item->details)
        item->drop_details(item->details);
    item->details = NULL;
}

static void bury_if_gone(object *item)
{
    if (!object_is_gone(item))
        return;
    let_go_of_parts(item);
    if (!item->listed)
        return;
    if (grave_counts[item->kind] == 0)
        TAILQ_INIT(&graves[item->kind]);
    else if (grave_counts[item->kind] == MOST_GRAVES)
        unlist(TAILQ_FIRST(&graves[item->kind]));
    TAILQ_INSERT_TAIL(&graves[item->kind], item, grave);
    grave_counts[item->kind]++;
}

void object_drop_keeper(object *item)
{
    item->keepers--;
    bury_if_gone(item);
}
// NOLINTEND(misc-no-recursion)

static void count_as_held(object *item, site_id retained)
{
    item->leak = record_add((ledger_case){PROBLEM_LEAK, item->kind, item->made, retained, 0}, item->size);
}

static object *enlist(object_kind kind, const void *handle)
{
    object *previous = find_listed(kind, handle);
    if (previous)
        object_forget(previous);
    if (listed_count == bucket_count)
        double_buckets();
    object *item = spare_take(sizeof *item);
    *item = (object){.handle = handle, .kind = kind, .pins = 1, .listed = true};
    put_in_bucket(item);
    listed_count++;
    return item;
}

object *object_create(object_kind kind, const void *handle, size_t size, site_id site)
{
    object *item = enlist(kind, handle);
    item->size = size;
    item->references = 1;
    item->made = site;
    count_as_held(item, 0);
    return item;
}

object *object_create_implicit(object_kind kind, const void *handle)
{
    object *item = enlist(kind, handle);
    item->keepers = 1;
    return item;
}

void object_retain(object *item, site_id site)
{
    ledger_tally *tallies = record_ledger()->tallies;
    const tally_id before = item->leak;
    /* First, so that an exit in between does not find it in no tally. */
    count_as_held(item, site);
    if (item->references) {
        record_subtract(before, item->size);
        tallies[before].extra_references -= item->references - 1;
    }
    tallies[item->leak].extra_references += item->references++;
}

void object_release(object *item, site_id site)
{
    if (--item->references) {
        record_ledger()->tallies[item->leak].extra_references--;
        return;
    }
    record_subtract(item->leak, item->size);
    item->released = site;
    bury_if_gone(item);
}

void object_undo_release(object *item)
{
    leave_grave(item);
    object_retain(item, 0);
}

void object_forget(object *item)
{
    item->pins++;
    item->is_forgotten = item->references > 0;
    unlist(item);
    while (item->references)
        object_release(item, 0);
    object_unpin(item);
}

void object_vouch(object_kind kind, const void *handle)
{
    object *item = find_listed(kind, handle);
    if (item && object_is_gone(item))
        unlist(item);
}

void objects_distrust(object_kind kind)
{
    distrusted[kind] = true;
}

bool objects_are_distrusted(object_kind kind)
{
    return distrusted[kind];
}

void objects_release_all_in(const object *context, site_id site)
{
    object_list held = {0};
    for (size_t i = 0; i < bucket_count; i++)
        for (object *item = buckets[i]; item; item = item->next_in_bucket)
            if (item->context == context && item->references)
                object_list_add(&held, item);
    for (size_t i = 0; i < held.count; i++)
        object_release(held.items[i], site);
    object_list_clear(&held);
}

void *object_details(object *item, size_t size, void (*drop)(void *))
{
    if (!item->details) {
        item->details = memset(spare_take(size), 0, size);
        item->drop_details = drop;
    }
    return item->details;
}

void object_set_under(object *view, object *under)
{
    view->under = object_pin(under);
    if (under) {
        under->views++;
        under->last_view = view->made;
        under->is_registered = view->kind == KIND_REGISTRATION;
    }
}

void object_keep(object *keeper, object *kept)
{
    if (!kept || object_is_gone(kept))
        return;
    object_list_add(&keeper->kept, kept);
    object_add_keeper(kept);
    if (!keeper->context)
        keeper->context = kept->kind == KIND_CONTEXT ? kept : kept->context;
}

void object_add_keeper(object *item)
{
    item->keepers++;
}

object *object_pin(object *item)
{
    if (item)
        item->pins++;
    return item;
}

void object_unpin(object *item)
{
    if (!item || --item->pins)
        return;
    history_clear(&item->commands);
    spare_give(item, sizeof *item);
}

void object_list_set(object_list *list, size_t position, object *item)
{
    if (!item && position >= list->count)
        return;
    while (list->count <= position) {
        list->items = spare_grow(list->items, list->count, &list->capacity, sizeof(object *));
        list->items[list->count++] = NULL;
    }
    object_pin(item);
    object_unpin(list->items[position]);
    list->items[position] = item;
}

void object_list_add(object_list *list, object *item)
{
    object_list_set(list, list->count, item);
}

void object_list_clear(object_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        object_unpin(list->items[i]);
    spare_give(list->items, list->capacity * sizeof(object *));
    *list = (object_list){0};
}

void recording_add(object *recording, object *item)
{
    if (item->last_recorder != recording)
        object_list_add(&recording->arguments, item);
    item->last_recorder = recording;
}

void recording_add_all(object *recording, const object *source)
{
    for (size_t i = 0; source && i < source->arguments.count; i++)
        recording_add(recording, source->arguments.items[i]);
}

void recording_clear(object *recording)
{
    for (size_t i = 0; i < recording->arguments.count; i++)
        if (recording->arguments.items[i] && recording->arguments.items[i]->last_recorder == recording)
            recording->arguments.items[i]->last_recorder = NULL;
    object_list_clear(&recording->arguments);
}

IN_FORKED_CHILD(disown_objects)
{
    buckets = NULL;
    bucket_count = listed_count = 0;
    memset(grave_counts, 0, sizeof grave_counts);
}
