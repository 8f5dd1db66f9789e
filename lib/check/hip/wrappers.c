/* The functions that the preloaded library sends the program's HIP calls to. */
#include "../engine/state.h"
#include "../export.h"
#include "../preload/preload.h"
#include "functions.h"
#include "passage.h"

enum {
    FAT_BINARY_MAGIC = 0x48495046
};

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define HIP_CALL(function, parameters, arguments, ...)                                                       \
    EXPORTED hipError_t CHECKED_HIP(function) parameters;                                                    \
    hipError_t CHECKED_HIP(function) parameters                                                              \
    {                                                                                                        \
        static _Atomic(any_function) known;                                                                  \
        hipError_t(*next) parameters = (hipError_t(*) parameters)next_function(&known, #function);           \
        if (!next)                                                                                           \
            return hipErrorNotSupported;                                                                     \
        const hip_call facts = {__VA_ARGS__};                                                                \
        hip_visit current = {.facts = &facts,                                                                \
                             .common.origin = ORIGIN(facts.shown_as ? facts.shown_as : #function)};          \
        if (!hip_passage_begin(&current))                                                                    \
            return current.status;                                                                           \
        hipError_t returned;                                                                                 \
        do                                                                                                   \
            returned = next arguments;                                                                       \
        while (hip_passage_end(&current, returned));                                                         \
        return returned;                                                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

#include "calls.h"

EXPORTED void CHECKED_HIP(note_binary)(const void *handle, const void *wrapper)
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

EXPORTED void CHECKED_HIP(note_function)(const void *binary, const void *handle, const char *name)
{
    state_lock();
    functions_add_compiled(handle, binary, name);
    state_unlock();
}
