/* The extension calls that loaders dispatch themselves, in the form of calls.h. */

// clang-format off
RESULT_CALL(cl_mem, clCreateFromGLBuffer,
    (cl_context context, cl_mem_flags flags, cl_GLuint bufobj, cl_int *error),
    (context, flags, bufobj, error),
    USES(ONE(context)), CREATES(MEM))
RESULT_CALL(cl_mem, clCreateFromGLTexture,
    (cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint miplevel, cl_GLuint texture,
     cl_int *error),
    (context, flags, target, miplevel, texture, error),
    USES(ONE(context)), CREATES(MEM))
RESULT_CALL(cl_mem, clCreateFromGLTexture2D,
    (cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint miplevel, cl_GLuint texture,
     cl_int *error),
    (context, flags, target, miplevel, texture, error),
    USES(ONE(context)), CREATES(MEM))
RESULT_CALL(cl_mem, clCreateFromGLTexture3D,
    (cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint miplevel, cl_GLuint texture,
     cl_int *error),
    (context, flags, target, miplevel, texture, error),
    USES(ONE(context)), CREATES(MEM))
RESULT_CALL(cl_mem, clCreateFromGLRenderbuffer,
    (cl_context context, cl_mem_flags flags, cl_GLuint renderbuffer, cl_int *error),
    (context, flags, renderbuffer, error),
    USES(ONE(context)), CREATES(MEM))
STATUS_CALL(clEnqueueAcquireGLObjects,
    (cl_command_queue queue, cl_uint num_objects, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_objects, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_objects, mems)), ENQUEUES)
STATUS_CALL(clEnqueueReleaseGLObjects,
    (cl_command_queue queue, cl_uint num_objects, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_objects, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_objects, mems)), ENQUEUES)
RESULT_CALL(cl_event, clCreateEventFromGLsyncKHR,
    (cl_context context, cl_GLsync sync, cl_int *error),
    (context, sync, error),
    USES(ONE(context)), CREATES(EVENT))
RESULT_CALL(cl_mem, clCreateFromEGLImageKHR,
    (cl_context context, CLeglDisplayKHR egldisplay, CLeglImageKHR eglimage, cl_mem_flags flags,
     const cl_egl_image_properties_khr *properties, cl_int *error),
    (context, egldisplay, eglimage, flags, properties, error),
    USES(ONE(context)), CREATES(MEM))
STATUS_CALL(clEnqueueAcquireEGLObjectsKHR,
    (cl_command_queue queue, cl_uint num_objects, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_objects, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_objects, mems)), ENQUEUES)
STATUS_CALL(clEnqueueReleaseEGLObjectsKHR,
    (cl_command_queue queue, cl_uint num_objects, const cl_mem *mems, COMMAND_PARAMETERS),
    (queue, num_objects, mems, COMMAND_ARGUMENTS),
    USES(ONE(queue), MANY(num_objects, mems)), ENQUEUES)
RESULT_CALL(cl_event, clCreateEventFromEGLSyncKHR,
    (cl_context context, CLeglSyncKHR sync, CLeglDisplayKHR display, cl_int *error),
    (context, sync, display, error),
    USES(ONE(context)), CREATES(EVENT))
STATUS_CALL(clCreateSubDevicesEXT,
    (cl_device_id in_device, const cl_device_partition_property_ext *properties, cl_uint num_entries,
     cl_device_id *out_devices, cl_uint *num_devices),
    (in_device, properties, num_entries, out_devices, num_devices),
    USES(ONE(in_device)), CREATES_MANY(DEVICE, out_devices, num_devices))
STATUS_CALL(clRetainDeviceEXT, (cl_device_id device), (device),
    USES(ONE(device)), .effect = EFFECT_RETAIN)
STATUS_CALL(clReleaseDeviceEXT, (cl_device_id device), (device),
    USES(ONE(device)), .effect = EFFECT_RELEASE)
// clang-format on
