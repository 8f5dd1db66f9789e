/* Memory that is mapped into reserved addresses. From ROCm 7 on, hipMallocAsync is built on it. */
#include "address_space.h"
#include "pools.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    int file;
    size_t size;
    hsa_amd_memory_pool_t pool;
    atomic_uint users; /* the handle, and each mapping */
} backing;

ENTRY_POINT(hsa_amd_vmem_address_reserve, void **address, size_t size, uint64_t wanted, uint64_t flags)
{
    *address = map_pages(size, PROT_NONE);
    return HSA_STATUS_SUCCESS;
}

ENTRY_POINT(hsa_amd_vmem_address_reserve_align, void **address, size_t size, uint64_t wanted,
            uint64_t alignment, uint64_t flags)
{
    const size_t step = alignment > PAGE ? alignment : PAGE;
    char *base = map_pages(size + step, PROT_NONE);
    *address = base + (step - (uintptr_t)base % step) % step;
    return HSA_STATUS_SUCCESS;
}

ENTRY_POINT(hsa_amd_vmem_address_free, void *address, size_t size)
{
    unmap_pages(address, size);
    return HSA_STATUS_SUCCESS;
}

ENTRY_POINT(hsa_amd_vmem_handle_create, hsa_amd_memory_pool_t pool, size_t size, int type, uint64_t flags,
            backing **handle)
{
    if (!charge_pool(pool, size))
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    *handle = allocate(sizeof **handle);
    **handle = (backing){memfd_create("simulated GPU", MFD_CLOEXEC), size, pool, 1};
    if (ftruncate((*handle)->file, (off_t)size) != 0)
        stop("the host cannot back %zu bytes", size);
    return HSA_STATUS_SUCCESS;
}

ENTRY_POINT(hsa_amd_vmem_handle_release, backing *handle)
{
    if (!handle)
        return HSA_STATUS_ERROR_INVALID_ALLOCATION;
    if (--handle->users == 0) {
        close(handle->file);
        refund_pool(handle->pool, handle->size);
        free(handle);
    }
    return HSA_STATUS_SUCCESS;
}

ENTRY_POINT(hsa_amd_vmem_map, void *address, size_t size, size_t offset, backing *handle, uint64_t flags)
{
    if (mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, handle->file, (off_t)offset) ==
        MAP_FAILED)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    handle->users++;
    add_region((region){REGION_MAPPED, address, size, handle->pool, handle});
    return HSA_STATUS_SUCCESS;
}

ENTRY_POINT(hsa_amd_vmem_unmap, char *address, size_t size)
{
    for (char *next = address; next < address + size;) {
        const region gone = remove_region(REGION_MAPPED, next);
        if (!gone.base ||
            mmap(next, gone.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
            return HSA_STATUS_ERROR_INVALID_ALLOCATION;
        own_hsa_amd_vmem_handle_release(gone.backing);
        next += gone.size;
    }
    return HSA_STATUS_SUCCESS;
}

ENTRY_POINT(hsa_amd_vmem_get_access, void *address, hsa_access_permission_t *value, hsa_agent_t agent)
{
    ANSWER(hsa_access_permission_t, HSA_ACCESS_PERMISSION_RW);
}
