/* A host that exports none of gpuscope, and loads the plugin that PLUGIN names. */
#include "child.h"
#include "harness.h"
#include "plugin.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PATIENCE = 200,
    ROUNDS = 1000,
    WARM_UP = 100,
    SAMPLED = 100,
    /* Half of the smallest allocation. */
    TOLERATED_BYTES_PER_ROUND = 16
};

static const char *path;

static bool is_ours(const char *file)
{
    return strstr(file, "/libgpuscope-") || strcmp(file, path) == 0;
}

/* Drivers and loaders leak or crash when they are unloaded, so a host keeps them. */
static int keep_unless_ours(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size, (void)data;
    if (!is_ours(object->dlpi_name))
        dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return 0;
}

static int stop_at_ours(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size, (void)data;
    return is_ours(object->dlpi_name);
}

static const plugin_interface *load(void **handle)
{
    *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!*handle)
        printf("# %s\n", dlerror());
    REQUIRE(*handle && dl_iterate_phdr(stop_at_ours, NULL));
    const plugin_interface *plugin = dlsym(*handle, "plugin");
    REQUIRE(plugin);
    return plugin;
}

static void unload(void *handle)
{
    REQUIRE(dlclose(handle) == 0 && !dl_iterate_phdr(stop_at_ours, NULL));
}

static void *open_queue(void)
{
    void *handle;
    void *queue = load(&handle)->open_foreign_queue();
    dl_iterate_phdr(keep_unless_ours, NULL);
    unload(handle);
    REQUIRE(queue);
    return queue;
}

static void run_round(void *queue)
{
    void *handle;
    REQUIRE(load(&handle)->use(queue));
    unload(handle);
}

static long heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

/* A driver's threads free a little later, so single readings vary. A leak raises the least of them. */
static long least_heap_of_rounds(void *queue, int rounds)
{
    long least = LONG_MAX;
    for (int round = 0; round < rounds; round++) {
        run_round(queue);
        const long now = heap_bytes();
        least = now < least ? now : least;
    }
    return least;
}

static int run_all_rounds(void)
{
    void *queue = open_queue();
    least_heap_of_rounds(queue, WARM_UP);
    const long early = least_heap_of_rounds(queue, SAMPLED);
    least_heap_of_rounds(queue, ROUNDS - WARM_UP - 2 * SAMPLED);
    const long growth = least_heap_of_rounds(queue, SAMPLED) - early, apart = ROUNDS - WARM_UP - SAMPLED;
    printf("# the heap grew by %ld bytes in %ld rounds\n", growth, apart);

    void *handle;
    load(&handle)->close_foreign_queue(queue);
    unload(handle);
    return growth > TOLERATED_BYTES_PER_ROUND * apart;
}

TEST(a_plugin_is_loaded_used_and_unloaded_1000_times_with_flat_memory)
{
    SKIP_UNLESS(!SANITIZED, "a sanitizer replaces the heap that this measures");
    path = getenv("PLUGIN");
    if (CHECK(path))
        CHECK_EQUAL(in_child(run_all_rounds, PATIENCE), 0);
}

static int do_nothing(void)
{
    return 0;
}

static int fork_after_unloads(void)
{
    void *queue = open_queue();
    for (int round = 0; round < 3; round++) {
        run_round(queue);
        REQUIRE(in_child(do_nothing, PATIENCE) == 0);
    }
    return 0;
}

TEST(a_fork_after_an_unload_calls_nothing_that_is_gone)
{
    path = getenv("PLUGIN");
    if (CHECK(path))
        CHECK_EQUAL(in_child(fork_after_unloads, PATIENCE), 0);
}
