/* Divides slabs into pieces, and knows nothing of the memory that they stand for.
 *
 * A slab is used from its start, so it has a top, and holes below that. A request takes a hole that fits
 * well, and else the oldest slab's tail that has room. So a slab that was added for a miss changes nothing
 * before that point, and work that repeats meets no second miss. */
#ifndef GPUSCOPE_SPACE_H
#define GPUSCOPE_SPACE_H

#include "base/list.h"
#include "base/table.h"

enum {
    CLASS_BITS = 3, /* of classes to a doubling */
    CLASS_COUNT = 48 << CLASS_BITS
};

typedef struct gpuscope_piece gpuscope_piece;
typedef struct gpuscope_space gpuscope_space;

typedef struct gpuscope_slab {
    gpuscope_list link;
    gpuscope_space *space;
    char *start, *top, *end;
    uint64_t time; /* of the tail */
    gpuscope_piece *highest, *latest;
    gpuscope_piece *tree; /* of the pieces that searches have passed */
} gpuscope_slab;

struct gpuscope_piece {
    char *start;
    size_t size;
    gpuscope_piece *below, *above;
    gpuscope_slab *slab;
    bool is_hole, is_in_tree;

    /* Its taker may use these. */
    uint64_t time; /* of a hole: the latest of all that was merged into it */
    gpuscope_list link;
    gpuscope_node node;
    void *taker;
    const char *site;
    size_t asked;

    gpuscope_piece *branches[2]; /* in the tree: lower and higher */
};

#define PIECE_AT(at, member) CONTAINER_OF(at, gpuscope_piece, member)
#define SLAB_AT(at) CONTAINER_OF(at, gpuscope_slab, link)

struct gpuscope_space {
    size_t taken, extent, size; /* in bytes: of pieces, below the tops, and of slabs */
    gpuscope_list slabs;
    gpuscope_piece *spares;
    /* A bit for each class with holes. The lists of the others mean nothing. */
    uint64_t stocked[CLASS_COUNT / 64 + 2];
    gpuscope_list holes[CLASS_COUNT];
};

/* What a taker can use: room whose time is before `until`. */
typedef struct {
    uint64_t until;
    uint64_t oldest_refused; /* the time of room that would have served, or 0 */
} gpuscope_terms;

void gpuscope_add_slab(gpuscope_space *space, gpuscope_slab *slab, void *start, size_t size, uint64_t time);
/* Drops its pieces, which must be in no list of a taker's. */
void gpuscope_remove_slab(gpuscope_slab *slab);
/* With all that is in it. */
void gpuscope_move_slab(gpuscope_slab *slab, gpuscope_space *to);
/* Makes sure that the next carve or split has a piece. False without memory. */
bool gpuscope_add_spare(gpuscope_space *space);
void gpuscope_free_spares(gpuscope_space *space);

static inline bool reserve_piece(gpuscope_space *space)
{
    return space->spares || gpuscope_add_spare(space);
}

/* NULL if there is no room. The piece has the time of the room that it came from. */
gpuscope_piece *gpuscope_carve(gpuscope_space *space, size_t size, gpuscope_terms *terms);
/* A piece of no size at the top, to be extended. */
gpuscope_piece *gpuscope_start_piece(gpuscope_slab *slab);
/* Returns the upper `size` bytes of a taken piece, as another. */
gpuscope_piece *gpuscope_split(gpuscope_piece *piece, size_t size);
void gpuscope_free_piece(gpuscope_piece *piece, uint64_t time);
/* The piece or hole around an address in the slab, or NULL in its tail. Amortised O(log n). */
gpuscope_piece *gpuscope_piece_around(gpuscope_slab *slab, const char *address);

static inline bool can_extend(const gpuscope_piece *piece, size_t size)
{
    return !piece->above && size <= (size_t)(piece->slab->end - piece->slab->top);
}

/* Returns where the added bytes start. */
static inline char *extend(gpuscope_piece *piece, size_t size)
{
    gpuscope_slab *slab = piece->slab;
    char *added = slab->top;
    slab->top += size;
    piece->size += size;
    slab->space->taken += size;
    slab->space->extent += size;
    return added;
}

#endif
