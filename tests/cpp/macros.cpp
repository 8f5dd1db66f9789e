/* arena_try and arena_own in C++. */
#include "common.h"

struct session; /* as incomplete as a library's handle */

namespace
{
enum plain_status {
    PLAIN_OK,
    PLAIN_FAILED = 7
};

enum class ticket : uint64_t {
};

char storage;
session *const handle = reinterpret_cast<session *>(&storage);

/* What the destroy functions were given. */
uintptr_t destroyed;
size_t destroyed_size;

template <class Result, class Handle>
Result by_value(Handle given) noexcept
{
    destroyed = (uintptr_t)given;
    return static_cast<Result>(2);
}

template <class Result, class Handle>
Result by_address(Handle *given)
{
    return by_value<Result>(*given);
}

template <class Result>
Result with_size(void *given, size_t size)
{
    destroyed_size = size;
    return by_value<Result>(given);
}

void check_destroyed(gpuscope_arena *arena, uintptr_t expected, bool gives_status)
{
    destroyed = 0;
    CHECK_EQUAL(arena_reset(arena), gives_status ? GPUSCOPE_LIBRARY_ERROR : GPUSCOPE_OK);
    CHECK_EQUAL(destroyed, expected);
    CHECK_EQUAL(claim_failures(), gives_status);
    if (gives_status)
        CHECK_CONTAINS(failure_log(), "failed with status 2");
    clear_failure_log();
}

template <class Result>
void check_each_form(bool gives_status)
{
    const test_root t;
    const auto address = reinterpret_cast<uintptr_t>(handle);
    CHECK(arena_own(t.root, handle, (by_value<Result, session *>)) == handle);
    check_destroyed(t.root, address, gives_status);
    arena_own(t.root, handle, (by_value<Result, const void *>));
    check_destroyed(t.root, address, gives_status);
    arena_own(t.root, handle, (by_address<Result, session *>));
    check_destroyed(t.root, address, gives_status);
    destroyed_size = 0;
    arena_own(t.root, handle, with_size<Result>, .size = 96);
    check_destroyed(t.root, address, gives_status);
    CHECK_EQUAL(destroyed_size, 96);
}
} // namespace

TEST(a_try_takes_template_commas_and_any_status)
{
    const test_root t;
    CHECK(arena_try(t.root, returns<library_status, 0>()));
    CHECK(!arena_try(t.root, returns<library_status, 2>()));
    CHECK_EQUAL(arena_native_error(t.root), 2);
    CHECK_FAILURE(t.root, GPUSCOPE_LIBRARY_ERROR, "returns<library_status, 2>() failed with status 2");
    CHECK(!gpuscope_try(t.root, returns<plain_status, PLAIN_FAILED>()));
    CHECK_FAILURE(t.root, GPUSCOPE_LIBRARY_ERROR, "status 7");
    CHECK(!arena_try(t.root, returns<signed char, -3>()));
    CHECK_FAILURE(t.root, GPUSCOPE_LIBRARY_ERROR, "status -3");
}

TEST(a_try_makes_its_call_once_or_not_at_all)
{
    const test_root t;
    const gpuscope::arena scope(t.root);
    int calls = 0;
    const auto call = [&] { return static_cast<library_status>(calls++); };
    CHECK(arena_try(scope, call()));
    CHECK(!arena_try(scope, call()));
    CHECK(!arena_try(scope, call()));
    CHECK_EQUAL(calls, 2);
    CHECK_FAILURE(scope, GPUSCOPE_LIBRARY_ERROR, "call()");
}

TEST(each_form_of_destroy_function_gets_its_handle_and_is_checked)
{
    check_each_form<int>(true);
    check_each_form<unsigned>(true);
    check_each_form<plain_status>(true);
    check_each_form<library_status>(true);
}

TEST(a_destroy_function_need_give_no_status)
{
    check_each_form<void>(false);
}

TEST(a_destroy_function_can_be_a_variable_or_a_lambda)
{
    const test_root t;
    const auto address = reinterpret_cast<uintptr_t>(handle);
    int (*const loaded)(session *) = by_value<int, session *>;
    arena_own(t.root, handle, loaded);
    check_destroyed(t.root, address, true);
    arena_own(t.root, handle, [](session *given) { by_value<void>(given); });
    check_destroyed(t.root, address, false);
    const auto unmap = [](void *given, size_t size) { return with_size<library_status>(given, size); };
    arena_own(t.root, handle, unmap, .size = 5);
    check_destroyed(t.root, address, true);
    CHECK_EQUAL(destroyed_size, 5);
}

TEST(a_handle_can_be_an_integer_and_is_evaluated_once)
{
    const test_root t;
    int descriptor = 7;
    arena_own(t.root, descriptor++, (by_value<int, int>));
    check_destroyed(t.root, 7, true);
    arena_own(t.root, descriptor, (by_address<void, int>));
    check_destroyed(t.root, 8, false);
    arena_own(t.root, ticket{UINTPTR_MAX - 1}, (by_value<void, ticket>));
    check_destroyed(t.root, UINTPTR_MAX - 1, false);
    CHECK(!arena_own(t.root, 0, (by_value<int, int>)));
    check_destroyed(t.root, 0, false);
}

TEST(options_are_designated)
{
    const test_root t;
    const gpuscope::arena scope(t.root);
    arena_set_budget(scope, 100);
    arena_own(scope, malloc(1), free, .size = 4000, .is_view = true);
    arena_own(scope, malloc(1), free, .name = "table", .size = 100, .after = GPUSCOPE_AFTER_NOTHING);
    CHECK_REPORTED(scope, "table");
    CHECK_REPORTED(scope, "free");
    CHECK_EQUAL(arena_status(scope), GPUSCOPE_OK);
    arena_own(scope, malloc(1), free, .size = 1);
    CHECK_FAILURE(scope, GPUSCOPE_OVER_BUDGET, "arena_own");
}
