/* Makes every HIP call that the checker follows. What a parameter is comes from its C type, not from what the
 * table says of it, so a handle that the table leaves out fails here. */
#include "runtime.h"

#include <stdio.h>
#include <string.h>

void set_up(void)
{
}

void tear_down(void)
{
}

// clang-format off
#define KIND_OR_NONE(value) _Generic((value), \
    hipStream_t: KIND_STREAM, hipEvent_t: KIND_HIP_EVENT, hipModule_t: KIND_MODULE, hipGraph_t: KIND_GRAPH, \
    hipGraphExec_t: KIND_GRAPH_EXEC, hipMemPool_t: KIND_MEMORY_POOL, hipArray_t: KIND_ARRAY, \
    hipMipmappedArray_t: KIND_MIPMAP, hipTextureObject_t: KIND_TEXTURE, hipSurfaceObject_t: KIND_SURFACE, \
    default: KIND_NONE)
#define IS_MEMORY(value) _Generic((value), hipHostFn_t: false, hipStreamCallback_t: false, \
    default: __builtin_classify_type(value) == __builtin_classify_type((void *)0))
// clang-format on

enum {
    NO_POSITION = MOST_ARGUMENTS
};

/* One making of one call. */
static struct attempt {
    bool all_zero;
    size_t dead_position;
    bool has_dead;
    size_t count;
    argument_bytes arguments;
    hipError_t status;
    uint64_t memory[MOST_ARGUMENTS][32];
} attempt;

static void *make(object_kind kind, bool is_dead)
{
    void *made = NULL;
#define MAKE(which, type, create, destroy)                                                                   \
    if (kind == (which)) {                                                                                   \
        type handle = NULL;                                                                                  \
        OK(create);                                                                                          \
        OK(is_dead ? destroy(handle) : 0);                                                                   \
        made = handle;                                                                                       \
    }
    MAKE(KIND_STREAM, hipStream_t, hipStreamCreate(&handle), hipStreamDestroy)
    MAKE(KIND_HIP_EVENT, hipEvent_t, hipEventCreate(&handle), hipEventDestroy)
    MAKE(KIND_MODULE, hipModule_t, hipModuleLoad(&handle, ""), hipModuleUnload)
    MAKE(KIND_GRAPH, hipGraph_t, hipGraphCreate(&handle, 0), hipGraphDestroy)
    MAKE(KIND_GRAPH_EXEC, hipGraphExec_t, hipGraphInstantiateWithFlags(&handle, NULL, 0), hipGraphExecDestroy)
    MAKE(KIND_MEMORY_POOL, hipMemPool_t, hipMemPoolCreate(&handle, NULL), hipMemPoolDestroy)
    MAKE(KIND_ARRAY, hipArray_t, hipArrayCreate(&handle, NULL), hipFreeArray)
    MAKE(KIND_MIPMAP, hipMipmappedArray_t, hipMipmappedArrayCreate(&handle, NULL, 1), hipFreeMipmappedArray)
    MAKE(KIND_TEXTURE, hipTextureObject_t, hipTexObjectCreate(&handle, NULL, NULL, NULL), hipTexObjectDestroy)
    MAKE(KIND_SURFACE, hipSurfaceObject_t, hipCreateSurfaceObject(&handle, NULL), hipDestroySurfaceObject)
    return made;
}

static void choose(void *argument, size_t size, object_kind kind, bool is_memory)
{
    const size_t position = attempt.count++;
    const bool is_dead = kind && position == attempt.dead_position;
    attempt.has_dead |= is_dead;
    if (attempt.all_zero)
        memset(argument, 0, size);
    else if (kind || is_memory)
        memcpy(argument, &(void *){kind ? make(kind, is_dead) : attempt.memory[position]}, size);
    else
        memset(memset(argument, 0, size), (int)position + 1, size < sizeof(void *) ? 1 : 0);
    add_argument(&attempt.arguments, argument, size);
}

// NOLINTBEGIN(bugprone-macro-parentheses): declarations, and lists that bring their own
#define DECLARE(declaration) declaration;
#define CHOOSE(argument) choose(&argument, sizeof argument, KIND_OR_NONE(argument), IS_MEMORY(argument));
#define HIP_CALL(function, parameters, arguments, ...)                                                       \
    static void attempt_##function(script part)                                                              \
    {                                                                                                        \
        EACH(DECLARE, arguments, parameters)                                                                 \
        EACH(CHOOSE, arguments, arguments)                                                                   \
        cue = part;                                                                                          \
        attempt.status = function arguments;                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)
#include "../../../lib/check/hip/calls.h"
#undef HIP_CALL

typedef struct {
    const char *name;
    void (*make)(script);
} entry_point;

static const entry_point entry_points[] = {
#define HIP_CALL(function, ...) {#function, attempt_##function},
#include "../../../lib/check/hip/calls.h"
};

static void run(const entry_point *entry, size_t dead_position, bool all_zero, hipError_t error)
{
    cue = (script){0};
    attempt = (struct attempt){.all_zero = all_zero, .dead_position = dead_position};
    entry->make((script){.name = entry->name, .error = (int)error, .failures = 1});
}

static void for_every_call(void (*test)(const entry_point *))
{
    for (size_t i = 0; i < sizeof entry_points / sizeof *entry_points; i++) {
        /* After a failure, the last line names the call. */
        EXPECT(printf("trying %s\n", entry_points[i].name) > 0 && fflush(stdout) == 0);
        test(&entry_points[i]);
    }
    EXPECT(puts("done") >= 0);
}

static void passes_on(const entry_point *entry)
{
    run(entry, NO_POSITION, false, hipSuccess);
    EXPECT(cue.calls == 1 && attempt.status == hipSuccess);
    EXPECT(memcmp(&cue.arguments, &attempt.arguments, sizeof cue.arguments) == 0);
}

SCENARIO(every_call_well_formed)
{
    for_every_call(passes_on);
}

static void leaves_nulls_to_the_runtime(const entry_point *entry)
{
    run(entry, NO_POSITION, true, hipErrorInvalidValue);
    EXPECT(cue.calls == 1 && attempt.status == hipErrorInvalidValue);
}

SCENARIO(every_call_with_nulls)
{
    for_every_call(leaves_nulls_to_the_runtime);
}

static void refuses_dead_handles(const entry_point *entry)
{
    size_t position = 0;
    do {
        run(entry, position, false, hipErrorInvalidValue);
        EXPECT(!attempt.has_dead || (cue.calls == 0 && attempt.status == hipErrorInvalidHandle));
    } while (++position < attempt.count);
}

SCENARIO(every_call_with_dead_handles)
{
    for_every_call(refuses_dead_handles);
}

static void is_repeated_with_more_memory(const entry_point *entry)
{
    void *block = NULL;
    cue = (script){0};
    OK(hipMalloc(&block, BYTES));
    OK(hipFree(block));
    /* No free is held back during a capture, and a reset has emptied the quarantine before it fails. */
    if (strstr(entry->name, "BeginCapture") || strstr(entry->name, "Reset"))
        return;
    run(entry, NO_POSITION, false, hipErrorOutOfMemory);
    EXPECT(cue.calls >= 2 && attempt.status == hipSuccess);
}

SCENARIO(every_call_short_of_memory)
{
    for_every_call(is_repeated_with_more_memory);
}
