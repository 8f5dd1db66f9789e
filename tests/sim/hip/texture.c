/* Texture and surface objects: views that must go before their memory. */
#include "front.h"

static const object_kind texture_kind = {.name = "texture object", .is_memory = true};
static const object_kind surface_kind = {.name = "surface object", .is_memory = true};

typedef struct {
    object base;
    hipResourceDesc resource;
} view_of_memory;

#ifdef GPUSCOPE_CXX_SURFACES
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t *, const hipResourceDesc *) __asm__(
    "_Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc");
hipError_t hipDestroySurfaceObject(hipSurfaceObject_t) __asm__("_Z23hipDestroySurfaceObjectP13__hip_surface");
#endif

static object *memory_of(const hipResourceDesc *resource)
{
    if (resource->resType == hipResourceTypeArray)
        return engine_expect(resource->res.array.array, &array_kind);
    if (resource->resType == hipResourceTypeMipmappedArray)
        return NULL;
    bool linear = resource->resType == hipResourceTypeLinear;
    const void *pointer = linear ? resource->res.linear.devPtr : resource->res.pitch2D.devPtr;
    object *memory = engine_find_memory(pointer);
    if (!memory && engine_is_storage(pointer))
        engine_violation("use of %p after it was freed", pointer);
    return memory;
}

static hipError_t create_view(void **handle, const object_kind *kind, const hipResourceDesc *resource)
{
    TRY(device_health(this_thread()->device));
    object *memory = memory_of(resource);
    REQUIRE(memory, hipErrorInvalidValue);
    object *view = engine_create(kind, sizeof(view_of_memory), this_thread()->device);
    ((view_of_memory *)view)->resource = *resource;
    engine_keep(view, memory);
    view->backing = memory;
    *handle = handle_of(view);
    return hipSuccess;
}

static hipError_t destroy_view(const void *handle, const object_kind *kind)
{
    if (!handle)
        return hipSuccess;
    LOOK_UP(object, view, handle, kind);
    TRY(check_unsafe_call());
    check_can_free(view);
    if (quirks()->texture_frees_image && kind == &texture_kind && view->backing->kind == &array_kind &&
        !((allocation *)view->backing)->has_had_view)
        engine_violation("AMD's runtime frees the image of an array with its texture");
    engine_release(view);
    return hipSuccess;
}

hipError_t hipCreateTextureObject(hipTextureObject_t *texture, const hipResourceDesc *resource,
                                  const hipTextureDesc *sampling, const struct hipResourceViewDesc *view)
{
    ENTER(texture, hipErrorOutOfMemory);
    REQUIRE(texture && resource && sampling, hipErrorInvalidValue);
    void *handle = NULL;
    TRY(create_view(&handle, &texture_kind, resource));
    if (view && resource->resType == hipResourceTypeArray)
        ((allocation *)memory_of(resource))->has_had_view = true;
    *texture = handle;
    return hipSuccess;
}

hipError_t hipGetTextureObjectResourceDesc(hipResourceDesc *resource, hipTextureObject_t texture)
{
    ENTER(texture, hipErrorInvalidValue);
    LOOK_UP(view_of_memory, view, texture, &texture_kind);
    *resource = view->resource;
    return hipSuccess;
}

hipError_t hipDestroyTextureObject(hipTextureObject_t texture)
{
    ENTER(texture, hipErrorInvalidValue);
    return destroy_view(texture, &texture_kind);
}

hipError_t hipCreateSurfaceObject(hipSurfaceObject_t *surface, const hipResourceDesc *resource)
{
    ENTER(surface, hipErrorOutOfMemory);
    REQUIRE(surface && resource && resource->resType == hipResourceTypeArray, hipErrorInvalidValue);
    void *handle = NULL;
    TRY(create_view(&handle, &surface_kind, resource));
    *surface = handle;
    return hipSuccess;
}

hipError_t hipDestroySurfaceObject(hipSurfaceObject_t surface)
{
    ENTER(surface, hipErrorInvalidValue);
    return destroy_view(surface, &surface_kind);
}
