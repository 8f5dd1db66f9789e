/* Mappings. A release does not unmap, maps are counted, and two may return one pointer, so each is a record.
 */
#include "opencl.h"

static bool unmap_buffer_or_image(const gpuscope_call *call, cl_command_queue queue, const known_queue *known,
                                  cl_mem memory, void *pointer)
{
    cl_int error = DRIVER(clEnqueueUnmapMemObject)(queue, memory, pointer, 0, NULL, NULL);
    /* rusticl does not know a mapping until its command has run. */
    if (error == CL_INVALID_VALUE && !(known && core.has_unset_user_event(known->domain->id.record)) &&
        gpuscope_cl_drain(call, queue))
        error = DRIVER(clEnqueueUnmapMemObject)(queue, memory, pointer, 0, NULL, NULL);
    return succeeded(call, error, "clEnqueueUnmapMemObject");
}

/* `known` is NULL if the queue could not be made known. */
static bool enqueue_unmap(const gpuscope_call *call, cl_command_queue queue, const known_queue *known,
                          cl_mem memory, void *pointer)
{
    const bool out_of_order = !known || known->out_of_order;
    /* The map, or a transfer through it, may still be queued. */
    if (out_of_order && !TRY(call, clEnqueueBarrierWithWaitList, queue, 0, NULL, NULL))
        return false;
    const bool unmapped = memory ? unmap_buffer_or_image(call, queue, known, memory, pointer)
                                 : TRY(call, clEnqueueSVMUnmap, queue, pointer, 0, NULL, NULL);
    /* The caller has no event for it, so later commands must follow by themselves. */
    if (unmapped && out_of_order)
        TRY(call, clEnqueueBarrierWithWaitList, queue, 0, NULL, NULL);
    return unmapped;
}

static bool unmap_mem(const gpuscope_call *call, const gpuscope_object *object)
{
    const known_queue *queue = object->queue;
    return enqueue_unmap(call, queue->id.handle, queue, object->under, object->handle);
}

static bool unmap_svm(const gpuscope_call *call, const gpuscope_object *object)
{
    const known_queue *queue = object->queue;
    return enqueue_unmap(call, queue->id.handle, queue, NULL, object->handle);
}

#define MAPPING_KIND(unmap)                                                                                  \
    {                                                                                                        \
        "mapping", BACKEND, NEED_HOME, KIND_ON_QUEUE | KIND_REPEATS | KIND_OWN_CALL | KIND_SAFE_IN_USE,      \
            .prepare = (unmap)                                                                               \
    }

static const gpuscope_kind mem_mapping_kind = MAPPING_KIND(unmap_mem);
static const gpuscope_kind svm_mapping_kind = MAPPING_KIND(unmap_svm);

/* `memory` is NULL for SVM. */
static void *own_mapping(const gpuscope_call *call, known_queue *queue, cl_mem memory, void *pointer)
{
    gpuscope_record *under =
        memory ? gpuscope_cl_hold_mem(call, memory, queue->domain) : core.hold_around(BACKEND, pointer);
    if (!under && memory) {
        enqueue_unmap(call, queue->id.handle, queue, memory, pointer);
        return NULL;
    }
    return core.own(call,
                    &(gpuscope_resource){memory ? &mem_mapping_kind : &svm_mapping_kind, pointer,
                                         .queue = core.hold_again(queue->id.record),
                                         .needs = under ? under : core.hold_again(queue->domain->id.record)});
}

void *gpuscope_cl_map(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem buffer,
                      cl_map_flags flags, size_t offset, size_t size)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_map");
    known_queue *known = gpuscope_cl_use(call, queue);
    if (!known || !core.given(call, buffer, "buffer"))
        return NULL;
    cl_int error = CL_SUCCESS;
    void *pointer =
        DRIVER(clEnqueueMapBuffer)(queue, buffer, CL_TRUE, flags, offset, size, 0, NULL, NULL, &error);
    return core.check(call, BACKEND, error, "clEnqueueMapBuffer of %zu bytes at %zu", size, offset)
               ? own_mapping(call, known, buffer, pointer)
               : NULL;
}

void *gpuscope_cl_map_image(const char *site, gpuscope_arena *arena, cl_command_queue queue, cl_mem image,
                            cl_map_flags flags, const size_t *origin, const size_t *region, size_t *row_pitch,
                            size_t *slice_pitch)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_map_image");
    known_queue *known = gpuscope_cl_use(call, queue);
    if (!known || !core.given(call, image, "image") || !core.given(call, origin, "origin") ||
        !core.given(call, region, "region") || !core.given(call, row_pitch, "place for the row pitch"))
        return NULL;
    cl_int error = CL_SUCCESS;
    void *pointer = DRIVER(clEnqueueMapImage)(queue, image, CL_TRUE, flags, origin, region, row_pitch,
                                              slice_pitch, 0, NULL, NULL, &error);
    return core.check(call, BACKEND, error, "clEnqueueMapImage") ? own_mapping(call, known, image, pointer)
                                                                 : NULL;
}

void *gpuscope_cl_map_svm(const char *site, gpuscope_arena *arena, cl_command_queue queue, void *svm,
                          cl_map_flags flags, size_t size)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_map_svm");
    known_queue *known = gpuscope_cl_use(call, queue);
    if (!known || !core.given(call, svm, "SVM") || !gpuscope_cl_has_svm(call, known, 0) ||
        !TRY(call, clEnqueueSVMMap, queue, CL_TRUE, flags, svm, size, 0, NULL, NULL))
        return NULL;
    return own_mapping(call, known, NULL, svm);
}

void *gpuscope_cl_adopt_mapping(const char *site, gpuscope_arena *arena, cl_command_queue queue,
                                cl_mem memory, void *pointer)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_cl_adopt_mapping");
    if (!pointer)
        return can_make(call, pointer, "mapping") ? pointer : NULL;
    if (core.is_inherited(arena) || !gpuscope_cl_has_runtime(call) || !core.given(call, queue, "queue"))
        return NULL;
    known_queue *known = core.borrow(call, BACKEND, (gpuscope_queue_key){queue, 0});
    const cl_version version = known ? known->domain->version : gpuscope_cl_queue_version(call, queue);
    if (!memory && !gpuscope_cl_has_svm_calls(call, version))
        return NULL;
    if (known)
        return own_mapping(call, known, memory, pointer);
    /* A queue that was refused for what it is cannot take the unmap either. */
    if (!predates(version, OPENCL_1_2) && !gpuscope_cl_is_on_device(call, queue) &&
        enqueue_unmap(call, queue, NULL, memory, pointer))
        gpuscope_cl_drain(call, queue);
    return NULL;
}

gpuscope_status gpuscope_cl_unmap(const char *site, gpuscope_arena *arena, cl_mem memory, const void *pointer)
{
    const gpuscope_query query = {.handle = pointer,
                                  .kind = memory ? &mem_mapping_kind : &svm_mapping_kind,
                                  .over = memory,
                                  .only_prepare = true};
    return core.release(GPUSCOPE_CALL("arena_cl_unmap"), query);
}
