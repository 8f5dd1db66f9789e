/* The calls that record into a command buffer, in the form of calls.h. Version 0.9.5 of the extension gave
 * them all a list of properties, so define WITH_PROPERTIES(x) as `x,` or as nothing. */

// clang-format off
#define RECORDING_PARAMETERS command_buffer commands, cl_command_queue queue, WITH_PROPERTIES(const cl_ulong *properties)
#define RECORDING_ARGUMENTS commands, queue, WITH_PROPERTIES(properties)
#define SYNC_PARAMETERS cl_uint sync_count, const cl_uint *sync_list, cl_uint *sync_point, void *mutable_handle
#define SYNC_ARGUMENTS sync_count, sync_list, sync_point, mutable_handle

STATUS_CALL(clCommandNDRangeKernelKHR,
    (command_buffer commands, cl_command_queue queue, const cl_ulong *properties, cl_kernel kernel,
     cl_uint work_dim, const size_t *global_work_offset, const size_t *global_work_size,
     const size_t *local_work_size, SYNC_PARAMETERS),
    (commands, queue, properties, kernel, work_dim, global_work_offset, global_work_size, local_work_size,
     SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(kernel), ONE(queue)), .records = true, .effect = EFFECT_LAUNCH)
STATUS_CALL(clCommandCopyBufferKHR,
    (RECORDING_PARAMETERS cl_mem source, cl_mem target, size_t source_offset, size_t target_offset, size_t size,
     SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS source, target, source_offset, target_offset, size, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue), ONE(source), ONE(target)), .records = true)
STATUS_CALL(clCommandCopyBufferRectKHR,
    (RECORDING_PARAMETERS cl_mem source, cl_mem target, const size_t *source_origin, const size_t *target_origin,
     const size_t *region, size_t source_row_pitch, size_t source_slice_pitch, size_t target_row_pitch,
     size_t target_slice_pitch, SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS source, target, source_origin, target_origin, region, source_row_pitch,
     source_slice_pitch, target_row_pitch, target_slice_pitch, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue), ONE(source), ONE(target)), .records = true)
STATUS_CALL(clCommandCopyBufferToImageKHR,
    (RECORDING_PARAMETERS cl_mem source, cl_mem target, size_t source_offset, const size_t *target_origin,
     const size_t *region, SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS source, target, source_offset, target_origin, region, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue), ONE(source), ONE(target)), .records = true)
STATUS_CALL(clCommandCopyImageKHR,
    (RECORDING_PARAMETERS cl_mem source, cl_mem target, const size_t *source_origin, const size_t *target_origin,
     const size_t *region, SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS source, target, source_origin, target_origin, region, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue), ONE(source), ONE(target)), .records = true)
STATUS_CALL(clCommandCopyImageToBufferKHR,
    (RECORDING_PARAMETERS cl_mem source, cl_mem target, const size_t *source_origin, const size_t *region,
     size_t target_offset, SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS source, target, source_origin, region, target_offset, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue), ONE(source), ONE(target)), .records = true)
STATUS_CALL(clCommandFillBufferKHR,
    (RECORDING_PARAMETERS cl_mem target, const void *pattern, size_t pattern_size, size_t offset, size_t size,
     SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS target, pattern, pattern_size, offset, size, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue), ONE(target)), .records = true)
STATUS_CALL(clCommandFillImageKHR,
    (RECORDING_PARAMETERS cl_mem target, const void *color, const size_t *origin, const size_t *region,
     SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS target, color, origin, region, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue), ONE(target)), .records = true)
STATUS_CALL(clCommandSVMMemcpyKHR,
    (RECORDING_PARAMETERS void *target, const void *source, size_t size, SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS target, source, size, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue)), TOUCHES(ONE(target), ONE(source)), .records = true)
STATUS_CALL(clCommandSVMMemFillKHR,
    (RECORDING_PARAMETERS void *target, const void *pattern, size_t pattern_size, size_t size, SYNC_PARAMETERS),
    (RECORDING_ARGUMENTS target, pattern, pattern_size, size, SYNC_ARGUMENTS),
    USES(ONE(commands), ONE(queue)), TOUCHES(ONE(target)), .records = true)
// clang-format on
