/* arena_own and arena_try, which need no runtime. */
#include "harness.h"
#include "text.h"

typedef enum {
    LIBRARY_SUCCESS,
    LIBRARY_NOT_IMPLEMENTED = 2
} library_status;
typedef struct opaque *library_handle;

static char objects[4], order[16];
static size_t size_given;
static library_status next_status;

static library_status note(const void *handle, char step)
{
    CHECK(handle == objects);
    order[strlen(order)] = step;
    return next_status;
}

static library_status by_handle(library_handle handle)
{
    return note(handle, 'h');
}

static library_status by_const_handle(const struct opaque *handle)
{
    return note(handle, 'c');
}

static library_status by_address(library_handle *handle)
{
    return note(*handle, 'a');
}

static void by_address_without_status(library_handle *handle)
{
    note(*handle, 'v');
}

static int with_size(void *memory, size_t size)
{
    size_given = size;
    return (int)note(memory, 's');
}

static int by_number(int number)
{
    size_given = (size_t)number;
    return 0;
}

static gpuscope_arena *fresh_root(void)
{
    memset(order, 0, sizeof order);
    next_status = LIBRARY_SUCCESS;
    return quiet_root();
}

#define HANDLE ((library_handle)(void *)objects)

TEST(a_destroy_function_keeps_its_own_signature)
{
    gpuscope_arena *root = fresh_root();
    struct opaque *const handle = HANDLE;
    library_handle variable = handle;
    library_status (*const loaded)(const struct opaque *) = by_const_handle;
    CHECK(arena_own(root, handle, by_handle) == handle);
    arena_own(root, handle, loaded);
    arena_own(root, variable, by_address);
    arena_own(root, variable, by_address_without_status);
    variable = NULL;
    arena_own(root, objects, with_size, .size = 77);
    CHECK(arena_end(root) == GPUSCOPE_OK && size_given == 77 && !variable);
    CHECK_CONTAINS(order, "svach");

    root = fresh_root();
    arena_own(root, -7, by_number);
    CHECK(arena_end(root) == GPUSCOPE_OK && size_given == (size_t)-7);
}

TEST(a_destroy_function_that_fails_is_reported_and_keeps_what_is_under_it)
{
    gpuscope_arena *root = fresh_root();
    arena_own(root, HANDLE, by_handle, .name = "range");
    arena_own(root, objects, with_size, .name = "mapping");
    next_status = LIBRARY_NOT_IMPLEMENTED;
    CHECK(arena_end(root) == GPUSCOPE_LIBRARY_ERROR && claim_failures() == 2 && strcmp(order, "s") == 0);
    CHECK_CONTAINS(failure_log(), "mapping from " __FILE__);
    CHECK_CONTAINS(failure_log(), "its destroy function failed with status 2");

    root = fresh_root();
    arena_own(root, HANDLE, by_address_without_status);
    next_status = LIBRARY_NOT_IMPLEMENTED;
    CHECK_EQUAL(arena_end(root), GPUSCOPE_OK);
}

TEST(owning_null_does_nothing_and_a_failed_arena_still_owns)
{
    gpuscope_arena *root = fresh_root();
    CHECK(!arena_own(root, (library_handle)NULL, by_handle) && arena_status(root) == GPUSCOPE_OK);
    CHECK(!arena_own(root, (void *)NULL, with_size, .size = 9));
    CHECK_FAILURE(root, GPUSCOPE_OUT_OF_MEMORY, "the allocation of 9 bytes gave NULL");
    CHECK(arena_own(root, 3, by_number, .stream = root));
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "for arena_hip_own only");
    library_status (*const missing)(library_handle) = NULL;
    CHECK(!arena_own(root, HANDLE, missing));
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "the destroy function is NULL");
    arena_fail(root, "on purpose");
    CHECK(arena_own(root, HANDLE, by_handle));
    CHECK(arena_end(root) == GPUSCOPE_USER_ERROR && claim_failures() == 1 && strcmp(order, "h") == 0);
}

TEST(owning_twice_is_refused_and_costs_no_budget)
{
    gpuscope_arena *root = fresh_root();
    arena_set_budget(root, 200);
    CHECK(arena_own(root, HANDLE, by_handle, .size = 100) &&
          !arena_own(root, HANDLE, by_handle, .name = "again", .size = 100));
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "has an owner already");
    CHECK(arena_own(root, objects, with_size, .size = 100) && !arena_own(root, HANDLE, by_handle, .size = 1));
    CHECK_FAILURE(root, GPUSCOPE_INVALID, "has an owner already");
    CHECK(arena_end(root) == GPUSCOPE_OK && strcmp(order, "sh") == 0);
}

TEST(a_custom_resource_can_be_released_detached_and_moved)
{
    gpuscope_arena *root = fresh_root(), *from = arena_begin(root);
    arena_own(from, HANDLE, by_address);
    CHECK(arena_release(from, objects) == GPUSCOPE_OK && strcmp(order, "a") == 0);
    arena_own(from, HANDLE, by_address);
    CHECK_EQUAL(arena_detach(from, objects), GPUSCOPE_OK);
    arena_own(from, HANDLE, by_handle);
    arena_own(from, objects, with_size);
    CHECK(arena_move(from, root, objects) == GPUSCOPE_OK && arena_end(from) == GPUSCOPE_OK);
    CHECK(strcmp(order, "a") == 0);
    CHECK(arena_end(root) == GPUSCOPE_OK && strcmp(order, "ash") == 0);
}

TEST(the_name_of_a_kind_is_copied_and_stays_text)
{
    gpuscope_arena *root = fresh_root();
    char name[] = "a \"very\" long\nname of a \xc3\xa9 kind";
    arena_own(root, HANDLE, by_handle, .name = name, .size = 5);
    arena_own(root, objects, with_size, .name = name, .size = 6);
    memset(name, 'x', sizeof name - 1);
    const char *json = report_of(root, GPUSCOPE_JSON);
    CHECK(is_json(json));
    CHECK_CONTAINS(json, "\"kind\":\"a \\\"very\\\" long\\u000aname of a \xc3\xa9 kind\"");
    CHECK(!strstr(report_of(root, GPUSCOPE_TEXT), "\nname"));
    gpuscope_device_counters host;
    CHECK(arena_counters(root, &host, 1) == 1 && host.kind_count == 1 && host.kinds[0].bytes == 11);
    arena_reset(root);
    CHECK(arena_counters(root, &host, 1) == 1 && host.total.objects == 0 && host.kinds[0].bytes == 0);
    arena_end(root);
}

TEST(a_try_takes_any_librarys_status_and_does_not_name_it)
{
    gpuscope_arena *root = fresh_root();
    CHECK(arena_try(root, by_handle(HANDLE)));
    next_status = LIBRARY_NOT_IMPLEMENTED;
    CHECK(!arena_try(root, by_handle(HANDLE)) && !arena_try(root, by_handle(HANDLE)));
    CHECK(strcmp(order, "hh") == 0 && arena_native_error(root) == 2);
    CHECK_FAILURE(root, GPUSCOPE_LIBRARY_ERROR, "arena_try: by_handle(HANDLE) failed with status 2");
    const long long codes[] = {INT_MIN, 0x80000001U, 1LL << 32, -1};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        CHECK(!arena_try(root, codes[i]) && arena_native_error(root) != 0);
        CHECK_FAILURE(root, GPUSCOPE_LIBRARY_ERROR, "failed with status");
    }
    arena_end(root);
}
