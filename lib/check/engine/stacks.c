/* Unwinding costs more than all the checks, and a loop shows the same few stacks over and over. So each site
 * remembers where its return addresses lay. While they are all in those places, the stack is that site's. */
#include "stacks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "objects.h"
#include "record.h"
#include "state.h"

enum {
    OWN_FRAMES = 10,
    MOST_FRAMES = OWN_FRAMES + LEDGER_FRAMES,
    GUESS_SETS = 256,
    GUESSES_PER_SET = 4,
};

typedef struct {
    const char *call_name; /* NULL until it has been studied */
    bool usable;
    uint32_t offsets[LEDGER_FRAMES]; /* from the origin's frame, rising */
} layout;

static layout layouts[LEDGER_SITES];
static site_id guesses[GUESS_SETS][GUESSES_PER_SET];

/* unw_backtrace frees its cache so late in a thread's exit that ThreadSanitizer crashes. */
static bool under_thread_sanitizer;

__attribute__((constructor)) static void look_for_thread_sanitizer(void)
{
    under_thread_sanitizer = dlsym(RTLD_DEFAULT, "__tsan_init") != NULL;
    dlerror();
}

/* Also gives each frame's stack pointer. */
static int unwind_slowly(void *frames[MOST_FRAMES], unw_word_t tops[MOST_FRAMES])
{
    unw_context_t registers;
    unw_cursor_t cursor;
    unw_word_t address;
    int count = 0;
    if (unw_getcontext(&registers) != 0 || unw_init_local(&cursor, &registers) != 0)
        return 0;
    while (count < MOST_FRAMES && unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &address) == 0 &&
           unw_get_reg(&cursor, UNW_REG_SP, &tops[count]) == 0)
        frames[count++] = (void *)address;
    return count;
}

static int count_own_frames(void *const *frames, int count, const call_origin *origin)
{
    int own = 0;
    while (own < count && frames[own] != origin->return_address)
        own++;
    return own;
}

/* The bytes from `frame` to the end of this thread's stack. None on a stack of the program's own making. */
static size_t stack_above(const char *frame)
{
    static _Thread_local struct {
        bool asked;
        void *start;
        size_t size;
    } stack;
    pthread_attr_t attributes;
    if (!stack.asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.start, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    stack.asked = true;
    size_t below = (uintptr_t)frame - (uintptr_t)stack.start;
    return below < stack.size ? stack.size - below : 0;
}

__attribute__((no_sanitize("address", "thread"))) static bool is_on_stack(site_id id,
                                                                          const call_origin *origin)
{
    const layout *places = &layouts[id];
    if (!places->usable || places->call_name != origin->call_name)
        return false;
    const ledger_site *site = &record_ledger()->sites[id];
    size_t room = stack_above(origin->frame);
    for (uint32_t i = 0; i < site->depth; i++)
        if (places->offsets[i] + sizeof(uintptr_t) > room ||
            *(const uintptr_t *)(origin->frame + places->offsets[i]) != site->frames[i].address)
            return false;
    return true;
}

/* A call on x86 leaves its return address just under the caller's stack. Elsewhere the site is not usable. */
static void study(site_id id, const call_origin *origin)
{
    void *frames[MOST_FRAMES];
    unw_word_t tops[MOST_FRAMES];
    int count = unwind_slowly(frames, tops);
    int own = count_own_frames(frames, count, origin);
    layout *places = &layouts[id];
    for (int i = own; i < count && i - own < LEDGER_FRAMES; i++)
        places->offsets[i - own] = (uint32_t)(tops[i] - sizeof(uintptr_t) - (uintptr_t)origin->frame);
    places->call_name = origin->call_name;
    places->usable = record_ledger()->sites[id].depth > 0;
    places->usable = is_on_stack(id, origin);
}

static site_id unwind(const call_origin *origin)
{
    void *frames[MOST_FRAMES];
    unw_word_t tops[MOST_FRAMES];
    int count = under_thread_sanitizer ? unwind_slowly(frames, tops) : unw_backtrace(frames, MOST_FRAMES);
    int own = count_own_frames(frames, count, origin);
    int depth = count - own < LEDGER_FRAMES ? count - own : LEDGER_FRAMES;
    return record_site(origin->call_name, frames + own, (uint32_t)depth);
}

site_id stacks_site(const call_origin *origin)
{
    const uintptr_t key = (uintptr_t)origin->return_address + (uintptr_t)origin->frame;
    site_id *set = guesses[hash_of_address((const void *)key) % GUESS_SETS];
    for (size_t i = 0; i < GUESSES_PER_SET; i++)
        if (is_on_stack(set[i], origin))
            return set[i];
    site_id id = unwind(origin);
    if (id && !layouts[id].call_name)
        study(id, origin);
    memmove(set + 1, set, (GUESSES_PER_SET - 1) * sizeof *set);
    set[0] = id;
    return id;
}

IN_FORKED_CHILD(disown_stacks)
{
    for (site_id id = 1; id < LEDGER_SITES && layouts[id].call_name; id++)
        layouts[id] = (layout){0};
}
