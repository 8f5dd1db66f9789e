/* Sticky failures, their messages, and the handler. */
#include "core.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_MESSAGE = 512
};

const char *gpuscope_status_name(gpuscope_status status)
{
    static const char *const names[] = {
        [GPUSCOPE_OK] = "ok",
        [GPUSCOPE_OUT_OF_MEMORY] = "out of memory",
        [GPUSCOPE_OVER_BUDGET] = "over budget",
        [GPUSCOPE_NO_DEVICE] = "no device",
        [GPUSCOPE_UNSUPPORTED] = "unsupported",
        [GPUSCOPE_INVALID] = "invalid argument",
        [GPUSCOPE_BUILD_FAILED] = "build failed",
        [GPUSCOPE_IN_USE] = "still in use",
        [GPUSCOPE_RUNTIME_ERROR] = "runtime error",
        [GPUSCOPE_USER_ERROR] = "user error",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

void gpuscope_print_failure(gpuscope_status status, int native_error, const char *message, void *data)
{
    (void)status, (void)native_error, (void)data;
    fprintf(stderr, "gpuscope: %s\n", message);
}

static size_t printed(int length)
{
    return length < 0 ? 0 : (size_t)length;
}

/* Returns the length that the whole message needs. */
GPUSCOPE_PRINTF_(5, 0)
static size_t compose(char *text, size_t room, const gpuscope_call *call, const char *error_name,
                      const char *format, va_list arguments)
{
    size_t length = 0;
#define REST length < room ? text + length : NULL, length < room ? room - length : 0
    length += printed(snprintf(REST, "%s: %s: ", call->site ? call->site : "?", call->name));
    if (call->subject) {
        const char *site = site_of(call->subject);
        length += printed(snprintf(REST, "%s from %s: ", call->subject->kind->name, site ? site : "?"));
    }
    length += printed(vsnprintf(REST, format, arguments));
    if (error_name)
        length += printed(snprintf(REST, " failed with %s", error_name));
#undef REST
    return length;
}

/* Takes the message if this is the arena's first failure. The arena is locked. */
static void stick(gpuscope_arena *arena, gpuscope_status status, int native, char **message)
{
    if (arena->untold == GPUSCOPE_OK)
        arena->untold = status;
    if (arena->status != GPUSCOPE_OK)
        return;
    arena->native_error = native;
    arena->message = *message;
    *message = NULL;
    arena->status = status;
}

GPUSCOPE_PRINTF_(5, 0)
static void raise_with(const gpuscope_call *call, gpuscope_status status, int native, const char *error_name,
                       const char *format, va_list arguments)
{
    gpuscope_arena *arena = call->arena;
    if (call->subject)
        call->subject->flags |= RECORD_TROUBLED;
    char brief[SHORT_MESSAGE];
    va_list again;
    va_copy(again, arguments);
    const size_t size = compose(brief, sizeof brief, call, error_name, format, arguments) + 1;
    /* One copy for the arena and one for the handler, which runs while other threads may clear the arena. */
    char *kept = malloc(size);
    char *told = kept && size > sizeof brief ? malloc(size) : NULL;
    if (kept)
        compose(kept, size, call, error_name, format, again);
    va_end(again);
    if (told)
        memcpy(told, kept, size);

    gpuscope_settings settings = {.handler = arena && arena->generation != 0 ? NULL : gpuscope_print_failure};
    if (is_real(arena)) {
        mutex_lock(&arena->lock);
        stick(arena, status, native, &kept);
        settings = arena->settings;
        mutex_unlock(&arena->lock);
    }
    if (settings.handler)
        settings.handler(status, native, told ? told : brief, settings.handler_data);
    free(kept);
    free(told);
}

gpuscope_status gpuscope_raise(const gpuscope_call *call, gpuscope_status status, int native,
                               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    raise_with(call, status, native, NULL, format, arguments);
    va_end(arguments);
    return status;
}

bool gpuscope_check(const gpuscope_call *call, const gpuscope_backend *backend, int error, const char *format,
                    ...)
{
    if (error == 0)
        return true;
    char name[96];
    snprintf(name, sizeof name, "%s (%d)", backend->error_name(error), error);
    va_list arguments;
    va_start(arguments, format);
    raise_with(call, backend->status_of(error), error, name, format, arguments);
    va_end(arguments);
    return false;
}

gpuscope_status gpuscope_fail(const char *site, gpuscope_arena *arena, const char *format, ...)
{
    const gpuscope_call *call = GPUSCOPE_CALL("arena_fail");
    if (gpuscope_usable(call) && gpuscope_given(call, format, "format")) {
        va_list arguments;
        va_start(arguments, format);
        raise_with(call, GPUSCOPE_USER_ERROR, 0, NULL, format, arguments);
        va_end(arguments);
    }
    return gpuscope_status_of(arena);
}

gpuscope_status gpuscope_out_of_memory(const gpuscope_call *call)
{
    return gpuscope_raise(call, GPUSCOPE_OUT_OF_MEMORY, 0, "out of host memory");
}

void gpuscope_orphan_failure(const gpuscope_call *call)
{
    gpuscope_arena *parent = call->arena;
    gpuscope_arena stand_in = {.generation = world.generation, .settings.handler = gpuscope_print_failure};
    if (parent) {
        mutex_lock(&parent->lock);
        stand_in.settings = parent->settings;
        mutex_unlock(&parent->lock);
        /* The shared stand-in cannot know whether its end is checked, so the parent always hears. */
        gpuscope_leave_untold(parent, GPUSCOPE_OUT_OF_MEMORY);
    }
    gpuscope_out_of_memory(&(gpuscope_call){call->site, call->name, &stand_in, NULL});
    free(stand_in.message);
}

bool gpuscope_given(const gpuscope_call *call, const void *argument, const char *what)
{
    if (!argument)
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the %s is NULL", what);
    return argument != NULL;
}

void *gpuscope_calloc(const gpuscope_call *call, size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        gpuscope_out_of_memory(call);
    return memory;
}

bool gpuscope_usable(const gpuscope_call *call)
{
    if (!gpuscope_given(call, call->arena, "arena") || !is_real(call->arena))
        return false;
    if (call->arena->closed)
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the arena has ended");
    return !call->arena->closed;
}

bool gpuscope_ready(const gpuscope_call *call)
{
    const gpuscope_arena *arena = call->arena;
    if (is_real(arena) && (arena->status != GPUSCOPE_OK || !arena->closed))
        return arena->status == GPUSCOPE_OK;
    return gpuscope_usable(call);
}

bool gpuscope_is_inherited(const gpuscope_arena *arena)
{
    return arena && arena->generation != 0 && !is_real(arena);
}

gpuscope_status gpuscope_status_of(const gpuscope_arena *arena)
{
    return !arena || gpuscope_is_inherited(arena) ? GPUSCOPE_INVALID : arena->status;
}

static gpuscope_mutex *lock_of(const gpuscope_arena *arena)
{
    const union {
        const gpuscope_mutex *given;
        gpuscope_mutex *lockable;
    } lock = {&arena->lock};
    return lock.lockable;
}

int gpuscope_native_error(const gpuscope_arena *arena)
{
    if (!is_real(arena))
        return 0;
    mutex_lock(lock_of(arena));
    const int native = arena->native_error;
    mutex_unlock(lock_of(arena));
    return native;
}

const char *gpuscope_message(const gpuscope_arena *arena)
{
    if (!is_real(arena)) {
        return !arena                         ? "the arena is NULL"
               : gpuscope_is_inherited(arena) ? "the arena belongs to the process that forked this one"
                                              : "arena_begin: out of host memory";
    }
    mutex_lock(lock_of(arena));
    const char *message = arena->status == GPUSCOPE_OK ? ""
                          : arena->message             ? arena->message
                                                       : gpuscope_status_name(arena->status);
    mutex_unlock(lock_of(arena));
    return message;
}

void gpuscope_clear_error(gpuscope_arena *arena)
{
    if (!is_real(arena))
        return;
    mutex_lock(&arena->lock);
    free(arena->message);
    arena->message = NULL;
    arena->native_error = 0;
    arena->status = GPUSCOPE_OK;
    arena->untold = arena->untold_by_children;
    mutex_unlock(&arena->lock);
}

gpuscope_status gpuscope_take_untold(gpuscope_arena *arena)
{
    const gpuscope_status status = arena->untold;
    arena->untold = arena->untold_by_children = GPUSCOPE_OK;
    return status;
}

void gpuscope_leave_untold(gpuscope_arena *parent, gpuscope_status status)
{
    if (!parent || status == GPUSCOPE_OK)
        return;
    mutex_lock(&parent->lock);
    if (parent->untold == GPUSCOPE_OK)
        parent->untold = status;
    if (parent->untold_by_children == GPUSCOPE_OK)
        parent->untold_by_children = status;
    mutex_unlock(&parent->lock);
}

void gpuscope_pass_failure(gpuscope_arena *fragment, gpuscope_status status)
{
    if (status == GPUSCOPE_OK)
        return;
    mutex_lock(&fragment->parent->lock);
    stick(fragment->parent, status, fragment->native_error, &fragment->message);
    mutex_unlock(&fragment->parent->lock);
}

void gpuscope_left_alone(const gpuscope_call *call)
{
    gpuscope_raise(call, GPUSCOPE_IN_USE, 0, "left alone, since %s",
                   call->subject->flags & RECORD_BURDENED ? "something over it could not be released"
                                                          : "the device's work could not be waited for");
}
