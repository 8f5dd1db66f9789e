#include "setters.h"

#include "../engine/spares.h"
#include "../engine/state.h"

enum {
    MOST_DISPLACED = 1 << 10 /* since the threads that they belong to may have exited */
};

typedef struct {
    uint64_t thread;
    uint64_t value; /* a hash */
    site_id site;
    cl_uint index;
} setting;

typedef struct {
    setting *items;
    size_t count, capacity;
} settings;

typedef struct {
    settings current;   /* by index */
    settings displaced; /* what a thread last set, where another has set it since */
} kernel_setters;

static uint64_t hash_of(const unsigned char *value, size_t size)
{
    uint64_t hash = size;
    for (size_t done = 0; value && done < size; done += sizeof hash) {
        uint64_t word = 0;
        if (size - done >= sizeof word)
            memcpy(&word, value + done, sizeof word);
        else
            memcpy(&word, value + done, size - done);
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15U;
    }
    return hash;
}

static void add(settings *list, setting added)
{
    list->items = spare_grow(list->items, list->count, &list->capacity, sizeof added);
    list->items[list->count++] = added;
}

static void remove_at(settings *list, size_t position)
{
    memmove(&list->items[position], &list->items[position + 1], (--list->count - position) * sizeof(setting));
}

static void drop_setters(void *details)
{
    kernel_setters *setters = details;
    spare_give(setters->current.items, setters->current.capacity * sizeof(setting));
    spare_give(setters->displaced.items, setters->displaced.capacity * sizeof(setting));
    spare_give(setters, sizeof *setters);
}

static void displace(settings *displaced, setting old)
{
    for (size_t i = displaced->count; i-- > 0;)
        if (displaced->items[i].index == old.index && displaced->items[i].thread == state_thread())
            remove_at(displaced, i);
    if (displaced->count == MOST_DISPLACED)
        remove_at(displaced, 0);
    add(displaced, old);
}

void setters_note(visit *current, object *kernel, cl_uint index, const void *value, size_t size)
{
    kernel_setters *setters = object_details(kernel, sizeof *setters, drop_setters);
    while (setters->current.count <= index)
        add(&setters->current, (setting){0});
    setting *slot = &setters->current.items[index];
    if (slot->thread && slot->thread != state_thread())
        displace(&setters->displaced, *slot);
    /* A stack costs more than the rest, and a kernel of one thread never needs it. */
    *slot = (setting){state_thread(), hash_of(value, size),
                      setters->displaced.count ? visit_site(current) : 0, index};
}

void setters_check_launch(visit *current, const object *kernel)
{
    const kernel_setters *setters = kernel->details;
    for (size_t i = 0; setters && i < setters->displaced.count; i++) {
        const setting *own = &setters->displaced.items[i];
        const setting *actual = &setters->current.items[own->index];
        if (own->thread == state_thread() && own->value != actual->value)
            visit_report(current, kernel, PROBLEM_FOREIGN_ARGUMENT, actual->site);
    }
}
