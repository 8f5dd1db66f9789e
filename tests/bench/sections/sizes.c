/* The pool's hits and its size, when the sizes change. Cold misses count. */
#include "frame.h"
#include "table.h"

#include <math.h>

enum {
    SCOPES = 4000
};

typedef struct {
    uint64_t seed;
    double progress; /* of the run, from 0 to 1 */
    size_t block;
} moment;

typedef struct {
    const char *name;
    double (*size)(moment *at);
    bool count_varies;
} workload;

static double log_uniform(uint64_t *seed, double least, double most)
{
    return least * pow(most / least, random_unit(seed));
}

static double random_logarithm(moment *at)
{
    return log_uniform(&at->seed, 256, 16 * MIB);
}

static double random_uniform(moment *at)
{
    return 1 + random_unit(&at->seed) * 4 * MIB;
}

static double heavy_tail(moment *at)
{
    return fmin(16 * KIB / (1 - random_unit(&at->seed)), 64 * MIB);
}

/* The temporaries of one image: planes of 1 to 4 bytes a pixel, at four scales. */
static double plane(const moment *at, double pixels)
{
    return pixels * (double)(at->block % 4 + 1) / (double)(1U << at->block / 4 * 2);
}

static double growing_steadily(moment *at)
{
    return plane(at, 64 * KIB + at->progress * 4 * MIB);
}

static double growing_by_ratio(moment *at)
{
    return plane(at, 64 * KIB * pow(64, at->progress));
}

static double shrinking(moment *at)
{
    return plane(at, 4 * MIB / pow(64, at->progress));
}

static double phased_images(moment *at)
{
    uint64_t phase = (uint64_t)(at->progress * 40) * 7919;
    random_unit(&phase);
    return plane(at, log_uniform(&phase, 16 * KIB, 4 * MIB));
}

static double phased_ranges(moment *at)
{
    static const double least[] = {KIB, MIB, 32 * KIB, 4 * MIB};
    const double low = least[(size_t)(at->progress * 20) % COUNT(least)];
    return log_uniform(&at->seed, low, 4 * low);
}

static const workload workloads[] = {
    {"random: log-uniform, 256 B to 16 MiB", random_logarithm, false},
    {"random: uniform to 4 MiB, 1 to 16 blocks", random_uniform, true},
    {"random: Pareto, 16 KiB to 64 MiB", heavy_tail, false},
    {"growing 65 times, linearly", growing_steadily, false},
    {"growing 64 times, geometrically", growing_by_ratio, false},
    {"shrinking 64 times, geometrically", shrinking, false},
    {"phased: 40 images of random size", phased_images, false},
    {"phased: 4 ranges of size, 5 times over", phased_ranges, false},
};

typedef struct {
    double hits, held;
} outcome;

static outcome play(const workload *load)
{
    const memory_kind *kind = backend.kinds[0];
    gpuscope_arena *root = begin_root();
    void *queue = backend.queue(root);
    moment at = {.seed = 2718281828};
    /* The peak is counted here, so that the library does not mark its own work. */
    size_t peak = 0;
    double held = 0;
    const size_t scopes = scaled(SCOPES);
    for (size_t i = 0; i < scopes; i++) {
        ARENA_SCOPE(scope, root);
        const size_t blocks = load->count_varies ? 1 + random_below(&at.seed, BLOCKS) : BLOCKS;
        size_t in_use = 0;
        at.progress = (double)i / (double)scopes;
        for (at.block = 0; at.block < blocks; at.block++) {
            const size_t size = (size_t)fmax(load->size(&at), 4);
            void *block = kind->scratch(scope, queue, size);
            if (at.block == 0)
                kind->stamp(queue, block, 1);
            in_use += size;
        }
        peak = in_use > peak ? in_use : peak;
        held = fmax(held, (double)read_counters(root).pool_bytes / (double)peak);
        if (i % FRAMES_PER_FINISH == 0)
            backend.finish(queue);
    }
    const gpuscope_device_counters counters = read_counters(root);
    arena_end(root);
    return (outcome){(double)counters.pool_hits / (double)(counters.pool_hits + counters.pool_misses), held};
}

void bench_sizes(void)
{
    outcome worst = {1, 0};
    for (size_t i = 0; i < COUNT(workloads); i++) {
        const outcome result = play(&workloads[i]);
        begin_row("sizes");
        cell("Sizes", "%s", workloads[i].name);
        cell("Hits", "%.2f%%", result.hits * 100);
        cell("Most held over peak", "%.3f", result.held);
        end_row();
        worst = (outcome){fmin(worst.hits, result.hits), fmax(worst.held, result.held)};
    }
    target("Changing sizes", "98% hits, within 1.5 times the peak",
           met_if(worst.hits >= 0.98 && worst.held <= 1.5), "%.1f%%, %.2f times", worst.hits * 100,
           worst.held);
}
