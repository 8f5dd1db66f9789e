/* The frame and a warm scope, with GPUSCOPE_TRACE off and on. */
#include "frame.h"
#include "table.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    frame timed;
    const char *path; /* NULL: no trace */
} job;

/* The first root reads the variable, so each sample has a root of its own. */
static double run_under_new_root(void *data, size_t count)
{
    job *own = data;
    if (own->path && (truncate(own->path, 0) != 0 || setenv("GPUSCOPE_TRACE", own->path, 1) != 0))
        die("cannot prepare %s", own->path);
    own->timed.parent = begin_root();
    unsetenv("GPUSCOPE_TRACE");
    backend.borrow(own->timed.parent, own->timed.queue);
    run_frames(&own->timed, FRAMES_PER_FINISH);
    const double time = run_frames(&own->timed, count);
    arena_end(own->timed.parent);
    return time;
}

static void time_traced(const char *name, size_t launches, const char *path)
{
    const frame timed = {.once = on_scratch,
                         .kind = backend.kinds[0],
                         .queue = need(backend.create_queue()),
                         .size = 4 * KIB,
                         .launches = launches};
    job off = {timed, NULL}, on = {timed, path};
    way ways[] = {{.run = run_under_new_root, .data = &off}, {.run = run_under_new_root, .data = &on}};
    measure(
        ways, COUNT(ways),
        (plan){
            .batch = MILLISECOND, .budget = 200 * MILLISECOND, .least = FRAMES_PER_FINISH, .paired = true});
    backend.destroy_queue(timed.queue);

    begin_row("trace");
    cell("Work", "%s", name);
    number_cell("Trace off", ways[0].time / MICROSECOND);
    number_cell("Trace on", ways[1].time / MICROSECOND);
    end_row();
}

void bench_trace(void)
{
    char path[] = P_tmpdir "/gpuscope-trace-XXXXXX";
    const int file = mkstemp(path);
    if (file < 0)
        die("cannot create %s", path);
    close(file);
    unsetenv("GPUSCOPE_TRACE");
    time_traced("warm scope of 16 blocks", 0, path);
    time_traced("frame of 16 launches", BLOCKS, path);
    unlink(path);
}
