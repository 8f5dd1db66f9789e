/* What the system and its agents say about themselves. */
#include "pools.h"

#include <hsa/hsa_ext_image.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Questions that older headers lack. */
enum {
    SYSTEM_INFO_HAS_VIRTUAL_MEMORY = 0x205,
    AGENT_INFO_MEMORY_AVAILABLE = 0xA015,
    AGENT_INFO_TIMESTAMP_FREQUENCY = 0xA016,
    AGENT_INFO_COPY_ENGINE_COUNT = 0xA10A,
    AGENT_INFO_XCC_COUNT = 0xA111,
    AGENT_INFO_MEMORY_PROPERTIES = 0xA114,
    AGENT_INFO_SCRATCH_LIMIT = 0xA116,
    AGENT_INFO_CURRENT_SCRATCH_LIMIT = 0xA117
};

enum {
    TICKS_A_SECOND = 1000000000,
    UUID_SIZE = 21,
    EXTENSIONS_SIZE = 128
};

static const char isa_name[] = ISA_NAME ":sramecc-:xnack-";

hsa_status_t hsa_status_string(hsa_status_t status, const char **text)
{
    *text = "an error of the simulated GPU";
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t question, void *value)
{
    switch ((int)question) {
    case HSA_SYSTEM_INFO_TIMESTAMP:
        ANSWER(uint64_t, nanoseconds());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
        ANSWER(uint64_t, TICKS_A_SECOND);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED:
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
        ANSWER(bool, false);
    case SYSTEM_INFO_HAS_VIRTUAL_MEMORY:
        ANSWER(bool, true);
    default:
        stop("cannot answer question %#x about the system", question);
    }
}

hsa_status_t hsa_system_extension_supported(uint16_t extension, uint16_t major, uint16_t minor, bool *value)
{
    ANSWER(bool, false);
}

hsa_status_t hsa_agent_extension_supported(uint16_t extension, hsa_agent_t agent, uint16_t major,
                                           uint16_t minor, bool *value)
{
    ANSWER(bool, extension == HSA_EXTENSION_IMAGES);
}

static hsa_status_t query_host_address(const void *on_device, const void **on_host)
{
    *on_host = on_device;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_major_extension_table(uint16_t extension, uint16_t major, size_t size,
                                                  void *table)
{
    if (extension != HSA_EXTENSION_AMD_LOADER)
        return HSA_STATUS_ERROR;
    ((hsa_ven_amd_loader_1_00_pfn_t *)table)->hsa_ven_amd_loader_query_host_address = query_host_address;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data)
{
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (uint64_t agent = CPU; agent < AGENT_END && status == HSA_STATUS_SUCCESS; agent++)
        status = visit((hsa_agent_t){agent}, data);
    return status;
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*visit)(hsa_isa_t, void *), void *data)
{
    return visit((hsa_isa_t){1}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t question, void *value)
{
    if (question == HSA_ISA_INFO_NAME_LENGTH)
        ANSWER(uint32_t, sizeof isa_name);
    if (question != HSA_ISA_INFO_NAME)
        stop("cannot answer question %#x about the instruction set", question);
    memcpy(value, isa_name, sizeof isa_name);
    return HSA_STATUS_SUCCESS;
}

/* The answers that are the same for every agent. */
#define FACT(question, type, ...)                                                                            \
    {                                                                                                        \
        question, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__})                           \
    }
static const struct {
    int question;
    const void *answer;
    size_t size;
} facts[] = {
    FACT(HSA_AGENT_INFO_NAME, char, "gfx906"),
    FACT(HSA_AMD_AGENT_INFO_PRODUCT_NAME, char, "Simulated gfx906"),
    FACT(HSA_AGENT_INFO_PROFILE, uint32_t, HSA_PROFILE_BASE),
    FACT(HSA_AGENT_INFO_VERSION_MAJOR, uint16_t, 1),
    FACT(HSA_AGENT_INFO_VERSION_MINOR, uint16_t, 1),
    FACT(HSA_AGENT_INFO_WAVEFRONT_SIZE, uint32_t, 64),
    FACT(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, uint32_t, 1024),
    FACT(HSA_AGENT_INFO_WORKGROUP_MAX_DIM, uint16_t, 1024, 1024, 1024),
    FACT(HSA_AGENT_INFO_QUEUE_MAX_SIZE, uint32_t, 4096),
    FACT(HSA_AGENT_INFO_CACHE_SIZE, uint32_t, 16 << 10, 4 << 20, 0, 0),
    FACT(HSA_AGENT_INFO_EXTENSIONS, uint8_t, 1 << HSA_EXTENSION_IMAGES, [EXTENSIONS_SIZE - 1] = 0),
    FACT(HSA_AMD_AGENT_INFO_CACHELINE_SIZE, uint32_t, 64),
    FACT(HSA_AMD_AGENT_INFO_CHIP_ID, uint32_t, 0x66af),
    FACT(HSA_AMD_AGENT_INFO_DOMAIN, uint32_t, 0),
    FACT(HSA_AMD_AGENT_INFO_ASIC_REVISION, uint32_t, 0),
    FACT(HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES, bool, false),
    FACT(HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS, bool, false),
    FACT(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, uint32_t, 4),
    FACT(HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT, uint32_t, 4),
    FACT(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU, uint32_t, 4),
    FACT(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU, uint32_t, 40),
    FACT(HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY, uint32_t, 1000),
    FACT(HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY, uint32_t, 1000),
    FACT(HSA_AMD_AGENT_INFO_MEMORY_WIDTH, uint32_t, 4096),
    FACT(AGENT_INFO_TIMESTAMP_FREQUENCY, uint64_t, TICKS_A_SECOND),
    FACT(AGENT_INFO_COPY_ENGINE_COUNT, uint32_t, 2),
    FACT(AGENT_INFO_XCC_COUNT, uint32_t, 1),
    FACT(AGENT_INFO_MEMORY_PROPERTIES, uint64_t, 0),
    FACT(AGENT_INFO_SCRATCH_LIMIT, uint64_t, 1 << 30),
    FACT(AGENT_INFO_CURRENT_SCRATCH_LIMIT, uint64_t, 1 << 30),
    FACT(HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS, uint32_t, 16),
    FACT(HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES, uint32_t, 128),
    FACT(HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES, uint32_t, 64),
    FACT(HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS, uint32_t, 16384),
    FACT(HSA_EXT_AGENT_INFO_IMAGE_1DA_MAX_ELEMENTS, uint32_t, 16384),
    FACT(HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS, uint32_t, 1 << 27),
    FACT(HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS, uint32_t, 16384, 16384),
    FACT(HSA_EXT_AGENT_INFO_IMAGE_2DA_MAX_ELEMENTS, uint32_t, 16384, 16384),
    FACT(HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS, uint32_t, 16384, 16384, 8192),
    FACT(HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS, uint32_t, 8192),
};

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t question, void *value)
{
    static uint32_t flush_registers[2];
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        if (facts[i].question == (int)question) {
            memcpy(value, facts[i].answer, facts[i].size);
            return HSA_STATUS_SUCCESS;
        }
    }
    switch ((int)question) {
    case HSA_AGENT_INFO_DEVICE:
        ANSWER(uint32_t, agent.handle == CPU ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
    case HSA_AMD_AGENT_INFO_UUID:
        snprintf(value, UUID_SIZE, "GPU-%016" PRIx64, agent.handle);
        return HSA_STATUS_SUCCESS;
    case HSA_AMD_AGENT_INFO_BDFID:
        ANSWER(uint32_t, (uint32_t)agent.handle << 8);
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
        ANSWER(uint32_t, (uint32_t)agent.handle - CPU);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
        ANSWER(hsa_amd_hdp_flush_t, &flush_registers[0], &flush_registers[1]);
    case AGENT_INFO_MEMORY_AVAILABLE:
        ANSWER(uint64_t, available_memory(agent));
    default:
        stop("cannot answer question %#x about an agent", question);
    }
}
