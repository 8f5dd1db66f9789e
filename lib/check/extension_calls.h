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
STATUS_CALL(clEnqueueCommandBufferKHR,
    (cl_uint num_queues, cl_command_queue *queues, void *command_buffer, COMMAND_PARAMETERS),
    (num_queues, queues, command_buffer, COMMAND_ARGUMENTS),
    USES(MANY(num_queues, queues)), ENQUEUES)
STATUS_CALL(clEnqueueAcquireExternalMemObjectsKHR,
    (cl_command_queue queue, cl_uint num_mems, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_mems, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_mems, mems)), ENQUEUES)
STATUS_CALL(clEnqueueReleaseExternalMemObjectsKHR,
    (cl_command_queue queue, cl_uint num_mems, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_mems, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_mems, mems)), ENQUEUES)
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
