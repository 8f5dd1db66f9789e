/* The HIP calls that the checker follows, and what each does to lifetimes. Include call.h, define
 * HIP_CALL(name, parameters, arguments, ...), then include this file, as often as needed. The variable part
 * initialises a `hip_call` from the parameters. A struct that the checker does not read is spelt as void. */

// clang-format off
// NOLINTBEGIN(bugprone-reserved-identifier,readability-non-const-parameter): HIP decides both

/* Devices */
HIP_CALL(hipDeviceSynchronize, (void), (), .effect = HIP_AWAIT_DEVICE)
HIP_CALL(hipCtxSynchronize, (void), (), .effect = HIP_AWAIT_DEVICE)
HIP_CALL(hipDeviceReset, (void), (), .effect = HIP_RESET)
HIP_CALL(hipMemGetInfo, (size_t *available, size_t *total), (available, total),
    .effect = HIP_TELL_FREE, .size_out = available)

/* Streams and events */
HIP_CALL(hipStreamCreate, (hipStream_t *stream), (stream), MAKES(stream))
HIP_CALL(hipStreamCreateWithFlags, (hipStream_t *stream, unsigned flags), (stream, flags),
    MAKES(stream), .is_non_blocking = flags & hipStreamNonBlocking)
HIP_CALL(hipStreamCreateWithPriority,
    (hipStream_t *stream, unsigned flags, int priority),
    (stream, flags, priority),
    MAKES(stream), .is_non_blocking = flags & hipStreamNonBlocking)
HIP_CALL(hipExtStreamCreateWithCUMask,
    (hipStream_t *stream, uint32_t count, const uint32_t *mask),
    (stream, count, mask),
    MAKES(stream))
HIP_CALL(hipStreamDestroy, (hipStream_t stream), (stream), DESTROYS(stream))
TWIN_CALLS(hipStreamSynchronize, (hipStream_t stream), (stream), .effect = HIP_AWAIT_STREAM, .stream = stream)
TWIN_CALLS(hipStreamQuery, (hipStream_t stream), (stream), .effect = HIP_AWAIT_STREAM, .stream = stream)
TWIN_CALLS(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags), (stream, event, flags),
    ON(stream), NAMES(THE(event)), .effect = HIP_FOLLOW_EVENT)
HIP_CALL(hipStreamWaitValue32,
    (hipStream_t stream, void *word, uint32_t value, unsigned flags, uint32_t mask),
    (stream, word, value, flags, mask),
    ON(stream), .effect = HIP_FOLLOW_UNSEEN)
HIP_CALL(hipStreamWaitValue64,
    (hipStream_t stream, void *word, uint64_t value, unsigned flags, uint64_t mask),
    (stream, word, value, flags, mask),
    ON(stream), .effect = HIP_FOLLOW_UNSEEN)
HIP_CALL(hipWaitExternalSemaphoresAsync,
    (const void *semaphores, const void *values, unsigned count, hipStream_t stream),
    (semaphores, values, count, stream),
    ON(stream), .effect = HIP_FOLLOW_UNSEEN)
HIP_CALL(hipStreamWriteValue32,
    (hipStream_t stream, void *word, uint32_t value, unsigned flags),
    (stream, word, value, flags),
    ON(stream), WRITES(word))
HIP_CALL(hipStreamWriteValue64,
    (hipStream_t stream, void *word, uint64_t value, unsigned flags),
    (stream, word, value, flags),
    ON(stream), WRITES(word))
TWIN_CALLS(hipStreamAddCallback,
    (hipStream_t stream, hipStreamCallback_t callback, void *data, unsigned flags),
    (stream, callback, data, flags),
    ON(stream), .effect = HIP_CALL_BACK, .callback = {NULL, &callback, &data})
TWIN_CALLS(hipLaunchHostFunc,
    (hipStream_t stream, hipHostFn_t callback, void *data),
    (stream, callback, data),
    ON(stream), .effect = HIP_CALL_BACK, .callback = {&callback, NULL, &data})
TWIN_CALLS(hipStreamGetFlags, (hipStream_t stream, unsigned *flags), (stream, flags), .stream = stream)
TWIN_CALLS(hipStreamGetPriority, (hipStream_t stream, int *priority), (stream, priority), .stream = stream)
HIP_CALL(hipEventCreate, (hipEvent_t *event), (event), MAKES(event))
HIP_CALL(hipEventCreateWithFlags, (hipEvent_t *event, unsigned flags), (event, flags), MAKES(event))
HIP_CALL(hipIpcOpenEventHandle, (hipEvent_t *event, hipIpcEventHandle_t handle), (event, handle),
    MAKES(event))
HIP_CALL(hipEventDestroy, (hipEvent_t event), (event), DESTROYS(event))
TWIN_CALLS(hipEventRecord, (hipEvent_t event, hipStream_t stream), (event, stream),
    ON(stream), NAMES(THE(event)), .marks_events = true)
HIP_CALL(hipEventRecordWithFlags,
    (hipEvent_t event, hipStream_t stream, unsigned flags),
    (event, stream, flags),
    ON(stream), NAMES(THE(event)), .marks_events = true, .hides_events = flags & hipEventRecordExternal)
HIP_CALL(hipEventSynchronize, (hipEvent_t event), (event), NAMES(THE(event)), .effect = HIP_AWAIT_EVENTS)
HIP_CALL(hipEventQuery, (hipEvent_t event), (event), NAMES(THE(event)), .effect = HIP_AWAIT_EVENTS)
HIP_CALL(hipEventElapsedTime, (float *time, hipEvent_t start, hipEvent_t stop), (time, start, stop),
    NAMES(THE(start), THE(stop)), .effect = HIP_AWAIT_EVENTS)

/* Memory */
HIP_CALL(hipMalloc, (void **block, size_t size), (block, size), ALLOCATES(DEVICE_BLOCK, block, size))
HIP_CALL(hipExtMallocWithFlags, (void **block, size_t size, unsigned flags), (block, size, flags),
    ALLOCATES(DEVICE_BLOCK, block, size))
HIP_CALL(hipMallocManaged, (void **block, size_t size, unsigned flags), (block, size, flags),
    ALLOCATES(DEVICE_BLOCK, block, size), .is_managed = true)
HIP_CALL(hipMallocPitch,
    (void **block, size_t *pitch, size_t width, size_t height),
    (block, pitch, width, height),
    ALLOCATES(DEVICE_BLOCK, block, height), .size_out = pitch)
HIP_CALL(hipMemAllocPitch,
    (void **block, size_t *pitch, size_t width, size_t height, unsigned element),
    (block, pitch, width, height, element),
    ALLOCATES(DEVICE_BLOCK, block, height), .size_out = pitch)
HIP_CALL(hipMalloc3D, (hipPitchedPtr *block, hipExtent extent), (block, extent),
    ALLOCATES(DEVICE_BLOCK, block, extent.height * extent.depth), .size_out = block ? &block->pitch : NULL)
HIP_CALL(hipMallocAsync, (void **block, size_t size, hipStream_t stream), (block, size, stream),
    ON(stream), ALLOCATES(DEVICE_BLOCK, block, size))
HIP_CALL(hipMallocFromPoolAsync,
    (void **block, size_t size, hipMemPool_t pool, hipStream_t stream),
    (block, size, pool, stream),
    ON(stream), NAMES(THE(pool)), ALLOCATES(DEVICE_BLOCK, block, size))
HIP_CALL(hipHostMalloc, (void **block, size_t size, unsigned flags), (block, size, flags),
    ALLOCATES(PINNED_BLOCK, block, size))
HIP_CALL(hipHostAlloc, (void **block, size_t size, unsigned flags), (block, size, flags),
    ALLOCATES(PINNED_BLOCK, block, size))
HIP_CALL(hipExtHostAlloc, (void **block, size_t size, unsigned flags), (block, size, flags),
    ALLOCATES(PINNED_BLOCK, block, size))
HIP_CALL(hipMallocHost, (void **block, size_t size), (block, size), ALLOCATES(PINNED_BLOCK, block, size))
HIP_CALL(hipMemAllocHost, (void **block, size_t size), (block, size), ALLOCATES(PINNED_BLOCK, block, size))
HIP_CALL(hipFree, (void *block), (block), FREES(DEVICE_BLOCK, block))
HIP_CALL(hipFreeAsync, (void *block, hipStream_t stream), (block, stream),
    ON(stream), FREES(DEVICE_BLOCK, block))
HIP_CALL(hipHostFree, (void *block), (block), FREES(PINNED_BLOCK, block))
HIP_CALL(hipFreeHost, (void *block), (block), FREES(PINNED_BLOCK, block))
HIP_CALL(hipHostRegister, (void *memory, size_t size, unsigned flags), (memory, size, flags),
    .effect = HIP_REGISTER, .places = {{memory, SIDE_HOST}}, .size = size)
HIP_CALL(hipHostUnregister, (void *memory), (memory),
    .effect = HIP_DESTROY, NAMES({KIND_REGISTRATION, memory}), .waits_for_device = true)
HIP_CALL(hipMemPoolCreate, (hipMemPool_t *pool, const void *properties), (pool, properties), MAKES(pool))
HIP_CALL(hipMemPoolImportFromShareableHandle,
    (hipMemPool_t *pool, void *handle, int type, unsigned flags),
    (pool, handle, type, flags),
    MAKES(pool))
HIP_CALL(hipDeviceGetDefaultMemPool, (hipMemPool_t *pool, int device), (pool, device), HANDS_OUT(pool))
HIP_CALL(hipDeviceGetMemPool, (hipMemPool_t *pool, int device), (pool, device), HANDS_OUT(pool))
HIP_CALL(hipMemPoolDestroy, (hipMemPool_t pool), (pool), DESTROYS(pool))
HIP_CALL(hipMemPrefetchAsync,
    (const void *block, size_t size, int device, hipStream_t stream),
    (block, size, device, stream),
    ON(stream), WRITES(block))
HIP_CALL(hipPointerGetAttributes, (void *answer, const void *pointer), (answer, pointer), ASKS_ABOUT(pointer))
HIP_CALL(hipPointerGetAttribute, (void *answer, int what, void *pointer), (answer, what, pointer),
    ASKS_ABOUT(pointer))
HIP_CALL(hipDrvPointerGetAttributes,
    (unsigned count, int *what, void **answers, void *pointer),
    (count, what, answers, pointer),
    ASKS_ABOUT(pointer))
HIP_CALL(hipMemGetAddressRange, (void **base, size_t *size, void *pointer), (base, size, pointer),
    ASKS_ABOUT(pointer))
HIP_CALL(hipMemPtrGetInfo, (void *pointer, size_t *size), (pointer, size), ASKS_ABOUT(pointer))
HIP_CALL(hipHostGetFlags, (unsigned *flags, void *pointer), (flags, pointer), ASKS_ABOUT(pointer))
HIP_CALL(hipHostGetDevicePointer, (void **alias, void *pointer, unsigned flags), (alias, pointer, flags),
    ASKS_ABOUT(pointer))
HIP_CALL(hipMemRangeGetAttribute,
    (void *answer, size_t answer_size, int what, const void *pointer, size_t size),
    (answer, answer_size, what, pointer, size),
    ASKS_ABOUT(pointer))
HIP_CALL(hipMemRangeGetAttributes,
    (void **answers, size_t *answer_sizes, int *what, size_t count, const void *pointer, size_t size),
    (answers, answer_sizes, what, count, pointer, size),
    ASKS_ABOUT(pointer))
HIP_CALL(hipMemAdvise,
    (const void *pointer, size_t size, int advice, int device),
    (pointer, size, advice, device),
    ASKS_ABOUT(pointer))
HIP_CALL(hipIpcGetMemHandle, (void *handle, void *pointer), (handle, pointer), ASKS_ABOUT(pointer))

/* Arrays, textures and surfaces */
HIP_CALL(hipMallocArray,
    (hipArray_t *array, const void *format, size_t width, size_t height, unsigned flags),
    (array, format, width, height, flags),
    MAKES(array))
HIP_CALL(hipMalloc3DArray,
    (hipArray_t *array, const void *format, hipExtent extent, unsigned flags),
    (array, format, extent, flags),
    MAKES(array))
HIP_CALL(hipArrayCreate, (hipArray_t *array, const void *description), (array, description), MAKES(array))
HIP_CALL(hipArray3DCreate, (hipArray_t *array, const void *description), (array, description), MAKES(array))
HIP_CALL(hipFreeArray, (hipArray_t array), (array), DESTROYS(array), .waits_for_device = true)
HIP_CALL(hipArrayDestroy, (hipArray_t array), (array), DESTROYS(array), .waits_for_device = true)
HIP_CALL(hipMallocMipmappedArray,
    (hipMipmappedArray_t *mipmap, const void *format, hipExtent extent, unsigned levels, unsigned flags),
    (mipmap, format, extent, levels, flags),
    MAKES(mipmap))
HIP_CALL(hipMipmappedArrayCreate,
    (hipMipmappedArray_t *mipmap, void *description, unsigned levels),
    (mipmap, description, levels),
    MAKES(mipmap))
HIP_CALL(hipFreeMipmappedArray, (hipMipmappedArray_t mipmap), (mipmap),
    DESTROYS(mipmap), .waits_for_device = true)
HIP_CALL(hipMipmappedArrayDestroy, (hipMipmappedArray_t mipmap), (mipmap),
    DESTROYS(mipmap), .waits_for_device = true)
HIP_CALL(hipGetMipmappedArrayLevel,
    (hipArray_t *array, hipMipmappedArray_t mipmap, unsigned level),
    (array, mipmap, level),
    NAMES(THE(mipmap)), HANDS_OUT(array))
HIP_CALL(hipMipmappedArrayGetLevel,
    (hipArray_t *array, hipMipmappedArray_t mipmap, unsigned level),
    (array, mipmap, level),
    NAMES(THE(mipmap)), HANDS_OUT(array))
HIP_CALL(hipGraphicsSubResourceGetMappedArray,
    (hipArray_t *array, void *resource, unsigned index, unsigned level),
    (array, resource, index, level),
    HANDS_OUT(array))
HIP_CALL(hipCreateTextureObject,
    (hipTextureObject_t *texture, const hipResourceDesc *resource, const void *sampling, const void *view),
    (texture, resource, sampling, view),
    MAKES(texture), VIEWS(resource))
HIP_CALL(hipTexObjectCreate,
    (hipTextureObject_t *texture, const hipResourceDesc *resource, const void *sampling, const void *view),
    (texture, resource, sampling, view),
    MAKES(texture), VIEWS(resource))
HIP_CALL(hipDestroyTextureObject, (hipTextureObject_t texture), (texture),
    DESTROYS(texture), .waits_for_device = true)
HIP_CALL(hipTexObjectDestroy, (hipTextureObject_t texture), (texture),
    DESTROYS(texture), .waits_for_device = true)
HIP_CALL(hipCreateSurfaceObject,
    (hipSurfaceObject_t *surface, const hipResourceDesc *resource),
    (surface, resource),
    MAKES(surface), VIEWS(resource))
HIP_CALL(hipDestroySurfaceObject, (hipSurfaceObject_t surface), (surface),
    DESTROYS(surface), .waits_for_device = true)
HIP_CALL(hipBindTexture,
    (size_t *offset, const void *reference, const void *block, const void *format, size_t size),
    (offset, reference, block, format, size),
    .uses_unseen = true)
HIP_CALL(hipBindTexture2D,
    (size_t *offset, const void *reference, const void *block, const void *format, size_t width,
     size_t height, size_t pitch),
    (offset, reference, block, format, width, height, pitch),
    .uses_unseen = true)
HIP_CALL(hipTexRefSetAddress,
    (size_t *offset, void *reference, void *block, size_t size),
    (offset, reference, block, size),
    .uses_unseen = true)
HIP_CALL(hipTexRefSetAddress2D,
    (void *reference, const void *description, void *block, size_t pitch),
    (reference, description, block, pitch),
    .uses_unseen = true)

/* Copies */
TWIN_CALLS(hipMemcpy, (void *to, const void *from, size_t size, hipMemcpyKind kind), (to, from, size, kind),
    AT_ONCE, COPIES(to, from, kind), .size = size)
TWIN_CALLS(hipMemcpyAsync,
    (void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream),
    (to, from, size, kind, stream),
    ON(stream), COPIES(to, from, kind), .size = size)
HIP_CALL(hipMemcpyWithStream,
    (void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream),
    (to, from, size, kind, stream),
    ON(stream), .blocks = true, COPIES(to, from, kind), .size = size)
HIP_CALL(hipMemcpyHtoD, (void *to, const void *from, size_t size), (to, from, size),
    AT_ONCE, MOVES(to, DEVICE, from, HOST), .size = size)
HIP_CALL(hipMemcpyHtoDAsync,
    (void *to, const void *from, size_t size, hipStream_t stream),
    (to, from, size, stream),
    ON(stream), MOVES(to, DEVICE, from, HOST), .size = size)
HIP_CALL(hipMemcpyDtoH, (void *to, void *from, size_t size), (to, from, size),
    AT_ONCE, MOVES(to, HOST, from, DEVICE))
HIP_CALL(hipMemcpyDtoHAsync,
    (void *to, void *from, size_t size, hipStream_t stream),
    (to, from, size, stream),
    ON(stream), MOVES(to, HOST, from, DEVICE))
HIP_CALL(hipMemcpyDtoD, (void *to, void *from, size_t size), (to, from, size),
    AT_ONCE, MOVES(to, DEVICE, from, DEVICE))
HIP_CALL(hipMemcpyDtoDAsync,
    (void *to, void *from, size_t size, hipStream_t stream),
    (to, from, size, stream),
    ON(stream), MOVES(to, DEVICE, from, DEVICE))
HIP_CALL(hipMemcpyPeer,
    (void *to, int to_device, const void *from, int from_device, size_t size),
    (to, to_device, from, from_device, size),
    AT_ONCE, MOVES(to, DEVICE, from, DEVICE))
HIP_CALL(hipMemcpyPeerAsync,
    (void *to, int to_device, const void *from, int from_device, size_t size, hipStream_t stream),
    (to, to_device, from, from_device, size, stream),
    ON(stream), MOVES(to, DEVICE, from, DEVICE))
TWIN_CALLS(hipMemcpyToSymbol,
    (const void *symbol, const void *from, size_t size, size_t offset, hipMemcpyKind kind),
    (symbol, from, size, offset, kind),
    AT_ONCE, COPIES(NULL, from, kind), .size = size)
TWIN_CALLS(hipMemcpyToSymbolAsync,
    (const void *symbol, const void *from, size_t size, size_t offset, hipMemcpyKind kind,
     hipStream_t stream),
    (symbol, from, size, offset, kind, stream),
    ON(stream), COPIES(NULL, from, kind), .size = size)
TWIN_CALLS(hipMemcpyFromSymbol,
    (void *to, const void *symbol, size_t size, size_t offset, hipMemcpyKind kind),
    (to, symbol, size, offset, kind),
    AT_ONCE, COPIES(to, NULL, kind))
TWIN_CALLS(hipMemcpyFromSymbolAsync,
    (void *to, const void *symbol, size_t size, size_t offset, hipMemcpyKind kind, hipStream_t stream),
    (to, symbol, size, offset, kind, stream),
    ON(stream), COPIES(to, NULL, kind))
TWIN_CALLS(hipMemcpy2D,
    (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
     hipMemcpyKind kind),
    (to, to_pitch, from, from_pitch, width, height, kind),
    AT_ONCE, COPIES(to, from, kind))
TWIN_CALLS(hipMemcpy2DAsync,
    (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
     hipMemcpyKind kind, hipStream_t stream),
    (to, to_pitch, from, from_pitch, width, height, kind, stream),
    ON(stream), COPIES(to, from, kind))
TWIN_CALLS(hipMemcpy3D, (const hipMemcpy3DParms *copy), (copy), AT_ONCE, COPIES_3D(copy, ))
TWIN_CALLS(hipMemcpy3DAsync, (const hipMemcpy3DParms *copy, hipStream_t stream), (copy, stream),
    ON(stream), COPIES_3D(copy, ))
HIP_CALL(hipMemcpyToArray,
    (hipArray_t to, size_t x, size_t y, const void *from, size_t size, hipMemcpyKind kind),
    (to, x, y, from, size, kind),
    AT_ONCE, NAMES(THE(to)), COPIES(NULL, from, kind))
TWIN_CALLS(hipMemcpyFromArray,
    (void *to, hipArray_t from, size_t x, size_t y, size_t size, hipMemcpyKind kind),
    (to, from, x, y, size, kind),
    AT_ONCE, NAMES(THE(from)), COPIES(to, NULL, kind))
TWIN_CALLS(hipMemcpy2DToArray,
    (hipArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
     hipMemcpyKind kind),
    (to, x, y, from, pitch, width, height, kind),
    AT_ONCE, NAMES(THE(to)), COPIES(NULL, from, kind))
TWIN_CALLS(hipMemcpy2DToArrayAsync,
    (hipArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
     hipMemcpyKind kind, hipStream_t stream),
    (to, x, y, from, pitch, width, height, kind, stream),
    ON(stream), NAMES(THE(to)), COPIES(NULL, from, kind))
TWIN_CALLS(hipMemcpy2DFromArray,
    (void *to, size_t pitch, hipArray_t from, size_t x, size_t y, size_t width, size_t height,
     hipMemcpyKind kind),
    (to, pitch, from, x, y, width, height, kind),
    AT_ONCE, NAMES(THE(from)), COPIES(to, NULL, kind))
TWIN_CALLS(hipMemcpy2DFromArrayAsync,
    (void *to, size_t pitch, hipArray_t from, size_t x, size_t y, size_t width, size_t height,
     hipMemcpyKind kind, hipStream_t stream),
    (to, pitch, from, x, y, width, height, kind, stream),
    ON(stream), NAMES(THE(from)), COPIES(to, NULL, kind))
HIP_CALL(hipMemcpy2DArrayToArray,
    (hipArray_t to, size_t to_x, size_t to_y, hipArray_t from, size_t from_x, size_t from_y, size_t width,
     size_t height, hipMemcpyKind kind),
    (to, to_x, to_y, from, from_x, from_y, width, height, kind),
    AT_ONCE, NAMES(THE(to), THE(from)))
HIP_CALL(hipMemcpyAtoA,
    (hipArray_t to, size_t to_offset, hipArray_t from, size_t from_offset, size_t size),
    (to, to_offset, from, from_offset, size),
    AT_ONCE, NAMES(THE(to), THE(from)))
HIP_CALL(hipMemcpyAtoD, (void *to, hipArray_t from, size_t offset, size_t size), (to, from, offset, size),
    AT_ONCE, NAMES(THE(from)), WRITES(to))
HIP_CALL(hipMemcpyDtoA, (hipArray_t to, size_t offset, void *from, size_t size), (to, offset, from, size),
    AT_ONCE, NAMES(THE(to)), MOVES(NULL, DEVICE, from, DEVICE))
HIP_CALL(hipMemcpyAtoH, (void *to, hipArray_t from, size_t offset, size_t size), (to, from, offset, size),
    AT_ONCE, NAMES(THE(from)), MOVES(to, HOST, NULL, DEVICE))
HIP_CALL(hipMemcpyAtoHAsync,
    (void *to, hipArray_t from, size_t offset, size_t size, hipStream_t stream),
    (to, from, offset, size, stream),
    ON(stream), NAMES(THE(from)), MOVES(to, HOST, NULL, DEVICE))
HIP_CALL(hipMemcpyHtoA,
    (hipArray_t to, size_t offset, const void *from, size_t size),
    (to, offset, from, size),
    AT_ONCE, NAMES(THE(to)), MOVES(NULL, DEVICE, from, HOST))
HIP_CALL(hipMemcpyHtoAAsync,
    (hipArray_t to, size_t offset, const void *from, size_t size, hipStream_t stream),
    (to, offset, from, size, stream),
    ON(stream), NAMES(THE(to)), MOVES(NULL, DEVICE, from, HOST))

/* The descriptions of these differ between releases. Each may be a wait, for all that the checker knows. */
HIP_CALL(hipMemcpyParam2D, (const void *copy), (copy), AT_ONCE, .uses_unseen = true)
HIP_CALL(hipDrvMemcpy2DUnaligned, (const void *copy), (copy), AT_ONCE, .uses_unseen = true)
HIP_CALL(hipDrvMemcpy3D, (const void *copy), (copy), AT_ONCE, .uses_unseen = true)
HIP_CALL(hipMemcpyParam2DAsync, (const void *copy, hipStream_t stream), (copy, stream),
    ON(stream), .blocks = true, .uses_unseen = true)
HIP_CALL(hipDrvMemcpy3DAsync, (const void *copy, hipStream_t stream), (copy, stream),
    ON(stream), .blocks = true, .uses_unseen = true)

/* Fills */
TWIN_CALLS(hipMemset, (void *to, int value, size_t size), (to, value, size), AT_ONCE, WRITES(to))
TWIN_CALLS(hipMemsetAsync, (void *to, int value, size_t size, hipStream_t stream), (to, value, size, stream),
    ON(stream), WRITES(to))
HIP_CALL(hipMemsetD8, (void *to, unsigned char value, size_t count), (to, value, count), AT_ONCE, WRITES(to))
HIP_CALL(hipMemsetD8Async,
    (void *to, unsigned char value, size_t count, hipStream_t stream),
    (to, value, count, stream),
    ON(stream), WRITES(to))
HIP_CALL(hipMemsetD16, (void *to, unsigned short value, size_t count), (to, value, count),
    AT_ONCE, WRITES(to))
HIP_CALL(hipMemsetD16Async,
    (void *to, unsigned short value, size_t count, hipStream_t stream),
    (to, value, count, stream),
    ON(stream), WRITES(to))
HIP_CALL(hipMemsetD32, (void *to, int value, size_t count), (to, value, count), AT_ONCE, WRITES(to))
HIP_CALL(hipMemsetD32Async,
    (void *to, int value, size_t count, hipStream_t stream),
    (to, value, count, stream),
    ON(stream), WRITES(to))
TWIN_CALLS(hipMemset2D,
    (void *to, size_t pitch, int value, size_t width, size_t height),
    (to, pitch, value, width, height),
    AT_ONCE, WRITES(to))
TWIN_CALLS(hipMemset2DAsync,
    (void *to, size_t pitch, int value, size_t width, size_t height, hipStream_t stream),
    (to, pitch, value, width, height, stream),
    ON(stream), WRITES(to))
TWIN_CALLS(hipMemset3D, (hipPitchedPtr to, int value, hipExtent extent), (to, value, extent),
    AT_ONCE, WRITES(to.ptr))
TWIN_CALLS(hipMemset3DAsync,
    (hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream),
    (to, value, extent, stream),
    ON(stream), WRITES(to.ptr))

/* Modules and launches */
HIP_CALL(hipModuleLoad, (hipModule_t *module, const char *path), (module, path),
    .effect = HIP_LOAD, .kind = KIND_MODULE, .result = module, .code.path = path)
HIP_CALL(hipModuleLoadData, (hipModule_t *module, const void *image), (module, image),
    .effect = HIP_LOAD, .kind = KIND_MODULE, .result = module, .code.image = image)
HIP_CALL(hipModuleLoadDataEx,
    (hipModule_t *module, const void *image, unsigned count, void *options, void **values),
    (module, image, count, options, values),
    .effect = HIP_LOAD, .kind = KIND_MODULE, .result = module, .code.image = image)
HIP_CALL(hipModuleLoadFatBinary, (hipModule_t *module, const void *image), (module, image),
    .effect = HIP_LOAD, .kind = KIND_MODULE, .result = module, .code.image = image)
HIP_CALL(hipModuleUnload, (hipModule_t module), (module), DESTROYS(module))
HIP_CALL(hipModuleGetFunction,
    (hipFunction_t *function, hipModule_t module, const char *name),
    (function, module, name),
    NAMES(THE(module)), .effect = HIP_GET_FUNCTION, .result = function, .code.name = name)
HIP_CALL(hipGetFuncBySymbol, (hipFunction_t *function, const void *symbol), (function, symbol),
    .effect = HIP_GET_FUNCTION, .result = function)
HIP_CALL(hipKernelGetFunction, (hipFunction_t *function, void *kernel), (function, kernel),
    .effect = HIP_GET_FUNCTION, .result = function)
HIP_CALL(hipLibraryGetKernel,
    (hipFunction_t *function, void *library, const char *name),
    (function, library, name),
    .effect = HIP_GET_FUNCTION, .result = function)
HIP_CALL(hipModuleGetGlobal,
    (void **global, size_t *size, hipModule_t module, const char *name),
    (global, size, module, name),
    NAMES(THE(module)), .effect = HIP_GET_GLOBAL, .result = global, .size_out = size)
TWIN_CALLS(hipLaunchKernel,
    (const void *function, dim3 grid, dim3 block, void **values, size_t shared, hipStream_t stream),
    (function, grid, block, values, shared, stream),
    ON(stream), LAUNCHES(function, values, NULL))
TWIN_CALLS(hipLaunchCooperativeKernel,
    (const void *function, dim3 grid, dim3 block, void **values, unsigned shared, hipStream_t stream),
    (function, grid, block, values, shared, stream),
    ON(stream), LAUNCHES(function, values, NULL))
HIP_CALL(hipExtLaunchKernel,
    (const void *function, dim3 grid, dim3 block, void **values, size_t shared, hipStream_t stream,
     hipEvent_t start, hipEvent_t stop, int flags),
    (function, grid, block, values, shared, stream, start, stop, flags),
    ON(stream), LAUNCHES(function, values, NULL), NAMES(THE(start), THE(stop)), .marks_events = true)
HIP_CALL(hipModuleLaunchKernel,
    (hipFunction_t function, GRID_PARAMETERS, unsigned shared, hipStream_t stream, void **values,
     void **extra),
    (function, GRID_ARGUMENTS, shared, stream, values, extra),
    ON(stream), LAUNCHES(function, values, extra))
HIP_CALL(hipModuleLaunchCooperativeKernel,
    (hipFunction_t function, GRID_PARAMETERS, unsigned shared, hipStream_t stream, void **values),
    (function, GRID_ARGUMENTS, shared, stream, values),
    ON(stream), LAUNCHES(function, values, NULL))
HIP_CALL(hipExtModuleLaunchKernel,
    (hipFunction_t function, GRID_PARAMETERS, size_t shared, hipStream_t stream, void **values, void **extra,
     hipEvent_t start, hipEvent_t stop, uint32_t flags),
    (function, GRID_ARGUMENTS, shared, stream, values, extra, start, stop, flags),
    ON(stream), LAUNCHES(function, values, extra), NAMES(THE(start), THE(stop)), .marks_events = true)
HIP_CALL(hipHccModuleLaunchKernel,
    (hipFunction_t function, GRID_PARAMETERS, size_t shared, hipStream_t stream, void **values, void **extra,
     hipEvent_t start, hipEvent_t stop),
    (function, GRID_ARGUMENTS, shared, stream, values, extra, start, stop),
    ON(stream), LAUNCHES(function, values, extra), NAMES(THE(start), THE(stop)), .marks_events = true)
HIP_CALL(hipLaunchByPtr, (const void *function), (function), .uses_unseen = true)
HIP_CALL(hipLaunchKernelExC,
    (const void *config, const void *function, void **values),
    (config, function, values),
    .uses_unseen = true)
HIP_CALL(hipDrvLaunchKernelEx,
    (const void *config, hipFunction_t function, void **values, void **extra),
    (config, function, values, extra),
    .uses_unseen = true)
HIP_CALL(hipLaunchCooperativeKernelMultiDevice,
    (void *launches, int count, unsigned flags),
    (launches, count, flags),
    .uses_unseen = true)
HIP_CALL(hipExtLaunchMultiKernelMultiDevice,
    (void *launches, int count, unsigned flags),
    (launches, count, flags),
    .uses_unseen = true)
HIP_CALL(hipModuleLaunchCooperativeKernelMultiDevice,
    (void *launches, unsigned count, unsigned flags),
    (launches, count, flags),
    .uses_unseen = true)

/* Graphs */
TWIN_CALLS(hipStreamBeginCapture, (hipStream_t stream, int mode), (stream, mode),
    .effect = HIP_BEGIN_CAPTURE, .stream = stream)
HIP_CALL(hipStreamBeginCaptureToGraph,
    (hipStream_t stream, hipGraph_t graph, const hipGraphNode_t *after, const void *edges, size_t after_count,
     int mode),
    (stream, graph, after, edges, after_count, mode),
    .effect = HIP_BEGIN_CAPTURE, .stream = stream, NAMES(THE(graph)))
TWIN_CALLS(hipStreamEndCapture, (hipStream_t stream, hipGraph_t *graph), (stream, graph),
    .effect = HIP_END_CAPTURE, .stream = stream, .kind = KIND_GRAPH, .result = graph)
TWIN_CALLS(hipStreamGetCaptureInfo_v2,
    (hipStream_t stream, int *status, unsigned long long *id, hipGraph_t *graph, const hipGraphNode_t **after,
     size_t *after_count),
    (stream, status, id, graph, after, after_count),
    HANDS_OUT(graph), .stream = stream)
HIP_CALL(hipGraphChildGraphNodeGetGraph, (hipGraphNode_t node, hipGraph_t *graph), (node, graph),
    HANDS_OUT(graph))
HIP_CALL(hipGraphCreate, (hipGraph_t *graph, unsigned flags), (graph, flags), MAKES(graph))
HIP_CALL(hipGraphClone, (hipGraph_t *clone, hipGraph_t graph), (clone, graph),
    MAKES(clone), NAMES(THE(graph)))
HIP_CALL(hipGraphDestroy, (hipGraph_t graph), (graph), DESTROYS(graph))
HIP_CALL(hipGraphInstantiate,
    (hipGraphExec_t *exec, hipGraph_t graph, hipGraphNode_t *at_fault, char *log, size_t log_size),
    (exec, graph, at_fault, log, log_size),
    MAKES(exec), NAMES(THE(graph)))
HIP_CALL(hipGraphInstantiateWithFlags,
    (hipGraphExec_t *exec, hipGraph_t graph, unsigned long long flags),
    (exec, graph, flags),
    MAKES(exec), NAMES(THE(graph)))
HIP_CALL(hipGraphInstantiateWithParams,
    (hipGraphExec_t *exec, hipGraph_t graph, void *options),
    (exec, graph, options),
    MAKES(exec), NAMES(THE(graph)))
HIP_CALL(hipGraphExecDestroy, (hipGraphExec_t exec), (exec), DESTROYS(exec))
TWIN_CALLS(hipGraphLaunch, (hipGraphExec_t exec, hipStream_t stream), (exec, stream),
    ON(stream), NAMES(THE(exec)), .effect = HIP_REPLAY)
HIP_CALL(hipGraphAddKernelNode,
    (NODE_PARAMETERS, const hipKernelNodeParams *launch),
    (NODE_ARGUMENTS, launch),
    ADDS, LAUNCHES_NODE(launch))
HIP_CALL(hipGraphAddMemcpyNode, (NODE_PARAMETERS, const hipMemcpy3DParms *copy), (NODE_ARGUMENTS, copy),
    .edit = EDIT_ADD, COPIES_3D(copy, THE(graph), ))
HIP_CALL(hipGraphAddMemcpyNode1D,
    (NODE_PARAMETERS, void *to, const void *from, size_t size, hipMemcpyKind kind),
    (NODE_ARGUMENTS, to, from, size, kind),
    ADDS, COPIES(to, from, kind))
HIP_CALL(hipGraphAddMemcpyNodeFromSymbol,
    (NODE_PARAMETERS, void *to, const void *symbol, size_t size, size_t offset, hipMemcpyKind kind),
    (NODE_ARGUMENTS, to, symbol, size, offset, kind),
    ADDS, COPIES(to, NULL, kind))
HIP_CALL(hipGraphAddMemcpyNodeToSymbol,
    (NODE_PARAMETERS, const void *symbol, const void *from, size_t size, size_t offset, hipMemcpyKind kind),
    (NODE_ARGUMENTS, symbol, from, size, offset, kind),
    ADDS, COPIES(NULL, from, kind))
HIP_CALL(hipGraphAddMemsetNode, (NODE_PARAMETERS, const hipMemsetParams *fill), (NODE_ARGUMENTS, fill),
    ADDS, WRITES(MEMBER(fill, dst)))
HIP_CALL(hipGraphAddChildGraphNode, (NODE_PARAMETERS, hipGraph_t child), (NODE_ARGUMENTS, child),
    .edit = EDIT_ADD, NAMES(THE(graph), THE(child)))
HIP_CALL(hipGraphAddEventRecordNode, (NODE_PARAMETERS, hipEvent_t event), (NODE_ARGUMENTS, event),
    NAMES(THE(graph), THE(event)), .hides_events = true)
HIP_CALL(hipGraphAddEventWaitNode, (NODE_PARAMETERS, hipEvent_t event), (NODE_ARGUMENTS, event),
    NAMES(THE(graph), THE(event)), .effect = HIP_FOLLOW_UNSEEN)
HIP_CALL(hipGraphEventRecordNodeSetEvent, (hipGraphNode_t node, hipEvent_t event), (node, event),
    NAMES(THE(event)), .hides_events = true)
HIP_CALL(hipGraphExecEventRecordNodeSetEvent,
    (hipGraphExec_t exec, hipGraphNode_t node, hipEvent_t event),
    (exec, node, event),
    NAMES(THE(exec), THE(event)), .hides_events = true)
HIP_CALL(hipGraphAddMemAllocNode, (NODE_PARAMETERS, void *allocation), (NODE_ARGUMENTS, allocation),
    NAMES(THE(graph)), .effect = HIP_HAND_OUT, .kind = KIND_DEVICE_BLOCK)
HIP_CALL(hipGraphAddMemFreeNode, (NODE_PARAMETERS, void *block), (NODE_ARGUMENTS, block),
    ADDS, FREES(DEVICE_BLOCK, block))
HIP_CALL(hipGraphAddNode, (NODE_PARAMETERS, void *description), (NODE_ARGUMENTS, description),
    NAMES(THE(graph)), .effect = HIP_HAND_OUT, .kind = KIND_DEVICE_BLOCK, .uses_unseen = true)
HIP_CALL(hipDrvGraphAddMemcpyNode,
    (NODE_PARAMETERS, const void *copy, void *context),
    (NODE_ARGUMENTS, copy, context),
    NAMES(THE(graph)), .uses_unseen = true)
HIP_CALL(hipDrvGraphAddMemsetNode,
    (NODE_PARAMETERS, const void *fill, void *context),
    (NODE_ARGUMENTS, fill, context),
    NAMES(THE(graph)), .uses_unseen = true)
HIP_CALL(hipGraphExecUpdate,
    (hipGraphExec_t exec, hipGraph_t graph, hipGraphNode_t *at_fault, int *outcome),
    (exec, graph, at_fault, outcome),
    .edit = EDIT_REPLACE, NAMES(THE(exec), THE(graph)))
HIP_CALL(hipGraphExecKernelNodeSetParams,
    (hipGraphExec_t exec, hipGraphNode_t node, const hipKernelNodeParams *launch),
    (exec, node, launch),
    CHANGES_EXEC, LAUNCHES_NODE(launch))
HIP_CALL(hipGraphExecMemcpyNodeSetParams,
    (hipGraphExec_t exec, hipGraphNode_t node, const hipMemcpy3DParms *copy),
    (exec, node, copy),
    .edit = EDIT_CHANGE, COPIES_3D(copy, THE(exec), ))
HIP_CALL(hipGraphExecMemcpyNodeSetParams1D,
    (hipGraphExec_t exec, hipGraphNode_t node, void *to, const void *from, size_t size, hipMemcpyKind kind),
    (exec, node, to, from, size, kind),
    CHANGES_EXEC, COPIES(to, from, kind))
HIP_CALL(hipGraphExecMemcpyNodeSetParamsFromSymbol,
    (hipGraphExec_t exec, hipGraphNode_t node, void *to, const void *symbol, size_t size, size_t offset,
     hipMemcpyKind kind),
    (exec, node, to, symbol, size, offset, kind),
    CHANGES_EXEC, COPIES(to, NULL, kind))
HIP_CALL(hipGraphExecMemcpyNodeSetParamsToSymbol,
    (hipGraphExec_t exec, hipGraphNode_t node, const void *symbol, const void *from, size_t size,
     size_t offset, hipMemcpyKind kind),
    (exec, node, symbol, from, size, offset, kind),
    CHANGES_EXEC, COPIES(NULL, from, kind))
HIP_CALL(hipGraphExecMemsetNodeSetParams,
    (hipGraphExec_t exec, hipGraphNode_t node, const hipMemsetParams *fill),
    (exec, node, fill),
    CHANGES_EXEC, WRITES(MEMBER(fill, dst)))
HIP_CALL(hipGraphExecChildGraphNodeSetParams,
    (hipGraphExec_t exec, hipGraphNode_t node, hipGraph_t child),
    (exec, node, child),
    .edit = EDIT_CHANGE, NAMES(THE(exec), THE(child)))
HIP_CALL(hipGraphExecNodeSetParams,
    (hipGraphExec_t exec, hipGraphNode_t node, void *description),
    (exec, node, description),
    CHANGES_EXEC)
HIP_CALL(hipDrvGraphExecMemcpyNodeSetParams,
    (hipGraphExec_t exec, hipGraphNode_t node, const void *copy, void *context),
    (exec, node, copy, context),
    CHANGES_EXEC)
HIP_CALL(hipDrvGraphExecMemsetNodeSetParams,
    (hipGraphExec_t exec, hipGraphNode_t node, const void *fill, void *context),
    (exec, node, fill, context),
    CHANGES_EXEC)
HIP_CALL(hipGraphNodeSetEnabled,
    (hipGraphExec_t exec, hipGraphNode_t node, unsigned is_enabled),
    (exec, node, is_enabled),
    CHANGES_EXEC)
HIP_CALL(hipGraphDestroyNode, (hipGraphNode_t node), (node), .edit = EDIT_CHANGE)
HIP_CALL(hipGraphNodeSetParams, (hipGraphNode_t node, void *description), (node, description),
    .edit = EDIT_CHANGE)
HIP_CALL(hipGraphKernelNodeSetParams,
    (hipGraphNode_t node, const hipKernelNodeParams *launch),
    (node, launch),
    .edit = EDIT_CHANGE)
HIP_CALL(hipGraphMemsetNodeSetParams, (hipGraphNode_t node, const hipMemsetParams *fill), (node, fill),
    .edit = EDIT_CHANGE)
HIP_CALL(hipGraphMemcpyNodeSetParams, (hipGraphNode_t node, const hipMemcpy3DParms *copy), (node, copy),
    .edit = EDIT_CHANGE)
HIP_CALL(hipDrvGraphMemcpyNodeSetParams, (hipGraphNode_t node, const void *copy), (node, copy),
    .edit = EDIT_CHANGE)
HIP_CALL(hipGraphMemcpyNodeSetParams1D,
    (hipGraphNode_t node, void *to, const void *from, size_t size, hipMemcpyKind kind),
    (node, to, from, size, kind),
    .edit = EDIT_CHANGE)
HIP_CALL(hipGraphMemcpyNodeSetParamsFromSymbol,
    (hipGraphNode_t node, void *to, const void *symbol, size_t size, size_t offset, hipMemcpyKind kind),
    (node, to, symbol, size, offset, kind),
    .edit = EDIT_CHANGE)
HIP_CALL(hipGraphMemcpyNodeSetParamsToSymbol,
    (hipGraphNode_t node, const void *symbol, const void *from, size_t size, size_t offset,
     hipMemcpyKind kind),
    (node, symbol, from, size, offset, kind),
    .edit = EDIT_CHANGE)

/* Some releases have these only as C++ functions. */
HIP_CALL(_Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc,
    (hipSurfaceObject_t *surface, const hipResourceDesc *resource),
    (surface, resource),
    MAKES(surface), VIEWS(resource), .shown_as = "hipCreateSurfaceObject")
HIP_CALL(_Z23hipDestroySurfaceObjectP13__hip_surface, (hipSurfaceObject_t surface), (surface),
    DESTROYS(surface), .waits_for_device = true, .shown_as = "hipDestroySurfaceObject")
HIP_CALL(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
    (hipFunction_t function, GRID_PARAMETERS, size_t shared, hipStream_t stream, void **values, void **extra,
     hipEvent_t start, hipEvent_t stop, uint32_t flags),
    (function, GRID_ARGUMENTS, shared, stream, values, extra, start, stop, flags),
    ON(stream), LAUNCHES(function, values, extra), NAMES(THE(start), THE(stop)), .marks_events = true,
    .shown_as = "hipExtModuleLaunchKernel")
HIP_CALL(_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_,
    (hipFunction_t function, GRID_PARAMETERS, size_t shared, hipStream_t stream, void **values, void **extra,
     hipEvent_t start, hipEvent_t stop),
    (function, GRID_ARGUMENTS, shared, stream, values, extra, start, stop),
    ON(stream), LAUNCHES(function, values, extra), NAMES(THE(start), THE(stop)), .marks_events = true,
    .shown_as = "hipHccModuleLaunchKernel")
// NOLINTEND(bugprone-reserved-identifier,readability-non-const-parameter)
// clang-format on
