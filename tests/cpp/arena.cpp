/* gpuscope::arena. */
#include "common.h"

#include <cstdlib>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

namespace
{
struct plugin {
    gpuscope::arena arena;

    explicit plugin(gpuscope_arena *parent) : arena(parent)
    {
    }
};

static_assert(!std::is_copy_constructible_v<plugin> && !std::is_constructible_v<plugin, plugin &>);
static_assert(!std::is_copy_assignable_v<gpuscope::arena>);
static_assert(std::is_nothrow_move_constructible_v<plugin> && std::is_nothrow_move_assignable_v<plugin>);
static_assert(std::is_convertible_v<const gpuscope::arena &, gpuscope_arena *>);
static_assert(!std::is_convertible_v<gpuscope::arena, gpuscope_arena *>);
static_assert(!std::is_convertible_v<gpuscope_arena *, gpuscope::arena>);

void count_end(gpuscope_arena *arena, int &ends)
{
    arena_defer(
        arena, [](void *count) { ++*static_cast<int *>(count); }, &ends);
}

/* A call on an arena that has ended has no handler to tell. */
template <class Body>
long bytes_on_stderr(Body body)
{
    FILE *file = tmpfile();
    const int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    body();
    dup2(saved, STDERR_FILENO);
    close(saved);
    const long bytes = lseek(fileno(file), 0, SEEK_END);
    CHECK_EQUAL(fclose(file), 0);
    return bytes;
}
} // namespace

TEST(a_destructor_ends_a_root_and_a_child)
{
    int root_ends = 0, child_ends = 0;
    {
        const gpuscope::arena root;
        count_end(root, root_ends);
        count_end(gpuscope::arena(root.get()).get(), child_ends);
        CHECK_EQUAL(child_ends, 1);
        CHECK_EQUAL(root_ends, 0);
    }
    CHECK_EQUAL(root_ends, 1);
}

TEST(an_arena_made_from_another_is_its_child)
{
    int ends = 0;
    gpuscope::arena parent;
    const gpuscope::arena child = parent.child();
    count_end(child, ends);
    CHECK(child.get() != parent.get());
    CHECK_EQUAL(arena_end(parent), GPUSCOPE_OK);
    CHECK_EQUAL(ends, 1);
}

TEST(members_keep_their_contents_while_they_move)
{
    const test_root t;
    int ends = 0;
    std::vector<plugin> plugins;
    for (int i = 0; i < 100; i++) {
        count_end(plugins.emplace_back(t.root).arena, ends);
        plugins.shrink_to_fit();
    }
    CHECK_EQUAL(ends, 0);
    plugins.erase(plugins.begin());
    CHECK_EQUAL(ends, 1);
    std::thread([moved = std::move(plugins)] { CHECK_EQUAL(moved.size(), 99); }).join();
    CHECK_EQUAL(ends, 100);
}

TEST(an_assignment_ends_the_old_arena_at_once)
{
    const test_root t;
    int old_ends = 0, new_ends = 0;
    gpuscope::arena kept(t.root), other(t.root);
    count_end(kept, old_ends);
    count_end(other, new_ends);
    kept = std::move(other);
    CHECK_EQUAL(old_ends, 1);
    CHECK(!other.get()); /* NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move) */
    gpuscope::arena &same = kept;
    kept = std::move(same);
    CHECK_EQUAL(new_ends, 0);
    CHECK_EQUAL(arena_end(kept), GPUSCOPE_OK);
    CHECK_EQUAL(new_ends, 1);
}

TEST(an_earlier_end_leaves_the_destructor_silent)
{
    int ends = 0;
    const long bytes = bytes_on_stderr([&] {
        gpuscope::arena root;
        const gpuscope::arena by_hand = root.child(), later = root.child(), by_root(root.get());
        for (const gpuscope::arena *arena : {&by_hand, &later, &by_root})
            count_end(*arena, ends);
        CHECK_EQUAL(arena_end(by_hand), GPUSCOPE_OK);
        CHECK_EQUAL(arena_end_async(later), GPUSCOPE_OK);
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    });
    CHECK_EQUAL(bytes, 0);
    CHECK_EQUAL(ends, 3);
    CHECK(bytes_on_stderr([] {
              const gpuscope::arena root;
              arena_end(root);
              arena_end(root);
          }) > 0);
}

TEST(a_member_outlives_the_last_root)
{
    int ends = 0;
    gpuscope_arena *root = quiet_root();
    const plugin late(root);
    count_end(late.arena, ends);
    arena_fail(late.arena, "too late");
    CHECK_EQUAL(arena_end(root), GPUSCOPE_USER_ERROR);
    CHECK_EQUAL(ends, 1);
    CHECK_CONTAINS(arena_message(late.arena), "too late");
    CHECK_EQUAL(claim_failures(), 1);
}

TEST(a_failure_reaches_the_parent_unless_an_end_returned_it)
{
    gpuscope_arena *root = quiet_root();
    {
        const gpuscope::arena told(root);
        arena_fail(told, "told");
        CHECK_EQUAL(arena_end(told), GPUSCOPE_USER_ERROR);
        CHECK_CONTAINS(arena_message(told), "told");
    }
    CHECK_EQUAL(arena_reset(root), GPUSCOPE_OK);
    try {
        const gpuscope::arena untold(root);
        arena_fail(untold, "untold");
        throw 1;
    } catch (int) {
        CHECK_EQUAL(arena_status(root), GPUSCOPE_OK);
    }
    CHECK_EQUAL(arena_end(root), GPUSCOPE_USER_ERROR);
    CHECK_EQUAL(claim_failures(), 2);
}

TEST(a_report_names_the_line_that_began_it)
{
    /* clang-format off */
    gpuscope::arena root; CHECK_REPORTED(root, GPUSCOPE_HERE);
    const gpuscope::arena child = root.child(); CHECK_REPORTED(root, GPUSCOPE_HERE);
    const gpuscope::arena third(child.get()); CHECK_REPORTED(root, GPUSCOPE_HERE);
    /* clang-format on */
}

TEST(a_long_path_keeps_its_end)
{
    const std::string path = std::string(5000, 'a') + "/kernel.cpp";
    const gpuscope::arena root(gpuscope::site{path.c_str(), UINT_MAX});
    CHECK_REPORTED(root, "aaa/kernel.cpp:4294967295");
}
