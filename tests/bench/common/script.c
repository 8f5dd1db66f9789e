/* The scoped workloads. Their random sizes are seeded, so they are the same on every machine. */
#include "script.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    size_t blocks, bytes, aligned_bytes;
} usage;

typedef struct {
    script written;
    size_t shrink, step, depth;
    uint64_t seed;
    usage live, outside[DEEPEST_SCOPE];
} writer;

void append_event(script *to, script_event event)
{
    if (to->count == to->capacity) {
        to->capacity = 2 * to->capacity + 1024;
        to->events = need(realloc(to->events, to->capacity * sizeof *to->events));
    }
    to->events[to->count++] = event;
}

static void begin(writer *out)
{
    out->outside[out->depth++] = out->live;
    append_event(&out->written, (script_event){.verb = BEGIN_SCOPE});
}

static void end(writer *out)
{
    const usage before = out->outside[--out->depth];
    append_event(&out->written,
                 (script_event){END_SCOPE, (uint32_t)before.blocks, out->live.blocks - before.blocks});
    out->live = before;
}

static void add_block(writer *out, script_verb verb, size_t full_size)
{
    script *to = &out->written;
    const size_t size = round_up(larger(full_size / out->shrink, 1), sizeof(uint32_t));
    append_event(to, (script_event){verb, (uint32_t)out->live.blocks++, size});
    out->live.bytes += size;
    out->live.aligned_bytes += round_up(size, BLOCK_ALIGNMENT);
    to->slots = larger(to->slots, out->live.blocks);
    to->peak = larger(to->peak, out->live.bytes);
    to->aligned_peak = larger(to->aligned_peak, out->live.aligned_bytes);
}

static void fill(writer *out, size_t size)
{
    add_block(out, TAKE_AND_FILL, size);
}

static size_t log_uniform(writer *out, double least, double most)
{
    return (size_t)(least * pow(most / least, random_unit(&out->seed)));
}

/* The temporaries of a transformer in half precision: attention, then the feed-forward part, in each layer.
 */
static void transformer(writer *out, size_t tokens)
{
    const size_t layers = 8, heads = 32, width = 4096, hidden_width = 14336, half = 2;
    begin(out);
    fill(out, tokens * width * half);
    for (size_t layer = 0; layer < layers; layer++) {
        begin(out);
        fill(out, 3 * tokens * width * half);
        fill(out, tokens * tokens * heads * half);
        fill(out, tokens * width * half);
        end(out);
        begin(out);
        fill(out, tokens * hidden_width * half);
        fill(out, tokens * hidden_width * half);
        end(out);
    }
    end(out);
}

static void tokens(writer *out)
{
    transformer(out, log_uniform(out, 16, 4096));
}

static void growing(writer *out)
{
    transformer(out, 16 + 10 * out->step);
}

/* Each level of an image takes two planes on the way down, and a third on the way up. */
static void pyramid(writer *out)
{
    size_t pixels[8] = {log_uniform(out, 3e5, 24e6)};
    for (size_t level = 0; level < COUNT(pixels); level++) {
        if (level > 0)
            pixels[level] = pixels[level - 1] / 4 + 1;
        begin(out);
        fill(out, pixels[level] * 16);
        fill(out, pixels[level] * 16);
    }
    for (size_t level = COUNT(pixels); level-- > 0;) {
        fill(out, pixels[level] * 4);
        end(out);
    }
}

static void patches(writer *out)
{
    begin(out);
    for (size_t left = log_uniform(out, 500, 4000); left-- > 0;)
        add_block(out, left % 64 == 0 ? TAKE_AND_FILL : TAKE, log_uniform(out, 256, 256 * KIB));
    end(out);
}

static void phases(writer *out)
{
    const size_t blocks = out->step % 2 ? 1 : 512;
    begin(out);
    for (size_t i = 0; i < blocks; i++)
        add_block(out, i % 16 == 0 ? TAKE_AND_FILL : TAKE, 2 * GIB / blocks);
    end(out);
}

static void spike(writer *out)
{
    begin(out);
    fill(out, out->step == 0 ? 8 * GIB : MIB);
    end(out);
}

static const struct {
    const char *name;
    void (*step)(writer *out);
    size_t steps;
} workloads[SCOPED_WORKLOADS] = {
    {"tokens", tokens, 400},   {"growing", growing, 400}, {"pyramid", pyramid, 400},
    {"patches", patches, 200}, {"phases", phases, 40},    {"spike", spike, 2000},
};

const char *scoped_name(size_t workload)
{
    return workloads[workload].name;
}

script scoped_script(size_t workload, size_t shrink)
{
    writer out = {.written.steps = options.quick ? QUICK_STEPS : workloads[workload].steps,
                  .shrink = shrink,
                  .seed = 7};
    for (; out.step < out.written.steps; out.step++) {
        workloads[workload].step(&out);
        append_event(&out.written, (script_event){.verb = END_STEP});
    }
    return out.written;
}
