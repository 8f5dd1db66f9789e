/* Extension calls that programs fetch by name, in the form of calls.h. Their own types are spelt as the
 * types under them, since headers differ in which extensions they have. */

// clang-format off
RESULT_CALL(cl_command_queue, clCreateCommandQueueWithPropertiesKHR,
    (cl_context context, cl_device_id device, const cl_ulong *properties, cl_int *error),
    (context, device, properties, error),
    USES(ONE(context), ONE(device)), CREATES(QUEUE))
RESULT_CALL(cl_program, clCreateProgramWithILKHR,
    (cl_context context, const void *il, size_t length, cl_int *error),
    (context, il, length, error),
    USES(ONE(context)), CREATES(PROGRAM))
RESULT_CALL(cl_mem, clCreateBufferWithPropertiesINTEL,
    (cl_context context, const cl_ulong *properties, cl_mem_flags flags, size_t size, void *host,
     cl_int *error),
    (context, properties, flags, size, host, error),
    USES(ONE(context)), CREATES(MEM), .memory = {size, flags, host, false})
RESULT_CALL(cl_mem, clImportMemoryARM,
    (cl_context context, cl_mem_flags flags, const intptr_t *properties, void *memory, size_t size,
     cl_int *error),
    (context, flags, properties, memory, size, error),
    USES(ONE(context)), CREATES(MEM))
RESULT_CALL(command_buffer, clCreateCommandBufferKHR,
    (cl_uint num_queues, const cl_command_queue *queues, const cl_ulong *properties, cl_int *error),
    (num_queues, queues, properties, error),
    USES(MANY(num_queues, queues)), CREATES(COMMAND_BUFFER))
STATUS_CALL(clRetainCommandBufferKHR, (command_buffer commands), (commands),
    USES(ONE(commands)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseCommandBufferKHR, (command_buffer commands), (commands),
    USES(ONE(commands)), .effect = EFFECT_RELEASE)
STATUS_CALL(clFinalizeCommandBufferKHR, (command_buffer commands), (commands),
    USES(ONE(commands)))
STATUS_CALL(clEnqueueCommandBufferKHR,
    (cl_uint num_queues, cl_command_queue *queues, command_buffer commands, COMMAND_PARAMETERS),
    (num_queues, queues, commands, COMMAND_ARGUMENTS),
    USES(MANY(num_queues, queues), ONE(commands)), ENQUEUES, .effect = EFFECT_REPLAY)
/* Early versions have a pointer in the second place, and no more. */
STATUS_CALL(clUpdateMutableCommandsKHR,
    (command_buffer commands, uintptr_t count, const void *types, const void *configs),
    (commands, count, types, configs),
    USES(ONE(commands)), .effect = EFFECT_REWRITE, .uses_unseen = true)
STATUS_CALL(clEnqueueAcquireExternalMemObjectsKHR,
    (cl_command_queue queue, cl_uint num_mems, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_mems, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_mems, mems)), ENQUEUES)
STATUS_CALL(clEnqueueReleaseExternalMemObjectsKHR,
    (cl_command_queue queue, cl_uint num_mems, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_mems, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_mems, mems)), ENQUEUES)
RESULT_CALL(void *, clHostMemAllocINTEL,
    (cl_context context, const cl_ulong *properties, size_t size, cl_uint alignment, cl_int *error),
    (context, properties, size, alignment, error),
    USES(ONE(context)), CREATES(USM), .memory.size = size)
RESULT_CALL(void *, clDeviceMemAllocINTEL,
    (cl_context context, cl_device_id device, const cl_ulong *properties, size_t size, cl_uint alignment,
     cl_int *error),
    (context, device, properties, size, alignment, error),
    USES(ONE(context), ONE(device)), CREATES(USM), .memory.size = size)
RESULT_CALL(void *, clSharedMemAllocINTEL,
    (cl_context context, cl_device_id device, const cl_ulong *properties, size_t size, cl_uint alignment,
     cl_int *error),
    (context, device, properties, size, alignment, error),
    USES(ONE(context), ONE(device)), CREATES(USM), .memory.size = size)
STATUS_CALL(clMemFreeINTEL, (cl_context context, void *pointer), (context, pointer),
    USES(ONE(context)), TOUCHES(ONE(pointer)), .effect = EFFECT_FREE_SVM)
STATUS_CALL(clMemBlockingFreeINTEL, (cl_context context, void *pointer), (context, pointer),
    USES(ONE(context)), TOUCHES(ONE(pointer)), .effect = EFFECT_FREE_SVM, .blocks = true)
STATUS_CALL(clSetKernelArgMemPointerINTEL,
    (cl_kernel kernel, cl_uint index, const void *value),
    (kernel, index, value),
    USES(ONE(kernel)), TOUCHES(ONE(value)), .effect = EFFECT_SET_SVM_ARG, .setting.index = index)
STATUS_CALL(clEnqueueMemFillINTEL,
    (cl_command_queue queue, void *target, const void *pattern, size_t pattern_size, size_t size,
     COMMAND_PARAMETERS),
    (queue, target, pattern, pattern_size, size, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(target)), ENQUEUES)
STATUS_CALL(clEnqueueMemsetINTEL,
    (cl_command_queue queue, void *target, cl_int value, size_t size, COMMAND_PARAMETERS),
    (queue, target, value, size, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(target)), ENQUEUES)
STATUS_CALL(clEnqueueMemcpyINTEL,
    (cl_command_queue queue, cl_bool blocking, void *target, const void *source, size_t size,
     COMMAND_PARAMETERS),
    (queue, blocking, target, source, size, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(target), ONE(source)), ENQUEUES, .blocks = blocking)
STATUS_CALL(clEnqueueMemAdviseINTEL,
    (cl_command_queue queue, const void *pointer, size_t size, cl_uint advice, COMMAND_PARAMETERS),
    (queue, pointer, size, advice, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(pointer)), ENQUEUES)
STATUS_CALL(clEnqueueMigrateMemINTEL,
    (cl_command_queue queue, const void *pointer, size_t size, cl_mem_migration_flags flags,
     COMMAND_PARAMETERS),
    (queue, pointer, size, flags, COMMAND_ARGUMENTS),
    USES(ONE(queue)), TOUCHES(ONE(pointer)), ENQUEUES)
// clang-format on
