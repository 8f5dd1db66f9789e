/* Each agent's memory: its pools, its limit, and the program's memory that is locked for the devices. */
#include "pools.h"
#include "address_space.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HOST_MEMORY ((size_t)16 << 30)

enum {
    USUAL_DEVICE_MIB = 4096,
    GROUP_MEMORY = 64 << 10,
    POOL_INFO_RECOMMENDED_GRANULE = 18 /* not in older headers */
};

/* A pool's handle is its agent's times POOL_KINDS, plus its kind. */
enum {
    FINE,
    KERNEL_ARGUMENTS,
    COARSE,
    GROUP,
    POOL_KINDS
};

static atomic_size_t used[AGENT_END];

static uint64_t agent_of(hsa_amd_memory_pool_t pool)
{
    return pool.handle / POOL_KINDS;
}

static size_t capacity_of(uint64_t agent)
{
    const char *mebibytes = getenv("SIMULATED_GPU_MIB");
    return agent == CPU ? HOST_MEMORY : (mebibytes ? strtoul(mebibytes, NULL, 10) : USUAL_DEVICE_MIB) << 20;
}

size_t available_memory(hsa_agent_t agent)
{
    return capacity_of(agent.handle) - used[agent.handle];
}

bool charge_pool(hsa_amd_memory_pool_t pool, size_t size)
{
    const size_t capacity = capacity_of(agent_of(pool));
    size_t before = used[agent_of(pool)];
    while (size <= capacity - before) {
        if (atomic_compare_exchange_weak(&used[agent_of(pool)], &before, before + size))
            return true;
    }
    return false;
}

void refund_pool(hsa_amd_memory_pool_t pool, size_t size)
{
    used[agent_of(pool)] -= size;
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent,
                                                hsa_status_t (*visit)(hsa_amd_memory_pool_t, void *),
                                                void *data)
{
    static const unsigned of_cpu[] = {FINE, KERNEL_ARGUMENTS, COARSE}, of_gpu[] = {COARSE, FINE, GROUP};
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (size_t i = 0; i < 3 && status == HSA_STATUS_SUCCESS; i++) {
        const unsigned kind = agent.handle == CPU ? of_cpu[i] : of_gpu[i];
        status = visit((hsa_amd_memory_pool_t){agent.handle * POOL_KINDS + kind}, data);
    }
    return status;
}

static uint32_t flags_of(hsa_amd_memory_pool_t pool)
{
    static const uint32_t flags[POOL_KINDS] = {[FINE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
                                               [KERNEL_ARGUMENTS] =
                                                   HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
                                                   HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
                                               [COARSE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED};
    return flags[pool.handle % POOL_KINDS];
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t question,
                                          void *value)
{
    const bool is_group = pool.handle % POOL_KINDS == GROUP;
    switch ((int)question) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
        ANSWER(uint32_t, is_group ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
        ANSWER(uint32_t, flags_of(pool));
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
        ANSWER(size_t, is_group ? GROUP_MEMORY : capacity_of(agent_of(pool)));
    case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
    case POOL_INFO_RECOMMENDED_GRANULE:
        ANSWER(size_t, PAGE);
    default:
        stop("cannot answer question %#x about a pool", question);
    }
}

/* The devices can be peers. The host cannot address their memory. */
hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t question, void *value)
{
    const bool is_own = agent_of(pool) == agent.handle;
    switch (question) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS:
        ANSWER(uint32_t, is_own                ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
                         : agent.handle == CPU ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                                               : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS:
        ANSWER(uint32_t, !is_own);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO:
        ANSWER(hsa_amd_memory_pool_link_info_t, .atomic_support_32bit = true, .atomic_support_64bit = true,
               .link_type = HSA_AMD_LINK_INFO_TYPE_PCIE, .numa_distance = 20);
    default:
        stop("cannot answer question %#x about access to a pool", question);
    }
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags,
                                          void **memory)
{
    *memory = NULL;
    if (size == 0)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    if (size > capacity_of(agent_of(pool)))
        return HSA_STATUS_ERROR_INVALID_ALLOCATION;
    size = whole_pages(size);
    if (!charge_pool(pool, size))
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    *memory = map_pages(size, PROT_READ | PROT_WRITE);
    add_region((region){REGION_ALLOCATED, *memory, size, .pool = pool});
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_free(void *memory)
{
    const region freed = remove_region(REGION_ALLOCATED, memory);
    if (!freed.base)
        return memory ? HSA_STATUS_ERROR_INVALID_ALLOCATION : HSA_STATUS_SUCCESS;
    unmap_pages(freed.base, freed.size);
    refund_pool(freed.pool, freed.size);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_lock_to_pool(void *host, size_t size, hsa_agent_t *agents, int agent_count,
                                         hsa_amd_memory_pool_t pool, uint32_t flags, void **on_device)
{
    if (!host || size == 0)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    add_region((region){REGION_LOCKED, host, size, .pool = pool});
    *on_device = (void *)((uintptr_t)host | LOCKED_ALIAS);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_unlock(void *host)
{
    remove_region(REGION_LOCKED, host);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_pointer_info(const void *pointer, hsa_amd_pointer_info_t *info,
                                  void *(*allocate_list)(size_t), uint32_t *agent_count, hsa_agent_t **agents)
{
    const region found = region_at(pointer);
    const bool is_locked = found.kind == REGION_LOCKED;
    /* The caller says how much of the structure its release has. */
    hsa_amd_pointer_info_t all = {.size = info->size < sizeof all ? info->size : sizeof all};
    if (found.base) {
        all.type = is_locked ? HSA_EXT_POINTER_TYPE_LOCKED : HSA_EXT_POINTER_TYPE_HSA;
        all.hostBaseAddress = found.base;
        all.agentBaseAddress = (void *)((uintptr_t)found.base | (is_locked ? LOCKED_ALIAS : 0));
        all.sizeInBytes = found.size;
        all.agentOwner.handle = found.pool.handle ? agent_of(found.pool) : FIRST_GPU;
        all.global_flags = flags_of(found.pool);
    }
    memcpy(info, &all, all.size);
    if (agent_count)
        *agent_count = 0;
    return HSA_STATUS_SUCCESS;
}
