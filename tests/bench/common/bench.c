#include "bench.h"
#include "backend.h"

#include <stdarg.h>
#include <stdlib.h>

bench_options options = {.rounds = USUAL_ROUNDS};

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    /* A driver's exit hooks may crash while work is still queued. */
    _Exit(EXIT_FAILURE);
}

void *need(void *handle)
{
    if (!handle)
        die("an allocation failed");
    return handle;
}

size_t scaled(size_t full)
{
    return options.quick ? (full + 49) / 50 : full;
}

/* Knuth's MMIX generator. */
double random_unit(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(*seed >> 11) * 0x1p-53;
}

size_t random_below(uint64_t *seed, size_t limit)
{
    return (size_t)(random_unit(seed) * (double)limit);
}

static void die_of_failure(gpuscope_status status, int native_error, const char *message, void *data)
{
    (void)status, (void)native_error, (void)data;
    die("%s", message);
}

gpuscope_arena *begin_root(void)
{
    gpuscope_arena *root = arena_begin(NULL);
    arena_set_handler(root, die_of_failure, NULL);
    if (backend.enter)
        backend.enter(root);
    return root;
}

gpuscope_device_counters read_counters(const gpuscope_arena *arena)
{
    gpuscope_device_counters devices[4], sum = {0};
    const size_t count = arena_counters(arena, devices, COUNT(devices));
    for (size_t i = 0; i < count && i < COUNT(devices); i++) {
        sum.total.peak_bytes += devices[i].total.peak_bytes;
        sum.pool_hits += devices[i].pool_hits;
        sum.pool_misses += devices[i].pool_misses;
        sum.pool_bytes += devices[i].pool_bytes;
        sum.waits += devices[i].waits;
    }
    return sum;
}
