/* What the C++ tests share. */
#ifndef CPP_COMMON_H
#define CPP_COMMON_H

#include <gpuscope.hpp>

extern "C" {
#include "harness.h"
}

#include <string>

/* Another library's. */
enum class library_status {
    success,
    busy,
    broken
};

template <class Status, int value>
Status returns()
{
    return static_cast<Status>(value);
}

/* A quiet root, which must end well. */
struct test_root {
    gpuscope_arena *const root = quiet_root();

    test_root() = default;
    test_root(const test_root &) = delete;
    ~test_root()
    {
        CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
    }
};

inline std::string report_of(gpuscope_arena *arena)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    CHECK_EQUAL(arena_report(arena, file, GPUSCOPE_TEXT), GPUSCOPE_OK);
    CHECK_EQUAL(fclose(file), 0);
    std::string report(text, size);
    free(text);
    return report;
}

#define CHECK_REPORTED(arena, part) CHECK_CONTAINS(report_of(arena).c_str(), part)

/* One of the counters, over all devices. */
template <class Count>
size_t total(gpuscope_arena *arena, Count gpuscope_device_counters::*counter)
{
    gpuscope_device_counters devices[4];
    size_t sum = 0;
    for (size_t i = arena_counters(arena, devices, 4); i > 0; i--)
        sum += static_cast<size_t>(devices[i - 1].*counter);
    return sum;
}

/* `call` takes `count` elements, of `size` bytes in all: that fits a budget of that size, and no smaller one.
 * A count whose size would wrap around to 8 is refused, at the caller's line. */
#define CHECK_TYPED(root, size, call)                                                                        \
    do {                                                                                                     \
        gpuscope::arena scope(root);                                                                         \
        size_t count = 100;                                                                                  \
        arena_set_budget(scope, (size)-1);                                                                   \
        CHECK(!(call));                                                                                      \
        CHECK_FAILURE(scope, GPUSCOPE_OVER_BUDGET, GPUSCOPE_HERE ":");                                       \
        arena_set_budget(scope, size);                                                                       \
        CHECK(call);                                                                                         \
        scope = gpuscope::arena(root);                                                                       \
        count = SIZE_MAX / sizeof(double) + 2;                                                               \
        CHECK(!(call));                                                                                      \
        CHECK_FAILURE(scope, GPUSCOPE_OUT_OF_MEMORY, GPUSCOPE_HERE ":");                                     \
    } while (0)

#endif
