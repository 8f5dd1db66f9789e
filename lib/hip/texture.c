/* Texture and surface objects. They are pointers on AMD, and small integers on NVIDIA. */
#include "hip.h"

#define AS_HANDLE(object) ((void *)(uintptr_t)(object))
#define AS_OBJECT(type, handle) ((type)(uintptr_t)(handle))

RELEASE_CALL(destroy_texture, hipDestroyTextureObject, hipTextureObject_t)
RELEASE_CALL(destroy_surface, hipDestroySurfaceObject, hipSurfaceObject_t)

/* The kernels of a graph have their handles, so a tie holds them. */
#define OBJECT_KIND(name, destroy)                                                                           \
    {                                                                                                        \
        name, BACKEND, DEVICE_NEEDS, KIND_CODE | KIND_BLOCKS | KIND_REPEATS | KIND_OWN_CALL,                 \
            .release = (destroy)                                                                             \
    }

static const gpuscope_kind texture_kind = OBJECT_KIND("texture", destroy_texture);
static const gpuscope_kind surface_kind = OBJECT_KIND("surface", destroy_surface);

/* The record of pitched memory spans only width * height bytes, so its last rows are found by its start. */
static gpuscope_record *hold_memory(const gpuscope_call *call, gpuscope_record *domain, void *address)
{
    gpuscope_record *memory = core.hold_around(BACKEND, address);
    gpuscope_hip_visit visit;
    hipDeviceptr_t start = 0;
    size_t size = 0;
    if (!memory && UNDER(call, domain_of(domain), hipMemGetAddressRange,
                         (&start, &size, (hipDeviceptr_t)address)) == hipSuccess)
        memory = core.hold_around(BACKEND, AS_HANDLE(start));
    return memory;
}

/* Trades the hold on the domain for one on the memory under the object, if an arena has that. */
static gpuscope_record *hold_under(const gpuscope_call *call, const hipResourceDesc *resource,
                                   gpuscope_record *domain)
{
    gpuscope_record *under = NULL;
    if (resource->resType == hipResourceTypeArray)
        under = core.hold(BACKEND, 0, resource->res.array.array, 0);
    else if (resource->resType == hipResourceTypeLinear)
        under = hold_memory(call, domain, resource->res.linear.devPtr);
    else if (resource->resType == hipResourceTypePitch2D)
        under = hold_memory(call, domain, resource->res.pitch2D.devPtr);
    if (under)
        core.let_go(call, domain);
    return under ? under : domain;
}

static gpuscope_record *begin(const gpuscope_call *call, const hipResourceDesc *resource)
{
    gpuscope_record *domain =
        core.ready(call) && core.given(call, resource, "resource") ? gpuscope_hip_begin(call) : NULL;
    return domain ? hold_under(call, resource, domain) : NULL;
}

/* Whether the end of a texture would free the image of its array. It does not once the array has had a view.
 */
static bool needs_view(const known_context *domain, const hipResourceDesc *resource)
{
    return domain && is_older_than(domain, ROCM_FIRST_SPARING_ARRAYS) &&
           resource->resType == hipResourceTypeArray;
}

#ifdef __HIP_PLATFORM_NVIDIA__
#define create_with_view(call, domain, resource, sampling, texture) false
#else
/* These come by type, from unsigned char to float, each with 1, 2 and 4 channels. */
static enum hipResourceViewFormat view_format_of(hipChannelFormatDesc format)
{
    const int type = format.f == hipChannelFormatKindFloat
                         ? 6 + (format.x == 32)
                         : format.x / 16 * 2 + (format.f == hipChannelFormatKindSigned);
    return (enum hipResourceViewFormat)(hipResViewFormatUnsignedChar1 + 3 * type + (format.y > 0) +
                                        (format.w > 0));
}

static bool create_with_view(const gpuscope_call *call, const known_context *domain,
                             const hipResourceDesc *resource, const hipTextureDesc *sampling,
                             hipTextureObject_t *texture)
{
    gpuscope_hip_visit visit;
    hipChannelFormatDesc format = {0};
    if (!TRY(call, domain, hipGetChannelDesc, (&format, resource->res.array.array)))
        return false;
    /* These releases read only the format of a view. */
    const struct hipResourceViewDesc view = {.format = view_format_of(format)};
    return TRY(call, domain, hipCreateTextureObject, (texture, resource, sampling, &view));
}
#endif

hipTextureObject_t gpuscope_hip_texture(const char *site, gpuscope_arena *arena,
                                        const hipResourceDesc *resource, const hipTextureDesc *sampling)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_texture");
    gpuscope_hip_visit visit;
    hipTextureObject_t texture = 0;
    gpuscope_record *needs = begin(call, resource);
    const bool made =
        needs && core.given(call, sampling, "texture description") &&
        (needs_view(domain_of(needs), resource)
             ? create_with_view(call, domain_of(needs), resource, sampling, &texture)
             : TRY(call, domain_of(needs), hipCreateTextureObject, (&texture, resource, sampling, NULL)));
    return AS_OBJECT(hipTextureObject_t,
                     gpuscope_hip_made(call, made, &texture_kind, AS_HANDLE(texture), needs));
}

hipSurfaceObject_t gpuscope_hip_surface(const char *site, gpuscope_arena *arena,
                                        const hipResourceDesc *resource)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_surface");
    gpuscope_hip_visit visit;
    hipSurfaceObject_t surface = 0;
    gpuscope_record *needs = begin(call, resource);
    const bool made = needs && TRY(call, domain_of(needs), hipCreateSurfaceObject, (&surface, resource));
    return AS_OBJECT(hipSurfaceObject_t,
                     gpuscope_hip_made(call, made, &surface_kind, AS_HANDLE(surface), needs));
}

hipTextureObject_t gpuscope_hip_adopt_texture(const char *site, gpuscope_arena *arena,
                                              hipTextureObject_t texture)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_hip_adopt_texture");
    gpuscope_resource adopted = {.kind = &texture_kind, .handle = AS_HANDLE(texture), .way = OWN_ADOPTED};
    if (!gpuscope_hip_can_adopt(call, &adopted))
        return 0;
    gpuscope_hip_visit visit;
    hipResourceDesc resource = {0};
    adopted.needs = gpuscope_hip_hold_current(call);
    const known_context *domain = domain_of(adopted.needs);
    if (TRY(call, domain, hipGetTextureObjectResourceDesc, (&resource, texture))) {
        /* One with a view makes the array safe from this one. */
        hipTextureObject_t view = 0;
        if (needs_view(domain, &resource) &&
            create_with_view(call, domain, &resource, &(hipTextureDesc){0}, &view))
            TRY(call, domain, hipDestroyTextureObject, (view));
        adopted.needs = hold_under(call, &resource, adopted.needs);
    }
    return AS_OBJECT(hipTextureObject_t, core.own(call, &adopted));
}

hipSurfaceObject_t gpuscope_hip_adopt_surface(const char *site, gpuscope_arena *arena,
                                              hipSurfaceObject_t surface)
{
    return AS_OBJECT(hipSurfaceObject_t, gpuscope_hip_adopt(GPUSCOPE_CALL("arena_hip_adopt_surface"),
                                                            &surface_kind, AS_HANDLE(surface)));
}

gpuscope_status gpuscope_hip_release_texture(const char *site, gpuscope_arena *arena,
                                             hipTextureObject_t texture)
{
    return core.release(GPUSCOPE_CALL("arena_hip_release_texture"),
                        (gpuscope_query){.handle = AS_HANDLE(texture), .kind = &texture_kind});
}

gpuscope_status gpuscope_hip_release_surface(const char *site, gpuscope_arena *arena,
                                             hipSurfaceObject_t surface)
{
    return core.release(GPUSCOPE_CALL("arena_hip_release_surface"),
                        (gpuscope_query){.handle = AS_HANDLE(surface), .kind = &surface_kind});
}
