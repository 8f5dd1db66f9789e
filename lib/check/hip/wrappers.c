/* The functions that the preloaded library sends the program's HIP calls to. */
#include "../engine/state.h"
#include "../preload/preload.h"
#include "functions.h"
#include "passage.h"
#include "runtime.h"

enum {
    FAT_BINARY_MAGIC = 0x48495046
};

static _Atomic(any_function) next[HIP_CALL_COUNT];

static const char *shown_name(const hip_call *facts, const char *function)
{
    return facts->shown_as ? facts->shown_as : function;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define HIP_CALL(function, parameters, arguments, ...)                                                       \
    static hipError_t checked_##function parameters                                                          \
    {                                                                                                        \
        const hip_call facts = {__VA_ARGS__};                                                                \
        hip_visit current = {.facts = &facts, .common.origin = ORIGIN(shown_name(&facts, #function))};       \
        if (!hip_passage_begin(&current))                                                                    \
            return current.status;                                                                           \
        hipError_t returned;                                                                                 \
        do                                                                                                   \
            returned = ((hipError_t(*) parameters)next[NUMBER_OF_##function])arguments;                      \
        while (hip_passage_end(&current, returned));                                                         \
        return returned;                                                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)
#include "calls.h"
#undef HIP_CALL

void gpuscope_check_attach_hip(any_function functions[HIP_CALL_COUNT])
{
    static const any_function checked[HIP_CALL_COUNT] = {
#define HIP_CALL(function, ...) (any_function) checked_##function,
#include "calls.h"
    };
    if (!runtime_load())
        return;
    for (size_t i = 0; i < HIP_CALL_COUNT; i++) {
        next[i] = functions[i];
        functions[i] = functions[i] ? checked[i] : NULL;
    }
}

void gpuscope_check_note_binary(const void *handle, const void *wrapper)
{
    struct {
        uint32_t magic, version;
        const void *image;
    } contents;
    memcpy(&contents, wrapper, sizeof contents);
    state_lock();
    functions_add_binary(handle, contents.magic == FAT_BINARY_MAGIC ? contents.image : NULL);
    state_unlock();
}

void gpuscope_check_note_function(const void *binary, const void *handle, const char *name)
{
    state_lock();
    functions_add_compiled(handle, binary, name);
    state_unlock();
}
