#include "memory.h"

#include "../engine/host.h"
#include "../engine/state.h"
#include "driver.h"

range_set shared_blocks;
range_set mapped_objects;
history launches_beside_blocks;
quarantine opencl_quarantine = {.addresses = &shared_blocks};

IN_FORKED_CHILD(disown_memory)
{
    shared_blocks = mapped_objects = (range_set){0};
    launches_beside_blocks = (history){0};
    opencl_quarantine = (quarantine){.addresses = &shared_blocks};
}

object *memory_at(const void *pointer)
{
    object *block = ranges_find(&shared_blocks, pointer);
    if (block)
        return block;
    const object *mapped = ranges_find(&mapped_objects, pointer);
    return mapped && mapped->mapping_count ? mapped->under : host_memory_at(pointer);
}

bool memory_has_room(const object *item, const object *context)
{
    return quarantine_has_room(item->size) && context && context->references && !item->mapping_count;
}

static void release_buffer(const held_memory *memory)
{
    driver.clReleaseMemObject(memory->handle);
}

static void free_svm(const held_memory *memory)
{
    driver.clSVMFree(memory->context, memory->handle);
    driver.clReleaseContext(memory->context);
}

static void free_usm(const held_memory *memory)
{
    driver_free_usm(memory->context, memory->handle);
    driver.clReleaseContext(memory->context);
}

void memory_hold_back(object *item, const object *context)
{
    held_memory memory = {release_buffer, handle_of(item), handle_of(context), item->size};
    if (item->kind != KIND_MEM) {
        /* Freeing needs the context, and a block does not keep it alive. */
        driver.clRetainContext(memory.context);
        memory.release = item->kind == KIND_USM && driver_free_usm ? free_usm : free_svm;
    }
    quarantine_add(&opencl_quarantine, item, memory);
}
