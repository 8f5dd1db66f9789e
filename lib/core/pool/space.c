/* Holes are listed by class of size, with a bitmap over the lists, as in TLSF. */
#include "space.h"
#include "base/cell.h"
#include "base/clock.h"

#include <stdlib.h>

enum {
    CLASSES_AS_GOOD = 2 << CLASS_BITS, /* up to four times the size */
    NEGLIGIBLE = 256 << 10,
    MOST_COMPARED = 16, /* holes, so that a search takes a constant time */
    NEAR_LATEST = 4     /* pieces */
};

static unsigned class_of(size_t size)
{
    const unsigned high = 63 - (unsigned)__builtin_clzll(size | 1 << CLASS_BITS) - CLASS_BITS;
    const unsigned class = (high << CLASS_BITS) + (unsigned)(size >> high);
    return class < CLASS_COUNT ? class : CLASS_COUNT - 1;
}

static uint64_t bit_of(unsigned class)
{
    return (uint64_t)1 << class % 64;
}

/* The first class from this one on that has holes, or CLASS_COUNT. */
static unsigned next_stocked(const gpuscope_space *space, unsigned class)
{
    for (; class < CLASS_COUNT; class = (class | 63) + 1) {
        const uint64_t bits = space->stocked[class / 64] >> class % 64;
        if (bits)
            return class + (unsigned)__builtin_ctzll(bits);
    }
    return CLASS_COUNT;
}

/* A bit for this class and for each of the next ones. */
static uint64_t stocked_from(const gpuscope_space *space, unsigned class)
{
    const uint64_t *words = &space->stocked[class / 64];
    return words[0] >> class % 64 | words[1] << 1 << (63 - class % 64);
}

static inline bool is_lower(const gpuscope_piece *a, const gpuscope_piece *b)
{
    return (uintptr_t)a->start < (uintptr_t)b->start;
}

/* The first few of a class are its lowest, in order. */
static void list_hole(gpuscope_space *space, gpuscope_piece *hole)
{
    const unsigned class = class_of(hole->size);
    if (!(space->stocked[class / 64] & bit_of(class)))
        list_init(&space->holes[class]);
    space->stocked[class / 64] |= bit_of(class);
    gpuscope_list *const head = &space->holes[class], *before = head->next;
    for (unsigned left = hole->size > NEGLIGIBLE ? MOST_COMPARED : 0;
         left > 0 && before != head && is_lower(PIECE_AT(before, link), hole); left--)
        before = before->next;
    list_insert(before, &hole->link);
    hole->is_hole = true;
}

static void unlist_hole(gpuscope_space *space, gpuscope_piece *hole)
{
    if (hole->link.prev == hole->link.next) {
        const unsigned class = (unsigned)(hole->link.next - space->holes);
        space->stocked[class / 64] &= ~bit_of(class);
    }
    list_remove(&hole->link);
    hole->is_hole = false;
}

bool gpuscope_add_spare(gpuscope_space *space)
{
    if ((space->spares = malloc(sizeof *space->spares)))
        space->spares->above = NULL;
    return space->spares != NULL;
}

void gpuscope_free_spares(gpuscope_space *space)
{
    for (gpuscope_piece *spare; (spare = space->spares); free(spare))
        space->spares = spare->above;
}

/* Few pieces are ever sought by address, so only searches add to the tree. It is a treap. */

static uint64_t priority_of(const gpuscope_piece *piece)
{
    return hash_of_pair((uintptr_t)piece, (uintptr_t)piece >> 12);
}

static void add_to_tree(gpuscope_piece *piece)
{
    gpuscope_piece **place = &piece->slab->tree;
    while (*place && priority_of(*place) > priority_of(piece))
        place = &(*place)->branches[piece->start > (*place)->start];
    gpuscope_piece **ends[] = {&piece->branches[0], &piece->branches[1]};
    for (gpuscope_piece *at = *place; at;) {
        const bool is_higher = at->start > piece->start;
        *ends[is_higher] = at;
        ends[is_higher] = &at->branches[!is_higher];
        at = *ends[is_higher];
    }
    *ends[0] = *ends[1] = NULL;
    *place = piece;
    piece->is_in_tree = true;
}

__attribute__((noinline)) static void remove_from_tree(const gpuscope_piece *piece)
{
    gpuscope_piece **place = &piece->slab->tree, *left[] = {piece->branches[0], piece->branches[1]};
    while (*place != piece)
        place = &(*place)->branches[piece->start > (*place)->start];
    while (left[0] && left[1]) {
        const bool is_higher = priority_of(left[1]) > priority_of(left[0]);
        *place = left[is_higher];
        place = &left[is_higher]->branches[!is_higher];
        left[is_higher] = *place;
    }
    *place = left[0] ? left[0] : left[1];
}

/* `below` may be NULL only in an empty slab. */
static gpuscope_piece *insert_above(gpuscope_slab *slab, gpuscope_piece *below, char *start, size_t size)
{
    gpuscope_piece *piece = slab->space->spares;
    slab->space->spares = piece->above;
    piece->start = start;
    piece->size = size;
    piece->slab = slab;
    piece->is_hole = piece->is_in_tree = false;
    piece->below = below;
    piece->above = below ? below->above : NULL;
    *(piece->above ? &piece->above->below : &slab->highest) = piece;
    if (below)
        below->above = piece;
    return piece;
}

static void drop(gpuscope_piece *piece)
{
    gpuscope_slab *slab = piece->slab;
    *(piece->above ? &piece->above->below : &slab->highest) = piece->below;
    if (piece->below)
        piece->below->above = piece->above;
    if (slab->latest == piece)
        slab->latest = piece->below;
    if (piece->is_in_tree)
        remove_from_tree(piece);
    if (MOST_SPARE_CELLS == 0 && slab->space->spares) {
        free(piece);
        return;
    }
    piece->above = slab->space->spares;
    slab->space->spares = piece;
}

void gpuscope_add_slab(gpuscope_space *space, gpuscope_slab *slab, void *start, size_t size, uint64_t time)
{
    *slab = (gpuscope_slab){
        .space = space, .start = start, .top = start, .end = (char *)start + size, .time = time};
    list_add_newest(&space->slabs, &slab->link);
    space->size += size;
}

void gpuscope_remove_slab(gpuscope_slab *slab)
{
    gpuscope_space *space = slab->space;
    for (gpuscope_piece *piece; (piece = slab->highest); drop(piece)) {
        if (piece->is_hole)
            unlist_hole(space, piece);
        else
            space->taken -= piece->size;
    }
    list_remove(&slab->link);
    space->extent -= (size_t)(slab->top - slab->start);
    space->size -= (size_t)(slab->end - slab->start);
}

void gpuscope_move_slab(gpuscope_slab *slab, gpuscope_space *to)
{
    gpuscope_space *from = slab->space;
    const size_t extent = (size_t)(slab->top - slab->start), size = (size_t)(slab->end - slab->start);
    size_t taken = extent;
    for (gpuscope_piece *piece = slab->highest; piece; piece = piece->below) {
        if (piece->is_hole) {
            unlist_hole(from, piece);
            list_hole(to, piece);
            taken -= piece->size;
        }
    }
    from->taken -= taken;
    from->extent -= extent;
    from->size -= size;
    to->taken += taken;
    to->extent += extent;
    to->size += size;
    list_remove(&slab->link);
    list_add_newest(&to->slabs, &slab->link);
    slab->space = to;
}

static bool accepts(gpuscope_terms *terms, uint64_t time)
{
    if (time >= terms->until && (terms->oldest_refused == 0 || time < terms->oldest_refused))
        terms->oldest_refused = time;
    return time < terms->until;
}

static inline gpuscope_piece *first_fit(gpuscope_list *holes, size_t size, gpuscope_terms *terms)
{
    unsigned compared = 0;
    for (gpuscope_list *at = holes->next; at != holes && compared++ < MOST_COMPARED; at = at->next) {
        if (PIECE_AT(at, link)->size >= size && accepts(terms, PIECE_AT(at, link)->time))
            return PIECE_AT(at, link);
    }
    return NULL;
}

/* The lowest of the holes that fit about as well as any. The very best would scatter long-lived pieces, and
 * make how far they reach a matter of luck. */
static gpuscope_piece *best_hole(gpuscope_space *space, size_t size, gpuscope_terms *terms)
{
    unsigned class = class_of(size);
    gpuscope_piece *best = NULL;
    while (!best && (class = next_stocked(space, class)) < CLASS_COUNT)
        best = first_fit(&space->holes[class ++], size, terms);
    if (!best || size <= NEGLIGIBLE)
        return best;
    for (uint64_t others = stocked_from(space, class) & ((1U << CLASSES_AS_GOOD) - 1); others;
         others &= others - 1) {
        gpuscope_piece *hole = PIECE_AT(space->holes[class + (unsigned)__builtin_ctzll(others)].next, link);
        best = is_lower(hole, best) && hole->time < terms->until ? hole : best;
    }
    return best;
}

gpuscope_piece *gpuscope_split(gpuscope_piece *piece, size_t size)
{
    piece->size -= size;
    gpuscope_piece *upper = insert_above(piece->slab, piece, piece->start + piece->size, size);
    upper->time = piece->time;
    return upper;
}

gpuscope_piece *gpuscope_start_piece(gpuscope_slab *slab)
{
    gpuscope_piece *piece = insert_above(slab, slab->highest, slab->top, 0);
    piece->time = slab->time;
    return slab->latest = piece;
}

static gpuscope_piece *carve_tail(gpuscope_space *space, size_t size, gpuscope_terms *terms)
{
    LIST_FOR_EACH (at, &space->slabs) {
        gpuscope_slab *slab = SLAB_AT(at);
        if (size <= (size_t)(slab->end - slab->top) && accepts(terms, slab->time)) {
            gpuscope_piece *piece = gpuscope_start_piece(slab);
            extend(piece, size);
            return piece;
        }
    }
    return NULL;
}

gpuscope_piece *gpuscope_carve(gpuscope_space *space, size_t size, gpuscope_terms *terms)
{
    gpuscope_piece *piece = space->extent - space->taken >= size ? best_hole(space, size, terms) : NULL;
    if (!piece)
        return carve_tail(space, size, terms);
    unlist_hole(space, piece);
    if (piece->size > size)
        list_hole(space, gpuscope_split(piece, piece->size - size));
    space->taken += size;
    return piece->slab->latest = piece;
}

static void absorb(gpuscope_piece *piece, gpuscope_piece *neighbour)
{
    if (!neighbour || !neighbour->is_hole)
        return;
    unlist_hole(piece->slab->space, neighbour);
    char *start = neighbour == piece->below ? neighbour->start : piece->start;
    piece->size += neighbour->size;
    piece->time = later_of(piece->time, neighbour->time);
    drop(neighbour);
    /* Only now, since no two in the tree may have one start. */
    piece->start = start;
}

void gpuscope_free_piece(gpuscope_piece *piece, uint64_t time)
{
    gpuscope_slab *slab = piece->slab;
    slab->space->taken -= piece->size;
    piece->time = time;
    absorb(piece, piece->below);
    absorb(piece, piece->above);
    if (piece->above) {
        list_hole(slab->space, piece);
        return;
    }
    slab->top = piece->start;
    slab->time = later_of(slab->time, piece->time);
    slab->space->extent -= piece->size;
    drop(piece);
}

static bool covers(const gpuscope_piece *piece, const char *address)
{
    return address >= piece->start && address < piece->start + piece->size;
}

static gpuscope_piece *toward(const gpuscope_piece *piece, const char *address)
{
    return address < piece->start ? piece->below : piece->above;
}

gpuscope_piece *gpuscope_piece_around(gpuscope_slab *slab, const char *address)
{
    if (address >= slab->top)
        return NULL;
    gpuscope_piece *piece = slab->latest ? slab->latest : slab->highest;
    for (int steps = 0; steps < NEAR_LATEST && !covers(piece, address); steps++)
        piece = toward(piece, address);
    for (gpuscope_piece *at = slab->tree; at && !covers(piece, address);
         at = at->branches[address > at->start])
        piece = at;
    for (; !covers(piece, address); piece = toward(piece, address)) {
        if (!piece->is_in_tree)
            add_to_tree(piece);
    }
    return slab->latest = piece;
}
