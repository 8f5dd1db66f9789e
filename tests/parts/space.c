/* The division of slabs, against a map of every unit. */
#include "pool/space.h"
#include "harness.h"

enum {
    UNITS = 1024,
    SLABS = 3,
    MOST_PIECES = 200
};

static char memory[SLABS][UNITS];

static void mark(const gpuscope_piece *piece, char from, char to)
{
    for (size_t i = 0; i < piece->size; i++) {
        CHECK_EQUAL(piece->start[i], from);
        piece->start[i] = to;
    }
}

static size_t longest_free_run(void)
{
    size_t longest = 0;
    for (size_t slab = 0; slab < SLABS; slab++) {
        for (size_t i = 0, run = 0; i < UNITS; i++) {
            run = memory[slab][i] ? 0 : run + 1;
            longest = run > longest ? run : longest;
        }
    }
    return longest;
}

static void open_space(gpuscope_space *space, gpuscope_slab *slabs)
{
    *space = (gpuscope_space){0};
    list_init(&space->slabs);
    for (size_t i = 0; i < SLABS; i++)
        gpuscope_add_slab(space, &slabs[i], memory[i], UNITS, 0);
}

static void close_space(gpuscope_space *space, gpuscope_slab *slabs)
{
    for (size_t i = 0; i < SLABS; i++)
        gpuscope_remove_slab(&slabs[i]);
    CHECK(space->size == 0 && space->taken == 0 && space->extent == 0);
    gpuscope_free_spares(space);
}

static gpuscope_piece *carve(gpuscope_space *space, size_t size, uint64_t until)
{
    return reserve_piece(space) ? gpuscope_carve(space, size, &(gpuscope_terms){until, 0}) : NULL;
}

TEST(pieces_never_overlap_and_free_room_is_always_merged)
{
    static gpuscope_space space;
    gpuscope_slab slabs[SLABS];
    gpuscope_piece *pieces[MOST_PIECES];
    uint64_t seed = 1;
    uint32_t count = 0;
    open_space(&space, slabs);
    for (int round = 0; round < 20000 && !has_failed_check(); round++) {
        const uint32_t choice = random_below(&seed, 9), some = count ? random_below(&seed, count) : 0;
        const size_t size = 1 + random_below(&seed, 2U << random_below(&seed, 8));
        if (choice < 4 && count < MOST_PIECES) {
            pieces[count] = carve(&space, size, 1);
            if (pieces[count])
                mark(pieces[count++], 0, 1);
            else
                CHECK(longest_free_run() < size);
        } else if (choice == 4 && count > 0 && count < MOST_PIECES && pieces[some]->size > 1 &&
                   reserve_piece(&space)) {
            pieces[count++] = gpuscope_split(pieces[some], pieces[some]->size / 2);
        } else if (count > 0) {
            gpuscope_piece *piece = pieces[some];
            CHECK(gpuscope_piece_around(piece->slab, piece->start + piece->size - 1) == piece);
            mark(piece, 1, 0);
            gpuscope_free_piece(piece, 0);
            pieces[some] = pieces[--count];
        }
    }
    while (count > 0) {
        mark(pieces[--count], 1, 0);
        gpuscope_free_piece(pieces[count], 0);
    }
    CHECK(space.taken == 0 && space.extent == 0);
    close_space(&space, slabs);
}

TEST(a_hole_that_fits_well_comes_before_any_tail_and_a_young_one_is_refused)
{
    static gpuscope_space space;
    gpuscope_slab slabs[SLABS];
    gpuscope_piece *holes[3];
    const size_t sizes[] = {100, 70, 66};
    open_space(&space, slabs);
    for (size_t i = 0; i < 3; i++) {
        holes[i] = carve(&space, sizes[i], 1);
        carve(&space, 1, 1);
    }
    for (size_t i = 0; i < 3; i++)
        gpuscope_free_piece(holes[i], i == 2 ? 9 : 3);
    CHECK(carve(&space, 65, 5)->start == memory[0] + 101);
    CHECK(carve(&space, 65, 10)->start == memory[0] + 172);
    CHECK(carve(&space, 65, 3)->start == memory[0] + 239);
    CHECK(carve(&space, UNITS, 1)->start == memory[1]);
    close_space(&space, slabs);
}
