#include "driver.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <stdlib.h>

typedef void (*any_function)(void);

script cue;
cl_command_queue_properties queue_properties;
cl_version command_buffer_version = CL_MAKE_VERSION(0, 9, 5);
void *layer_library;
const cl_icd_dispatch *layer;
cl_icd_dispatch played;

void fail_once(const char *name, cl_int error)
{
    cue = (script){.name = name, .error = error, .failures = 1};
}

void *new_address(void)
{
    static uintptr_t last;
    return (void *)(last += (uintptr_t)2 * BYTES);
}

void add_argument(argument_list *list, const void *argument, size_t size)
{
    memcpy(&list->values[list->count++], argument, size);
}

static void *find_extension(const char *name);

static void keep_callback(const call *facts)
{
    if (facts->effect == EFFECT_WATCH_EVENT)
        cue.on_event = *facts->callback.on_event;
    else if (facts->effect == EFFECT_WATCH_MEM)
        cue.on_mem = *facts->callback.on_mem;
    else if (facts->effect == EFFECT_WATCH_CONTEXT)
        cue.on_context = *facts->callback.on_context;
    else if (facts->effect == EFFECT_BUILD || facts->effect == EFFECT_LINK)
        cue.on_program = *facts->callback.on_program;
    else
        return;
    cue.data = *facts->callback.data;
}

static cl_int follow_cue(const call *facts, const argument_list *arguments)
{
    cue.calls++;
    cue.arguments = *arguments;
    keep_callback(facts);
    if (cue.meanwhile)
        cue.meanwhile();
    return cue.calls <= cue.failures ? cue.error : CL_SUCCESS;
}

static void answer(const call *facts, bool cued)
{
    const cl_device_svm_capabilities svm = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    const void *fact = cued ? cue.answer : NULL;
    if (facts->query.what == CL_DEVICE_SVM_CAPABILITIES)
        fact = &svm;
    else if (facts->query.what == CL_QUEUE_PROPERTIES)
        fact = &queue_properties;
    if (fact && facts->query.value)
        memcpy((void *)facts->query.value, fact, facts->query.size);
}

static void *play(const call *facts, const argument_list *arguments, cl_int *status)
{
    bool cued = cue.name && strcmp(cue.name, facts->name) == 0;
    *status = cued ? follow_cue(facts, arguments) : CL_SUCCESS;
    if (facts->error)
        *facts->error = *status;
    if (*status != CL_SUCCESS)
        return NULL;
    void *result = facts->effect == EFFECT_LOOK_UP
                       ? find_extension((const char *)arguments->values[arguments->count - 1])
                       : new_address();
    if (cued && cue.result)
        result = cue.result;
    if (facts->event)
        *facts->event = new_address();
    if (facts->effect == EFFECT_QUERY)
        answer(facts, cued);
    if (facts->effect == EFFECT_CREATE_MANY) {
        **facts->created.count = 1;
        if (facts->created.items)
            memcpy(facts->created.items, &result, sizeof result);
    }
    return result;
}

#define NOTE(argument) add_argument(&given, &(argument), sizeof(argument));
#define PLAY(function, arguments, ...)                                                                       \
    argument_list given = {0};                                                                               \
    EACH(NOTE, arguments, arguments)                                                                         \
    cl_int status;                                                                                           \
    void *result = play(&(call){.name = #function, __VA_ARGS__}, &given, &status);                           \
    (void)result

// NOLINTBEGIN(bugprone-macro-parentheses,readability-non-const-parameter): the tables decide both
#define STATUS_CALL(function, parameters, arguments, ...)                                                    \
    static cl_int CL_API_CALL played_##function parameters                                                   \
    {                                                                                                        \
        PLAY(function, arguments, __VA_ARGS__);                                                              \
        return status;                                                                                       \
    }
#define RESULT_CALL(type, function, parameters, arguments, ...)                                              \
    static type CL_API_CALL played_##function parameters                                                     \
    {                                                                                                        \
        PLAY(function, arguments, __VA_ARGS__);                                                              \
        return result;                                                                                       \
    }
#define VOID_CALL(function, parameters, arguments, ...)                                                      \
    static void CL_API_CALL played_##function parameters                                                     \
    {                                                                                                        \
        PLAY(function, arguments, __VA_ARGS__);                                                              \
    }
#include "../../../lib/check/opencl/calls.h"
#include "../../../lib/check/opencl/extension_calls.h"
#include "../../../lib/check/opencl/loader_calls.h"
#include "../../../lib/check/opencl/recording_calls.h"
#undef STATUS_CALL
#undef RESULT_CALL
#undef VOID_CALL

/* The loader's side. */
#define STATUS_CALL(function, ...) RESULT_CALL(cl_int, function, __VA_ARGS__)
#define RESULT_CALL(type, function, parameters, arguments, ...)                                              \
    type CL_API_CALL function parameters                                                                     \
    {                                                                                                        \
        return layer->function arguments;                                                                    \
    }
#define VOID_CALL(function, parameters, arguments, ...)                                                      \
    void CL_API_CALL function parameters                                                                     \
    {                                                                                                        \
        layer->function arguments;                                                                           \
    }
#include "../../../lib/check/opencl/calls.h"
#undef RESULT_CALL
#undef VOID_CALL
// NOLINTEND(bugprone-macro-parentheses,readability-non-const-parameter)

static void *find_extension(const char *name)
{
    static const struct {
        const char *name;
        any_function function;
    } extensions[] = {
#define RESULT_CALL(type, function, ...) {#function, (any_function)played_##function},
#include "../../../lib/check/opencl/extension_calls.h"
#include "../../../lib/check/opencl/recording_calls.h"
#undef RESULT_CALL
    };
    void *address = new_address();
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++)
        if (strcmp(extensions[i].name, name) == 0)
            memcpy(&address, &extensions[i].function, sizeof address);
    return address;
}

static cl_int CL_API_CALL list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    if (platforms && count) {
        *platforms = new_address();
        *count = 1;
    }
    return played_clGetPlatformIDs(room, platforms, count);
}

static cl_int CL_API_CALL list_devices(cl_platform_id owner, cl_device_type type, cl_uint room,
                                       cl_device_id *devices, cl_uint *count)
{
    if (count)
        *count = 1;
    return played_clGetDeviceIDs(owner, type, room, devices, count);
}

static cl_int CL_API_CALL describe_device(cl_device_id subject, cl_device_info what, size_t size, void *value,
                                          size_t *size_out)
{
    const cl_name_version extensions[] = {{1, "cl_khr_icd"},
                                          {command_buffer_version, "cl_khr_command_buffer"}};
    if (what != CL_DEVICE_EXTENSIONS_WITH_VERSION)
        return played_clGetDeviceInfo(subject, what, size, value, size_out);
    if (value)
        memcpy(value, extensions, size);
    if (size_out)
        *size_out = sizeof extensions;
    return CL_SUCCESS;
}

__attribute__((constructor)) static void load_layer(void)
{
    played = (cl_icd_dispatch){
#define RESULT_CALL(type, function, ...) .function = played_##function,
#define VOID_CALL STATUS_CALL
#include "../../../lib/check/opencl/calls.h"
#include "../../../lib/check/opencl/loader_calls.h"
    };
    played.clGetPlatformIDs = list_platforms;
    played.clGetDeviceIDs = list_devices;
    played.clGetDeviceInfo = describe_device;
    const char *layers = getenv("OPENCL_LAYERS");
    need(layers != NULL, "checker");
    const char *last = layers ? strrchr(layers, ':') : NULL;
    layer_library = dlopen(last ? last + 1 : layers, RTLD_NOW);
    EXPECT(layer_library != NULL);
    __typeof__(clInitLayer) *start;
    memcpy(&start, &(void *){dlsym(layer_library, "clInitLayer")}, sizeof start);
    cl_uint count = sizeof played / sizeof played.clFinish;
    OK(start(count, &played, &count, &layer));
}
