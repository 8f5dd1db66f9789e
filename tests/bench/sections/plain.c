/* The frame of 16 launches on plain memory, against the same frame by hand. */
#include "frame.h"
#include "table.h"

#include <math.h>

static void time_kind(const memory_kind *kind)
{
    static const size_t sizes[] = {4 * KIB, 256 * KIB, 4 * MIB};
    double worst = -INFINITY, noise = 0;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        gpuscope_arena *root = begin_root();
        const frame like = {
            .kind = kind, .parent = root, .queue = backend.queue(root), .size = sizes[i], .launches = BLOCKS};
        frame frames[] = {frame_by(like, "By hand", by_hand), frame_by(like, "By hand again", by_hand),
                          frame_by(like, "gpuscope", on_plain)};
        double times[COUNT(frames)];
        const plan how = {
            .batch = 2 * MILLISECOND, .budget = (backend.is_gpu ? 300 : 600) * MILLISECOND, .paired = true};
        measure_frames(frames, COUNT(frames), how, times);
        arena_end(root);

        begin_row("plain");
        cell("Kind", "%s", kind->name);
        size_cell("Size", sizes[i]);
        number_cell(frames[0].name, times[0] / MICROSECOND);
        number_cell(frames[2].name, times[2] / MICROSECOND);
        end_row();
        worst = fmax(worst, times[2] / times[0] - 1);
        noise = fmax(noise, fabs(times[1] / times[0] - 1));
    }
    char measure[64];
    snprintf(measure, sizeof measure, "Frame on plain memory, %s", kind->name);
    target(measure, "within 3% of the same by hand", within(0.03, worst, noise), "%+.1f%% (noise %.1f%%)",
           worst * 100, noise * 100);
}

void bench_plain(void)
{
    time_kind(backend.kinds[0]);
    if (find_kind(COARSE_SVM))
        time_kind(find_kind(COARSE_SVM));
}
