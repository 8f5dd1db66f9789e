/* The entry points that the runtimes link to, and that have nothing to simulate or are not simulated. */
#include "gpu.h"

/* These ignore their arguments, so one signature serves. */
#define HAS_NO_EFFECT(name)                                                                                  \
    ENTRY_POINT(name, void)                                                                                  \
    {                                                                                                        \
        return HSA_STATUS_SUCCESS;                                                                           \
    }
#define IS_LACKING(name)                                                                                     \
    ENTRY_POINT(name, void)                                                                                  \
    {                                                                                                        \
        stop("the runtime called " #name ", which is not simulated");                                        \
    }

HAS_NO_EFFECT(hsa_init)
HAS_NO_EFFECT(hsa_shut_down)
HAS_NO_EFFECT(hsa_executable_freeze)
HAS_NO_EFFECT(hsa_memory_register)
HAS_NO_EFFECT(hsa_memory_deregister)
HAS_NO_EFFECT(hsa_amd_agents_allow_access)
HAS_NO_EFFECT(hsa_amd_agent_set_async_scratch_limit)
HAS_NO_EFFECT(hsa_amd_coherency_set_type)
HAS_NO_EFFECT(hsa_amd_enable_logging)
HAS_NO_EFFECT(hsa_amd_profiling_async_copy_enable)
HAS_NO_EFFECT(hsa_amd_profiling_set_profiler_enabled)
HAS_NO_EFFECT(hsa_amd_queue_cu_set_mask)
HAS_NO_EFFECT(hsa_amd_queue_set_priority)
HAS_NO_EFFECT(hsa_amd_register_system_event_handler)
HAS_NO_EFFECT(hsa_amd_vmem_set_access)

IS_LACKING(hsa_amd_ais_file_read)
IS_LACKING(hsa_amd_ais_file_write)
IS_LACKING(hsa_amd_image_create)
IS_LACKING(hsa_amd_interop_map_buffer)
IS_LACKING(hsa_amd_interop_unmap_buffer)
IS_LACKING(hsa_amd_ipc_memory_attach)
IS_LACKING(hsa_amd_ipc_memory_create)
IS_LACKING(hsa_amd_ipc_memory_detach)
IS_LACKING(hsa_amd_portable_export_dmabuf)
IS_LACKING(hsa_amd_signal_value_pointer)
IS_LACKING(hsa_amd_svm_attributes_get)
IS_LACKING(hsa_amd_svm_attributes_set)
IS_LACKING(hsa_amd_svm_prefetch_async)
IS_LACKING(hsa_amd_vmem_export_shareable_handle)
IS_LACKING(hsa_amd_vmem_import_shareable_handle)
IS_LACKING(hsa_amd_vmem_retain_alloc_handle)
IS_LACKING(hsa_executable_agent_global_variable_define)
IS_LACKING(hsa_ext_image_export)
IS_LACKING(hsa_ext_image_import)
