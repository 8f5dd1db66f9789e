/* Copies, fills and maps. The bytes move when the command runs, not when it is enqueued. */
#include "front.h"

static cl_int find_buffer(memory **found, const command_queue *target, cl_mem handle, size_t offset,
                          size_t size)
{
    LOOK_UP_MEMORY(own, handle);
    REQUIRE(own->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT);
    REQUIRE(context_of(&own->base) == context_of(&target->queue.base), CL_INVALID_CONTEXT);
    REQUIRE(size && holds_range(own, offset, size), CL_INVALID_VALUE);
    *found = own;
    return CL_SUCCESS;
}

#define LOOK_UP_BUFFER(name, target, handle, offset, size)                                                   \
    memory *name;                                                                                            \
    TRY(find_buffer(&name, target, handle, offset, size))

/* Each side is a cl_mem or a pointer; `second` may be NULL. */
static cl_int enqueue_on(command_queue *target, command *work, const void *first, const void *second,
                         size_t size, request how)
{
    if (engine_use_memory(work, first, size, 0) && (!second || engine_use_memory(work, second, size, 0)))
        return enqueue(target, work, how);
    engine_drop(work);
    return CL_INVALID_VALUE;
}

cl_int clEnqueueReadBuffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *to, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(target, handle);
    LOOK_UP_BUFFER(from, target, buffer, offset, size);
    REQUIRE(to, CL_INVALID_VALUE);
    return enqueue_on(target, engine_copy_command(to, from->base.data + offset, size), buffer, to, size,
                      REQUEST(CL_COMMAND_READ_BUFFER, blocking));
}

cl_int clEnqueueWriteBuffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *from, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(target, handle);
    LOOK_UP_BUFFER(to, target, buffer, offset, size);
    REQUIRE(from, CL_INVALID_VALUE);
    return enqueue_on(target, engine_copy_command(to->base.data + offset, from, size), buffer, from, size,
                      REQUEST(CL_COMMAND_WRITE_BUFFER, blocking));
}

cl_int clEnqueueCopyBuffer(cl_command_queue handle, cl_mem source, cl_mem destination, size_t source_offset,
                           size_t destination_offset, size_t size, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(target, handle);
    LOOK_UP_BUFFER(from, target, source, source_offset, size);
    LOOK_UP_BUFFER(to, target, destination, destination_offset, size);
    command *copy =
        engine_copy_command(to->base.data + destination_offset, from->base.data + source_offset, size);
    return enqueue_on(target, copy, source, destination, size, REQUEST(CL_COMMAND_COPY_BUFFER, CL_FALSE));
}

cl_int clEnqueueFillBuffer(cl_command_queue handle, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(target, handle);
    LOOK_UP_BUFFER(to, target, buffer, offset, size);
    REQUIRE(pattern && pattern_size && offset % pattern_size == 0 && size % pattern_size == 0,
            CL_INVALID_VALUE);
    return enqueue_on(target, engine_fill_command(to->base.data + offset, size, pattern, pattern_size),
                      buffer, NULL, size, REQUEST(CL_COMMAND_FILL_BUFFER, CL_FALSE));
}

#define LOOK_UP_SVM_QUEUE(name, handle)                                                                      \
    LOOK_UP_QUEUE(name, handle);                                                                             \
    REQUIRE(name->queue.base.device == GPU, CL_INVALID_OPERATION)

cl_int clEnqueueSVMMemcpy(cl_command_queue handle, cl_bool blocking, void *to, const void *from, size_t size,
                          EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_SVM_QUEUE(target, handle);
    REQUIRE(to && from, CL_INVALID_VALUE);
    return enqueue_on(target, engine_copy_command(to, from, size), to, from, size,
                      REQUEST(CL_COMMAND_SVM_MEMCPY, blocking));
}

cl_int clEnqueueSVMMemFill(cl_command_queue handle, void *to, const void *pattern, size_t pattern_size,
                           size_t size, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_SVM_QUEUE(target, handle);
    REQUIRE(to && pattern && pattern_size && size % pattern_size == 0, CL_INVALID_VALUE);
    return enqueue_on(target, engine_fill_command(to, size, pattern, pattern_size), to, NULL, size,
                      REQUEST(CL_COMMAND_SVM_MEMFILL, CL_FALSE));
}

static cl_int change_maps(command_queue *target, memory *own, int change, request how)
{
    if (change < 0 && !own->maps) {
        engine_violation("%s %p is not mapped", own->base.kind->name, handle_of(&own->base));
        return CL_INVALID_VALUE;
    }
    command *work = engine_command(COMMAND_WORK, NULL, 0);
    engine_use(work, &own->base, 0);
    TRY(enqueue(target, work, how));
    own->maps += (size_t)change;
    engine_add_live(change);
    return CL_SUCCESS;
}

static cl_int map_buffer(void **made, cl_command_queue handle, cl_mem buffer, size_t offset, size_t size,
                         request how)
{
    LOOK_UP_QUEUE(target, handle);
    LOOK_UP_BUFFER(own, target, buffer, offset, size);
    *made = own->base.data + offset;
    return change_maps(target, own, 1, how);
}

void *clEnqueueMapBuffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                         size_t offset, size_t size, EVENT_PARAMETERS, cl_int *error)
{
    (void)flags;
    CREATE(handle, CL_MAP_FAILURE, error,
           map_buffer(&made, handle, buffer, offset, size, REQUEST(CL_COMMAND_MAP_BUFFER, blocking)));
}

static cl_int map_image(void **made, cl_command_queue handle, cl_mem image, const size_t *origin,
                        const size_t *region, size_t *row_pitch, size_t *slice_pitch, request how)
{
    LOOK_UP_QUEUE(target, handle);
    LOOK_UP_MEMORY(own, image);
    REQUIRE(own->type != CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT);
    REQUIRE(context_of(&own->base) == context_of(&target->queue.base), CL_INVALID_CONTEXT);
    REQUIRE(origin && region && row_pitch, CL_INVALID_VALUE);
    for (int axis = 0; axis < 3; axis++)
        REQUIRE(region[axis] && origin[axis] < own->extent[axis] &&
                    region[axis] <= own->extent[axis] - origin[axis],
                CL_INVALID_VALUE);
    *row_pitch = own->element_size * own->extent[0];
    size_t slice_size = *row_pitch * own->extent[1];
    if (slice_pitch)
        *slice_pitch = own->extent[2] > 1 ? slice_size : 0;
    *made = own->base.data + origin[2] * slice_size + origin[1] * *row_pitch + origin[0] * own->element_size;
    return change_maps(target, own, 1, how);
}

void *clEnqueueMapImage(cl_command_queue handle, cl_mem image, cl_bool blocking, cl_map_flags flags,
                        const size_t *origin, const size_t *region, size_t *row_pitch, size_t *slice_pitch,
                        EVENT_PARAMETERS, cl_int *error)
{
    (void)flags;
    CREATE(handle, CL_MAP_FAILURE, error,
           map_image(&made, handle, image, origin, region, row_pitch, slice_pitch,
                     REQUEST(CL_COMMAND_MAP_IMAGE, blocking)));
}

cl_int clEnqueueUnmapMemObject(cl_command_queue handle, cl_mem mapped, void *pointer, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    LOOK_UP_QUEUE(target, handle);
    LOOK_UP_MEMORY(own, mapped);
    REQUIRE(context_of(&own->base) == context_of(&target->queue.base), CL_INVALID_CONTEXT);
    REQUIRE(holds_range(own, (uintptr_t)pointer - (uintptr_t)own->base.data, 1), CL_INVALID_VALUE);
    return change_maps(target, own, -1, REQUEST(CL_COMMAND_UNMAP_MEM_OBJECT, CL_FALSE));
}

static cl_int change_svm_maps(cl_command_queue handle, void *pointer, size_t size, int change, request how)
{
    LOOK_UP_SVM_QUEUE(target, handle);
    object *found = engine_find(pointer);
    svm *own = engine_expect(found ? handle_of(found) : pointer, &svm_kind);
    REQUIRE(own && size, CL_INVALID_VALUE);
    REQUIRE(holds_range(&own->memory, (size_t)((char *)pointer - own->memory.base.data), size),
            CL_INVALID_VALUE);
    REQUIRE(own->context == handle_of(&context_of(&target->queue.base)->base), CL_INVALID_CONTEXT);
    return change_maps(target, &own->memory, change, how);
}

cl_int clEnqueueSVMMap(cl_command_queue handle, cl_bool blocking, cl_map_flags flags, void *pointer,
                       size_t size, EVENT_PARAMETERS)
{
    (void)flags;
    ENTER(handle, CL_OUT_OF_RESOURCES);
    return change_svm_maps(handle, pointer, size, 1, REQUEST(CL_COMMAND_SVM_MAP, blocking));
}

cl_int clEnqueueSVMUnmap(cl_command_queue handle, void *pointer, EVENT_PARAMETERS)
{
    ENTER(handle, CL_OUT_OF_RESOURCES);
    return change_svm_maps(handle, pointer, 1, -1, REQUEST(CL_COMMAND_SVM_UNMAP, CL_FALSE));
}
