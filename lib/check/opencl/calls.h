/* Every core call of OpenCL 3.0, and what it does to lifetimes. Include call.h, define these, then include
 * this file, as often as needed:
 *
 *   STATUS_CALL(name, parameters, arguments, ...)        returns an error code
 *   RESULT_CALL(type, name, parameters, arguments, ...)  returns a handle or pointer, NULL on failure
 *   VOID_CALL(name, parameters, arguments, ...)          returns nothing
 *
 * The variable part initialises a `call` from the parameters. */

// clang-format off
STATUS_CALL(clGetPlatformIDs,
    (cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms),
    (num_entries, platforms, num_platforms),
    .effect = EFFECT_NONE)
STATUS_CALL(clGetPlatformInfo,
    (cl_platform_id platform, cl_platform_info what, QUERY_PARAMETERS),
    (platform, what, QUERY_ARGUMENTS),
    USES(ONE(platform)))
STATUS_CALL(clGetDeviceIDs,
    (cl_platform_id platform, cl_device_type device_type, cl_uint num_entries, cl_device_id *devices,
     cl_uint *num_devices),
    (platform, device_type, num_entries, devices, num_devices),
    USES(ONE(platform)))
STATUS_CALL(clGetDeviceInfo,
    (cl_device_id device, cl_device_info what, QUERY_PARAMETERS),
    (device, what, QUERY_ARGUMENTS),
    USES(ONE(device)), QUERIES)
STATUS_CALL(clCreateSubDevices,
    (cl_device_id in_device, const cl_device_partition_property *properties, cl_uint num_devices,
     cl_device_id *out_devices, cl_uint *num_devices_ret),
    (in_device, properties, num_devices, out_devices, num_devices_ret),
    USES(ONE(in_device)), CREATES_MANY(DEVICE, out_devices, num_devices_ret))
STATUS_CALL(clRetainDevice, (cl_device_id device), (device),
    USES(ONE(device)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseDevice, (cl_device_id device), (device),
    USES(ONE(device)), .effect = EFFECT_RELEASE)
STATUS_CALL(clSetDefaultDeviceCommandQueue,
    (cl_context context, cl_device_id device, cl_command_queue queue),
    (context, device, queue),
    USES(ONE(context), ONE(device), ONE(queue)))
STATUS_CALL(clGetDeviceAndHostTimer,
    (cl_device_id device, cl_ulong *device_timestamp, cl_ulong *host_timestamp),
    (device, device_timestamp, host_timestamp),
    USES(ONE(device)))
STATUS_CALL(clGetHostTimer, (cl_device_id device, cl_ulong *host_timestamp), (device, host_timestamp),
    USES(ONE(device)))
RESULT_CALL(cl_context, clCreateContext,
    (const cl_context_properties *properties, cl_uint num_devices, const cl_device_id *devices,
     context_error_callback callback, void *data, cl_int *error),
    (properties, num_devices, devices, callback, data, error),
    USES(MANY(num_devices, devices)), CREATES(CONTEXT))
RESULT_CALL(cl_context, clCreateContextFromType,
    (const cl_context_properties *properties, cl_device_type device_type, context_error_callback callback,
     void *data, cl_int *error),
    (properties, device_type, callback, data, error),
    CREATES(CONTEXT))
STATUS_CALL(clRetainContext, (cl_context context), (context),
    USES(ONE(context)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseContext, (cl_context context), (context),
    USES(ONE(context)), .effect = EFFECT_RELEASE)
STATUS_CALL(clGetContextInfo,
    (cl_context context, cl_context_info what, QUERY_PARAMETERS),
    (context, what, QUERY_ARGUMENTS),
    USES(ONE(context)), QUERIES)
STATUS_CALL(clSetContextDestructorCallback,
    (cl_context context, context_callback callback, void *data),
    (context, callback, data),
    USES(ONE(context)), .effect = EFFECT_WATCH_CONTEXT, .callback = {.on_context = &callback, .data = &data})
RESULT_CALL(cl_command_queue, clCreateCommandQueueWithProperties,
    (cl_context context, cl_device_id device, const cl_queue_properties *properties, cl_int *error),
    (context, device, properties, error),
    USES(ONE(context), ONE(device)), CREATES(QUEUE))
STATUS_CALL(clRetainCommandQueue, (cl_command_queue queue), (queue),
    USES(ONE(queue)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseCommandQueue, (cl_command_queue queue), (queue),
    USES(ONE(queue)), .effect = EFFECT_RELEASE)
STATUS_CALL(clGetCommandQueueInfo,
    (cl_command_queue queue, cl_command_queue_info what, QUERY_PARAMETERS),
    (queue, what, QUERY_ARGUMENTS),
    USES(ONE(queue)), QUERIES)
RESULT_CALL(cl_mem, clCreateBuffer,
    (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error),
    (context, flags, size, host, error),
    USES(ONE(context)), CREATES(MEM), .memory = {size, flags, host, true})
RESULT_CALL(cl_mem, clCreateSubBuffer,
    (cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type buffer_create_type,
     const void *buffer_create_info, cl_int *error),
    (buffer, flags, buffer_create_type, buffer_create_info, error),
    USES(ONE(buffer)), CREATES(MEM))
RESULT_CALL(cl_mem, clCreateImage,
    (cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *description,
     void *host, cl_int *error),
    (context, flags, format, description, host, error),
    USES(ONE(context), IMAGE_SOURCE(description)), CREATES(MEM), .memory = {.flags = flags, .host = host})
RESULT_CALL(cl_mem, clCreatePipe,
    (cl_context context, cl_mem_flags flags, cl_uint pipe_packet_size, cl_uint pipe_max_packets,
     const cl_pipe_properties *properties, cl_int *error),
    (context, flags, pipe_packet_size, pipe_max_packets, properties, error),
    USES(ONE(context)), CREATES(MEM))
RESULT_CALL(cl_mem, clCreateBufferWithProperties,
    (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size, void *host,
     cl_int *error),
    (context, properties, flags, size, host, error),
    USES(ONE(context)), CREATES(MEM), .memory = {size, flags, host, !properties})
RESULT_CALL(cl_mem, clCreateImageWithProperties,
    (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
     const cl_image_format *format, const cl_image_desc *description, void *host, cl_int *error),
    (context, properties, flags, format, description, host, error),
    USES(ONE(context), IMAGE_SOURCE(description)), CREATES(MEM), .memory = {.flags = flags, .host = host})
STATUS_CALL(clRetainMemObject, (cl_mem mem), (mem),
    USES(ONE(mem)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseMemObject, (cl_mem mem), (mem),
    USES(ONE(mem)), .effect = EFFECT_RELEASE)
STATUS_CALL(clGetSupportedImageFormats,
    (cl_context context, cl_mem_flags flags, cl_mem_object_type image_type, cl_uint num_entries,
     cl_image_format *image_formats, cl_uint *num_image_formats),
    (context, flags, image_type, num_entries, image_formats, num_image_formats),
    USES(ONE(context)))
STATUS_CALL(clGetMemObjectInfo,
    (cl_mem mem, cl_mem_info what, QUERY_PARAMETERS),
    (mem, what, QUERY_ARGUMENTS),
    USES(ONE(mem)), QUERIES)
STATUS_CALL(clGetImageInfo,
    (cl_mem image, cl_image_info what, QUERY_PARAMETERS),
    (image, what, QUERY_ARGUMENTS),
    USES(ONE(image)), QUERIES)
STATUS_CALL(clGetPipeInfo, (cl_mem pipe, cl_pipe_info what, QUERY_PARAMETERS), (pipe, what, QUERY_ARGUMENTS),
    USES(ONE(pipe)))
STATUS_CALL(clSetMemObjectDestructorCallback,
    (cl_mem mem, mem_callback callback, void *data),
    (mem, callback, data),
    USES(ONE(mem)), .effect = EFFECT_WATCH_MEM, .callback = {.on_mem = &callback, .data = &data})
RESULT_CALL(void *, clSVMAlloc,
    (cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment),
    (context, flags, size, alignment),
    USES(ONE(context)), .effect = EFFECT_CREATE, .makes = KIND_SVM, .memory.size = size)
VOID_CALL(clSVMFree, (cl_context context, void *pointer), (context, pointer),
    USES(ONE(context)), TOUCHES(ONE(pointer)), .effect = EFFECT_FREE_SVM)
RESULT_CALL(cl_sampler, clCreateSamplerWithProperties,
    (cl_context context, const cl_sampler_properties *sampler_properties, cl_int *error),
    (context, sampler_properties, error),
    USES(ONE(context)), CREATES(SAMPLER))
STATUS_CALL(clRetainSampler, (cl_sampler sampler), (sampler),
    USES(ONE(sampler)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseSampler, (cl_sampler sampler), (sampler),
    USES(ONE(sampler)), .effect = EFFECT_RELEASE)
STATUS_CALL(clGetSamplerInfo,
    (cl_sampler sampler, cl_sampler_info what, QUERY_PARAMETERS),
    (sampler, what, QUERY_ARGUMENTS),
    USES(ONE(sampler)), QUERIES)
RESULT_CALL(cl_program, clCreateProgramWithSource,
    (cl_context context, cl_uint count, const char **strings, const size_t *lengths, cl_int *error),
    (context, count, strings, lengths, error),
    USES(ONE(context)), CREATES(PROGRAM))
RESULT_CALL(cl_program, clCreateProgramWithBinary,
    (cl_context context, cl_uint num_devices, const cl_device_id *devices, const size_t *lengths,
     const unsigned char **binaries, cl_int *binary_status, cl_int *error),
    (context, num_devices, devices, lengths, binaries, binary_status, error),
    USES(ONE(context), MANY(num_devices, devices)), CREATES(PROGRAM))
RESULT_CALL(cl_program, clCreateProgramWithBuiltInKernels,
    (cl_context context, cl_uint num_devices, const cl_device_id *devices, const char *kernel_names,
     cl_int *error),
    (context, num_devices, devices, kernel_names, error),
    USES(ONE(context), MANY(num_devices, devices)), CREATES(PROGRAM))
RESULT_CALL(cl_program, clCreateProgramWithIL,
    (cl_context context, const void *il, size_t length, cl_int *error),
    (context, il, length, error),
    USES(ONE(context)), CREATES(PROGRAM))
STATUS_CALL(clRetainProgram, (cl_program program), (program),
    USES(ONE(program)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseProgram, (cl_program program), (program),
    USES(ONE(program)), .effect = EFFECT_RELEASE)
STATUS_CALL(clBuildProgram,
    (cl_program program, cl_uint num_devices, const cl_device_id *devices, const char *options,
     program_callback callback, void *data),
    (program, num_devices, devices, options, callback, data),
    USES(ONE(program), MANY(num_devices, devices)), .effect = EFFECT_BUILD,
    .callback = {.on_program = &callback, .data = &data})
STATUS_CALL(clCompileProgram,
    (cl_program program, cl_uint num_devices, const cl_device_id *devices, const char *options,
     cl_uint num_input_headers, const cl_program *input_headers, const char **header_include_names,
     program_callback callback, void *data),
    (program, num_devices, devices, options, num_input_headers, input_headers, header_include_names, callback,
     data),
    USES(ONE(program), MANY(num_devices, devices), MANY(num_input_headers, input_headers)),
    .effect = EFFECT_BUILD, .callback = {.on_program = &callback, .data = &data})
RESULT_CALL(cl_program, clLinkProgram,
    (cl_context context, cl_uint num_devices, const cl_device_id *devices, const char *options,
     cl_uint num_input_programs, const cl_program *input_programs, program_callback callback, void *data,
     cl_int *error),
    (context, num_devices, devices, options, num_input_programs, input_programs, callback, data, error),
    USES(ONE(context), MANY(num_devices, devices), MANY(num_input_programs, input_programs)),
    .effect = EFFECT_LINK, .makes = KIND_PROGRAM, .error = error,
    .callback = {.on_program = &callback, .data = &data})
STATUS_CALL(clSetProgramReleaseCallback,
    (cl_program program, program_callback callback, void *data),
    (program, callback, data),
    USES(ONE(program)))
STATUS_CALL(clSetProgramSpecializationConstant,
    (cl_program program, cl_uint spec_id, size_t spec_size, const void *spec_value),
    (program, spec_id, spec_size, spec_value),
    USES(ONE(program)))
STATUS_CALL(clUnloadPlatformCompiler, (cl_platform_id platform), (platform),
    USES(ONE(platform)))
STATUS_CALL(clGetProgramInfo,
    (cl_program program, cl_program_info what, QUERY_PARAMETERS),
    (program, what, QUERY_ARGUMENTS),
    USES(ONE(program)), QUERIES)
STATUS_CALL(clGetProgramBuildInfo,
    (cl_program program, cl_device_id device, cl_program_build_info what, QUERY_PARAMETERS),
    (program, device, what, QUERY_ARGUMENTS),
    USES(ONE(program), ONE(device)))
RESULT_CALL(cl_kernel, clCreateKernel,
    (cl_program program, const char *kernel_name, cl_int *error),
    (program, kernel_name, error),
    USES(ONE(program)), CREATES(KERNEL))
STATUS_CALL(clCreateKernelsInProgram,
    (cl_program program, cl_uint num_kernels, cl_kernel *kernels, cl_uint *num_kernels_ret),
    (program, num_kernels, kernels, num_kernels_ret),
    USES(ONE(program)), CREATES_MANY(KERNEL, kernels, num_kernels_ret))
RESULT_CALL(cl_kernel, clCloneKernel, (cl_kernel source_kernel, cl_int *error), (source_kernel, error),
    USES(ONE(source_kernel)), .effect = EFFECT_CLONE, .makes = KIND_KERNEL, .error = error)
STATUS_CALL(clRetainKernel, (cl_kernel kernel), (kernel),
    USES(ONE(kernel)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseKernel, (cl_kernel kernel), (kernel),
    USES(ONE(kernel)), .effect = EFFECT_RELEASE)
STATUS_CALL(clSetKernelArg,
    (cl_kernel kernel, cl_uint index, size_t size, const void *value),
    (kernel, index, size, value),
    USES(ONE(kernel)), .effect = EFFECT_SET_ARG, .setting = {index, size, value})
STATUS_CALL(clSetKernelArgSVMPointer,
    (cl_kernel kernel, cl_uint index, const void *value),
    (kernel, index, value),
    USES(ONE(kernel)), TOUCHES(ONE(value)), .effect = EFFECT_SET_SVM_ARG, .setting.index = index)
STATUS_CALL(clSetKernelExecInfo,
    (cl_kernel kernel, cl_kernel_exec_info what, size_t param_value_size, const void *param_value),
    (kernel, what, param_value_size, param_value),
    USES(ONE(kernel)), .effect = EFFECT_SET_EXEC_INFO, .setting = {what, param_value_size, param_value})
STATUS_CALL(clGetKernelInfo,
    (cl_kernel kernel, cl_kernel_info what, QUERY_PARAMETERS),
    (kernel, what, QUERY_ARGUMENTS),
    USES(ONE(kernel)), QUERIES)
STATUS_CALL(clGetKernelArgInfo,
    (cl_kernel kernel, cl_uint index, cl_kernel_arg_info what, QUERY_PARAMETERS),
    (kernel, index, what, QUERY_ARGUMENTS),
    USES(ONE(kernel)))
STATUS_CALL(clGetKernelWorkGroupInfo,
    (cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, QUERY_PARAMETERS),
    (kernel, device, what, QUERY_ARGUMENTS),
    USES(ONE(kernel), ONE(device)))
STATUS_CALL(clGetKernelSubGroupInfo,
    (cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info what, size_t input_value_size,
     const void *input_value, QUERY_PARAMETERS),
    (kernel, device, what, input_value_size, input_value, QUERY_ARGUMENTS),
    USES(ONE(kernel), ONE(device)))
STATUS_CALL(clWaitForEvents, (cl_uint num_events, const cl_event *events), (num_events, events),
    .effect = EFFECT_WAIT, .waits = MANY(num_events, events))
STATUS_CALL(clGetEventInfo,
    (cl_event event, cl_event_info what, QUERY_PARAMETERS),
    (event, what, QUERY_ARGUMENTS),
    USES(ONE(event)), QUERIES)
RESULT_CALL(cl_event, clCreateUserEvent, (cl_context context, cl_int *error), (context, error),
    USES(ONE(context)), CREATES(EVENT))
STATUS_CALL(clRetainEvent, (cl_event event), (event),
    USES(ONE(event)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseEvent, (cl_event event), (event),
    USES(ONE(event)), .effect = EFFECT_RELEASE)
STATUS_CALL(clSetUserEventStatus, (cl_event event, cl_int execution_status), (event, execution_status),
    USES(ONE(event)), .effect = EFFECT_SET_STATUS)
STATUS_CALL(clSetEventCallback,
    (cl_event event, cl_int command_exec_callback_type, event_callback callback, void *data),
    (event, command_exec_callback_type, callback, data),
    USES(ONE(event)), .effect = EFFECT_WATCH_EVENT, .callback = {.on_event = &callback, .data = &data})
STATUS_CALL(clGetEventProfilingInfo,
    (cl_event event, cl_profiling_info what, QUERY_PARAMETERS),
    (event, what, QUERY_ARGUMENTS),
    USES(ONE(event)))
STATUS_CALL(clFlush, (cl_command_queue queue), (queue),
    USES(ONE(queue)))
STATUS_CALL(clFinish, (cl_command_queue queue), (queue),
    USES(ONE(queue)), .effect = EFFECT_FINISH)
STATUS_CALL(clEnqueueReadBuffer,
    (cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *pointer,
     COMMAND_PARAMETERS),
    (queue, buffer, blocking, offset, size, pointer, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(buffer)), TOUCHES(ONE(pointer)), ENQUEUES, .blocks = blocking)
STATUS_CALL(clEnqueueReadBufferRect,
    (cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *buffer_origin,
     const size_t *host_origin, const size_t *region, size_t buffer_row_pitch, size_t buffer_slice_pitch,
     size_t host_row_pitch, size_t host_slice_pitch, void *pointer, COMMAND_PARAMETERS),
    (queue, buffer, blocking, buffer_origin, host_origin, region, buffer_row_pitch, buffer_slice_pitch,
     host_row_pitch, host_slice_pitch, pointer, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(buffer)), TOUCHES(ONE(pointer)), ENQUEUES, .blocks = blocking)
STATUS_CALL(clEnqueueWriteBuffer,
    (cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, const void *pointer,
     COMMAND_PARAMETERS),
    (queue, buffer, blocking, offset, size, pointer, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(buffer)), TOUCHES(ONE(pointer)), ENQUEUES, .blocks = blocking,
    .effect = EFFECT_WRITE, .source_size = size)
STATUS_CALL(clEnqueueWriteBufferRect,
    (cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *buffer_origin,
     const size_t *host_origin, const size_t *region, size_t buffer_row_pitch, size_t buffer_slice_pitch,
     size_t host_row_pitch, size_t host_slice_pitch, const void *pointer, COMMAND_PARAMETERS),
    (queue, buffer, blocking, buffer_origin, host_origin, region, buffer_row_pitch, buffer_slice_pitch,
     host_row_pitch, host_slice_pitch, pointer, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(buffer)), TOUCHES(ONE(pointer)), ENQUEUES, .blocks = blocking)
STATUS_CALL(clEnqueueFillBuffer,
    (cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset,
     size_t size, COMMAND_PARAMETERS),
    (queue, buffer, pattern, pattern_size, offset, size, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(buffer)), ENQUEUES)
STATUS_CALL(clEnqueueCopyBuffer,
    (cl_command_queue queue, cl_mem src_buffer, cl_mem dst_buffer, size_t src_offset, size_t dst_offset,
     size_t size, COMMAND_PARAMETERS),
    (queue, src_buffer, dst_buffer, src_offset, dst_offset, size, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(src_buffer), ONE(dst_buffer)), ENQUEUES)
STATUS_CALL(clEnqueueCopyBufferRect,
    (cl_command_queue queue, cl_mem src_buffer, cl_mem dst_buffer, const size_t *src_origin,
     const size_t *dst_origin, const size_t *region, size_t src_row_pitch, size_t src_slice_pitch,
     size_t dst_row_pitch, size_t dst_slice_pitch, COMMAND_PARAMETERS),
    (queue, src_buffer, dst_buffer, src_origin, dst_origin, region, src_row_pitch, src_slice_pitch,
     dst_row_pitch, dst_slice_pitch, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(src_buffer), ONE(dst_buffer)), ENQUEUES)
STATUS_CALL(clEnqueueReadImage,
    (cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region,
     size_t row_pitch, size_t slice_pitch, void *pointer, COMMAND_PARAMETERS),
    (queue, image, blocking, origin, region, row_pitch, slice_pitch, pointer, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(image)), TOUCHES(ONE(pointer)), ENQUEUES, .blocks = blocking)
STATUS_CALL(clEnqueueWriteImage,
    (cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region,
     size_t input_row_pitch, size_t input_slice_pitch, const void *pointer, COMMAND_PARAMETERS),
    (queue, image, blocking, origin, region, input_row_pitch, input_slice_pitch, pointer, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(image)), TOUCHES(ONE(pointer)), ENQUEUES, .blocks = blocking)
STATUS_CALL(clEnqueueFillImage,
    (cl_command_queue queue, cl_mem image, const void *fill_color, const size_t *origin, const size_t *region,
     COMMAND_PARAMETERS),
    (queue, image, fill_color, origin, region, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(image)), ENQUEUES)
STATUS_CALL(clEnqueueCopyImage,
    (cl_command_queue queue, cl_mem src_image, cl_mem dst_image, const size_t *src_origin,
     const size_t *dst_origin, const size_t *region, COMMAND_PARAMETERS),
    (queue, src_image, dst_image, src_origin, dst_origin, region, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(src_image), ONE(dst_image)), ENQUEUES)
STATUS_CALL(clEnqueueCopyImageToBuffer,
    (cl_command_queue queue, cl_mem src_image, cl_mem dst_buffer, const size_t *src_origin,
     const size_t *region, size_t dst_offset, COMMAND_PARAMETERS),
    (queue, src_image, dst_buffer, src_origin, region, dst_offset, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(src_image), ONE(dst_buffer)), ENQUEUES)
STATUS_CALL(clEnqueueCopyBufferToImage,
    (cl_command_queue queue, cl_mem src_buffer, cl_mem dst_image, size_t src_offset, const size_t *dst_origin,
     const size_t *region, COMMAND_PARAMETERS),
    (queue, src_buffer, dst_image, src_offset, dst_origin, region, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(src_buffer), ONE(dst_image)), ENQUEUES)
RESULT_CALL(void *, clEnqueueMapBuffer,
    (cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags map_flags, size_t offset,
     size_t size, COMMAND_PARAMETERS, cl_int *error),
    (queue, buffer, blocking, map_flags, offset, size, COMMAND_ARGUMENTS, error),
    USES(ONE(queue), ONE(buffer)), ENQUEUES, .blocks = blocking, .effect = EFFECT_MAP, .error = error,
    .map.size = size)
RESULT_CALL(void *, clEnqueueMapImage,
    (cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags map_flags, const size_t *origin,
     const size_t *region, size_t *image_row_pitch, size_t *image_slice_pitch, COMMAND_PARAMETERS,
     cl_int *error),
    (queue, image, blocking, map_flags, origin, region, image_row_pitch, image_slice_pitch, COMMAND_ARGUMENTS,
     error),
    USES(ONE(queue), ONE(image)), ENQUEUES, .blocks = blocking, .effect = EFFECT_MAP, .error = error,
    .map = {0, region, image_row_pitch, image_slice_pitch})
STATUS_CALL(clEnqueueUnmapMemObject,
    (cl_command_queue queue, cl_mem mem, void *mapped, COMMAND_PARAMETERS),
    (queue, mem, mapped, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(mem)), ENQUEUES, .effect = EFFECT_UNMAP, .mapped = mapped)
STATUS_CALL(clEnqueueMigrateMemObjects,
    (cl_command_queue queue, cl_uint num_mems, const cl_mem *mems, cl_mem_migration_flags flags,
     COMMAND_PARAMETERS),
    (queue, num_mems, mems, flags, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_mems, mems)), ENQUEUES)
STATUS_CALL(clEnqueueNDRangeKernel,
    (cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *global_work_offset,
     const size_t *global_work_size, const size_t *local_work_size, COMMAND_PARAMETERS),
    (queue, kernel, work_dim, global_work_offset, global_work_size, local_work_size, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(kernel)), ENQUEUES, .effect = EFFECT_LAUNCH)
STATUS_CALL(clEnqueueNativeKernel,
    (cl_command_queue queue, native_kernel callback, void *args, size_t cb_args, cl_uint num_mems,
     const cl_mem *mem_list, const void **args_mem_loc, COMMAND_PARAMETERS),
    (queue, callback, args, cb_args, num_mems, mem_list, args_mem_loc, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_mems, mem_list)), ENQUEUES, .effect = EFFECT_RUN_NATIVE, .uses_unseen = true)
STATUS_CALL(clEnqueueMarkerWithWaitList,
    (cl_command_queue queue, COMMAND_PARAMETERS),
    (queue, COMMAND_ARGUMENTS),
    USES(ONE(queue)), ENQUEUES, .effect = EFFECT_MARKER)
STATUS_CALL(clEnqueueBarrierWithWaitList,
    (cl_command_queue queue, COMMAND_PARAMETERS),
    (queue, COMMAND_ARGUMENTS),
    USES(ONE(queue)), ENQUEUES, .effect = EFFECT_BARRIER)
STATUS_CALL(clEnqueueSVMFree,
    (cl_command_queue queue, cl_uint num_pointers, void **pointers, svm_free_callback callback, void *data,
     COMMAND_PARAMETERS),
    (queue, num_pointers, pointers, callback, data, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(MANY(num_pointers, pointers)), ENQUEUES, .effect = EFFECT_FREE_SVM,
    .frees_by_callback = callback != NULL, .callback = {.on_free = &callback, .data = &data})
STATUS_CALL(clEnqueueSVMMemcpy,
    (cl_command_queue queue, cl_bool blocking, void *target, const void *source, size_t size,
     COMMAND_PARAMETERS),
    (queue, blocking, target, source, size, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(target), ONE(source)), ENQUEUES, .blocks = blocking)
STATUS_CALL(clEnqueueSVMMemFill,
    (cl_command_queue queue, void *pointer, const void *pattern, size_t pattern_size, size_t size,
     COMMAND_PARAMETERS),
    (queue, pointer, pattern, pattern_size, size, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(pointer)), ENQUEUES)
STATUS_CALL(clEnqueueSVMMap,
    (cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer, size_t size,
     COMMAND_PARAMETERS),
    (queue, blocking, flags, pointer, size, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(pointer)), ENQUEUES, .blocks = blocking, .effect = EFFECT_MAP_SVM)
STATUS_CALL(clEnqueueSVMUnmap,
    (cl_command_queue queue, void *pointer, COMMAND_PARAMETERS),
    (queue, pointer, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(pointer)), ENQUEUES, .effect = EFFECT_UNMAP_SVM)
STATUS_CALL(clEnqueueSVMMigrateMem,
    (cl_command_queue queue, cl_uint num_pointers, const void **pointers, const size_t *sizes,
     cl_mem_migration_flags flags, COMMAND_PARAMETERS),
    (queue, num_pointers, pointers, sizes, flags, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(MANY(num_pointers, pointers)), ENQUEUES)
RESULT_CALL(void *, clGetExtensionFunctionAddressForPlatform,
    (cl_platform_id platform, const char *name),
    (platform, name),
    USES(ONE(platform)), .effect = EFFECT_LOOK_UP)
STATUS_CALL(clSetCommandQueueProperty,
    (cl_command_queue queue, cl_command_queue_properties properties, cl_bool enable,
     cl_command_queue_properties *old_properties),
    (queue, properties, enable, old_properties),
    USES(ONE(queue)), .effect = EFFECT_SET_ORDER)
RESULT_CALL(cl_mem, clCreateImage2D,
    (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t image_width,
     size_t image_height, size_t image_row_pitch, void *host, cl_int *error),
    (context, flags, format, image_width, image_height, image_row_pitch, host, error),
    USES(ONE(context)), CREATES(MEM), .memory = {.flags = flags, .host = host})
RESULT_CALL(cl_mem, clCreateImage3D,
    (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t image_width,
     size_t image_height, size_t image_depth, size_t image_row_pitch, size_t image_slice_pitch, void *host,
     cl_int *error),
    (context, flags, format, image_width, image_height, image_depth, image_row_pitch, image_slice_pitch, host,
     error),
    USES(ONE(context)), CREATES(MEM), .memory = {.flags = flags, .host = host})
STATUS_CALL(clEnqueueMarker, (cl_command_queue queue, cl_event *event), (queue, event),
    USES(ONE(queue)), .enqueues = true, .event = event, .effect = EFFECT_MARKER)
STATUS_CALL(clEnqueueWaitForEvents,
    (cl_command_queue queue, cl_uint num_events, const cl_event *events),
    (queue, num_events, events),
    USES(ONE(queue)), .enqueues = true, .waits = MANY(num_events, events), .effect = EFFECT_BARRIER)
STATUS_CALL(clEnqueueBarrier, (cl_command_queue queue), (queue),
    USES(ONE(queue)), .enqueues = true, .effect = EFFECT_BARRIER)
STATUS_CALL(clUnloadCompiler, (void), (),
    .effect = EFFECT_NONE)
RESULT_CALL(void *, clGetExtensionFunctionAddress, (const char *name), (name),
    .effect = EFFECT_LOOK_UP)
RESULT_CALL(cl_command_queue, clCreateCommandQueue,
    (cl_context context, cl_device_id device, cl_command_queue_properties properties, cl_int *error),
    (context, device, properties, error),
    USES(ONE(context), ONE(device)), CREATES(QUEUE))
RESULT_CALL(cl_sampler, clCreateSampler,
    (cl_context context, cl_bool normalized_coords, cl_addressing_mode addressing_mode,
     cl_filter_mode filter_mode, cl_int *error),
    (context, normalized_coords, addressing_mode, filter_mode, error),
    USES(ONE(context)), CREATES(SAMPLER))
STATUS_CALL(clEnqueueTask,
    (cl_command_queue queue, cl_kernel kernel, COMMAND_PARAMETERS),
    (queue, kernel, COMMAND_ARGUMENTS),
    USES(ONE(queue), ONE(kernel)), ENQUEUES, .effect = EFFECT_LAUNCH)
// clang-format on
