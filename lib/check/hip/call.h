/* What one HIP call does to lifetimes, and the words that calls.h says it in. */
#ifndef CHECK_HIP_CALL_H
#define CHECK_HIP_CALL_H

#include <stdbool.h>

#include "../kind.h"
#include "types.h"

/* The subject is the first handle of `uses`. */
typedef enum {
    HIP_NONE,
    HIP_CREATE,        /* stores a new object of the `kind` in `result` */
    HIP_HAND_OUT,      /* stores one there that the program does not own */
    HIP_DESTROY,       /* the subject */
    HIP_FREE,          /* the first place, as memory of the `kind` */
    HIP_REGISTER,      /* the first place */
    HIP_ASK,           /* about `asked`, which a program may do after its free */
    HIP_LOAD,          /* creates a module from `code` */
    HIP_GET_FUNCTION,  /* `code.name` of the subject */
    HIP_GET_GLOBAL,    /* of the subject */
    HIP_LAUNCH,        /* `launch` */
    HIP_FOLLOW_EVENT,  /* puts the stream behind the subject */
    HIP_FOLLOW_UNSEEN, /* ... behind something that no call shows */
    HIP_CALL_BACK,     /* `callback` */
    HIP_AWAIT_STREAM,
    HIP_AWAIT_EVENTS,
    HIP_AWAIT_DEVICE,
    HIP_BEGIN_CAPTURE,
    HIP_END_CAPTURE, /* stores the graph in `result` */
    HIP_REPLAY,      /* the subject, an executable graph */
    HIP_RESET,       /* the current device */
    HIP_TELL_FREE,   /* stores the device's free bytes in `size_out` */
} hip_effect;

typedef enum {
    EDIT_NONE,
    EDIT_ADD,     /* a node to the subject, a graph */
    EDIT_REPLACE, /* all nodes of the subject */
    EDIT_CHANGE,  /* one node of the subject, or with no subject of any graph */
} graph_edit;

typedef struct {
    object_kind kind;
    const void *handle;
} hip_handle;

typedef enum {
    SIDE_EITHER,
    SIDE_HOST,
    SIDE_DEVICE
} memory_side;

typedef struct {
    const void *pointer;
    memory_side side;
} hip_place;

enum {
    HIP_USES = 3,
    HIP_PLACES = 2
};

typedef struct {
    const char *shown_as; /* in place of a mangled name */
    hip_effect effect;
    graph_edit edit;
    object_kind kind;
    bool enqueues;
    bool per_thread;       /* stream 0 is the thread's own */
    bool blocks;           /* unless it touches device memory alone */
    bool waits_for_device; /* the subject's */
    bool marks_events;     /* its events now stand for the stream's work */
    bool hides_events;     /* they stand for work that no call shows */
    bool uses_unseen;      /* memory that the checker cannot read from its parameters */
    bool is_managed;
    bool is_non_blocking;
    hipStream_t stream;
    hip_handle uses[HIP_USES];
    hip_place places[HIP_PLACES]; /* the target, then the source */
    const void *result;
    size_t size; /* with a pitch in `size_out`, the rows */
    size_t *size_out;
    union {
        void *asked; /* the parameter itself */
        struct {
            const void *function;
            void **arguments;
            void **extra;
        } launch;
        struct {
            const char *path;
            const void *image;
            const char *name;
        } code;
        struct {
            hipHostFn_t *plain;
            hipStreamCallback_t *with_status;
            void **data;
        } callback;
    };
} hip_call;

static inline memory_side side_of(hipMemcpyKind kind, bool is_source)
{
    if (kind > hipMemcpyDeviceToDevice)
        return SIDE_EITHER;
    return kind & (is_source ? hipMemcpyDeviceToHost : hipMemcpyHostToDevice) ? SIDE_DEVICE : SIDE_HOST;
}

static inline object_kind kind_of_resource(const hipResourceDesc *resource)
{
    if (!resource || resource->resType > hipResourceTypeMipmappedArray)
        return KIND_NONE;
    return resource->resType == hipResourceTypeArray ? KIND_ARRAY : KIND_MIPMAP;
}

// clang-format off
#define HIP_KIND_OF(handle) _Generic((handle), \
    hipStream_t: KIND_STREAM, hipEvent_t: KIND_HIP_EVENT, hipModule_t: KIND_MODULE, hipGraph_t: KIND_GRAPH, \
    hipGraphExec_t: KIND_GRAPH_EXEC, hipMemPool_t: KIND_MEMORY_POOL, hipArray_t: KIND_ARRAY, \
    hipMipmappedArray_t: KIND_MIPMAP, hipTextureObject_t: KIND_TEXTURE, hipSurfaceObject_t: KIND_SURFACE)
#define THE(handle) {HIP_KIND_OF(handle), handle}
#define NAMES(...) .uses = {__VA_ARGS__}
#define MAKES(place) .effect = HIP_CREATE, .kind = HIP_KIND_OF(*(place)), .result = (place)
#define HANDS_OUT(place) .effect = HIP_HAND_OUT, .kind = HIP_KIND_OF(*(place)), .result = (place)
#define DESTROYS(handle) .effect = HIP_DESTROY, NAMES(THE(handle))
#define ALLOCATES(which, place, bytes) .effect = HIP_CREATE, .kind = KIND_##which, .result = (place), .size = (bytes)
#define FREES(which, pointer) .effect = HIP_FREE, .kind = KIND_##which, .places = {{pointer, SIDE_DEVICE}}
#define ASKS_ABOUT(pointer) .effect = HIP_ASK, .asked = (void *)&(pointer)
#define ON(which) .enqueues = true, .stream = (which)
#define AT_ONCE .enqueues = true, .blocks = true
#define MEMBER(parameters, member) ((parameters) ? (parameters)->member : 0)

#define WRITES(target) .places = {{target, SIDE_DEVICE}}
#define MOVES(target, target_side, source, source_side) \
    .places = {{target, SIDE_##target_side}, {source, SIDE_##source_side}}
#define COPIES(target, source, kind) .places = {{target, side_of(kind, false)}, {source, side_of(kind, true)}}
#define COPIES_3D(copy, ...) \
    COPIES(MEMBER(copy, dstPtr.ptr), MEMBER(copy, srcPtr.ptr), (copy) ? (copy)->kind : hipMemcpyDefault), \
    NAMES(__VA_ARGS__ {KIND_ARRAY, MEMBER(copy, dstArray)}, {KIND_ARRAY, MEMBER(copy, srcArray)})
#define VIEWS(resource) NAMES({kind_of_resource(resource), MEMBER(resource, res)}), \
    WRITES((resource) && !kind_of_resource(resource) ? (resource)->res : NULL)
#define LAUNCHES(...) .effect = HIP_LAUNCH, .launch = {__VA_ARGS__}
#define LAUNCHES_NODE(node) LAUNCHES(MEMBER(node, func), MEMBER(node, kernelParams), MEMBER(node, extra))

#define NODE_PARAMETERS hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *after, size_t after_count
#define NODE_ARGUMENTS node, graph, after, after_count
#define ADDS .edit = EDIT_ADD, NAMES(THE(graph))
#define CHANGES_EXEC .edit = EDIT_CHANGE, NAMES(THE(exec))
#define GRID_PARAMETERS unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y, unsigned block_z
#define GRID_ARGUMENTS x, y, z, block_x, block_y, block_z

/* A call that has a twin for files that are built for the per-thread default stream. */
#define TWIN_CALLS(name, parameters, arguments, ...) \
    HIP_CALL(name, parameters, arguments, __VA_ARGS__) \
    HIP_CALL(name##_spt, parameters, arguments, __VA_ARGS__, .per_thread = true, .shown_as = #name)
// clang-format on

#endif
