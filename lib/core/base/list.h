/* A circular, doubly linked list through its members. The head's `next` is the oldest. */
#ifndef GPUSCOPE_LIST_H
#define GPUSCOPE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct gpuscope_list {
    struct gpuscope_list *prev, *next;
} gpuscope_list;

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define EMPTY_LIST(head)                                                                                     \
    {                                                                                                        \
        &(head), &(head)                                                                                     \
    }
#define LIST_FOR_EACH(at, head) for (gpuscope_list * (at) = (head)->next; (at) != (head); (at) = (at)->next)
#define LIST_FOR_EACH_NEWEST(at, head)                                                                       \
    for (gpuscope_list * (at) = (head)->prev; (at) != (head); (at) = (at)->prev)

static inline void list_init(gpuscope_list *head)
{
    head->prev = head->next = head;
}

static inline bool list_empty(const gpuscope_list *head)
{
    return head->next == head;
}

/* NOLINTBEGIN(clang-analyzer-*): it cannot see that a list is a ring, or that a removal changes the head */
static inline void list_insert(gpuscope_list *before, gpuscope_list *link)
{
    gpuscope_list *after = before->prev;
    link->prev = after;
    link->next = before;
    after->next = link;
    before->prev = link;
}

static inline void list_add_newest(gpuscope_list *head, gpuscope_list *link)
{
    list_insert(head, link);
}

static inline void list_add_oldest(gpuscope_list *head, gpuscope_list *link)
{
    list_insert(head->next, link);
}

/* Leaves the link as it is. */
static inline void list_unlink(const gpuscope_list *link)
{
    gpuscope_list *prev = link->prev, *next = link->next;
    prev->next = next;
    next->prev = prev;
}

/* Leaves the link empty, so removing it again is harmless. */
static inline void list_remove(gpuscope_list *link)
{
    list_unlink(link);
    list_init(link);
}

/* Takes the oldest member out, or returns NULL. */
static inline gpuscope_list *list_pop(gpuscope_list *head)
{
    gpuscope_list *oldest = list_empty(head) ? NULL : head->next;
    if (oldest)
        list_remove(oldest);
    return oldest;
}

/* Makes the members of `from` the newest of `head`. */
static inline void list_splice(gpuscope_list *head, gpuscope_list *from)
{
    if (list_empty(from))
        return;
    from->next->prev = head->prev;
    head->prev->next = from->next;
    from->prev->next = head;
    head->prev = from->prev;
    list_init(from);
}
/* NOLINTEND(clang-analyzer-*) */

#endif
