/* Resources of other libraries. The program describes the kind with each, and equal descriptions share one.
 */
#include "acquire.h"
#include "base/site.h"

#include <stdlib.h>

typedef struct {
    gpuscope_node node;
    gpuscope_kind kind;
    gpuscope_destroyer_ destroy;
    void *context;
} custom_kind;

static gpuscope_lock kinds_lock;
static gpuscope_table kinds;

/* No ABI tells one pointer parameter from another, nor an enumeration from an int. */
#if defined(__clang__)
__attribute__((no_sanitize("function", "cfi-icall")))
#endif
static int
call_destroy(const custom_kind *custom, void *handle, size_t size)
{
    void (*const function)(void) = custom->destroy.function;
/* NOLINTBEGIN(bugprone-macro-parentheses): both bring their own */
#define CALL(parameters, arguments)                                                                          \
    (custom->destroy.gives_status ? ((int(*) parameters)function)arguments                                   \
                                  : (((void(*) parameters)function)arguments, 0))
    /* NOLINTEND(bugprone-macro-parentheses) */
    switch (custom->destroy.form) {
    case GPUSCOPE_TAKES_ADDRESS_:
        return CALL((void **), (&handle));
    case GPUSCOPE_TAKES_SIZE_:
        return CALL((void *, size_t), (handle, size));
    case GPUSCOPE_TAKES_CONTEXT_:
        return CALL((void *, void *), (custom->context, handle));
    default:
        return CALL((void *), (handle));
    }
#undef CALL
}

static const custom_kind *custom_of(const gpuscope_kind *kind)
{
    return (const void *)((const char *)kind - offsetof(custom_kind, kind));
}

bool gpuscope_run_destroy(const gpuscope_call *call, const gpuscope_object *object)
{
    const int code = call_destroy(custom_of(object->kind), object->handle, object->size);
    if (code != 0)
        gpuscope_raise(call, GPUSCOPE_LIBRARY_ERROR, code, "its destroy function failed with status %d",
                       code);
    return code == 0;
}

static void release(const gpuscope_call *call, const gpuscope_object *object)
{
    gpuscope_run_destroy(call, object);
}

static custom_kind kind_of(const gpuscope_call *call, const gpuscope_custom *custom)
{
    const gpuscope_own_options *options = &custom->options;
    const unsigned needs = options->after == GPUSCOPE_AFTER_NOTHING      ? 0
                           : options->after == GPUSCOPE_AFTER_ALL_QUEUES ? NEED_OWN | NEED_AROUND | NEED_EVERY
                                                                         : NEED_OWN | NEED_AROUND;
    /* Its release is the program's code, which no pending list may point to. */
    const unsigned traits = KIND_CUSTOM | KIND_IN_PROGRAM | KIND_REPEATS |
                            (options->is_view ? KIND_CODE : KIND_MEMORY) | (needs ? 0 : KIND_SAFE_IN_USE);
    return (custom_kind){.kind = {options->name ? options->name : custom->text, call->backend, needs, traits,
                                  .release = custom->release ? custom->release : release},
                         .destroy = custom->destroy,
                         .context = custom->destroy.form == GPUSCOPE_TAKES_CONTEXT_ ? custom->context : NULL};
}

static uint64_t hash_of(gpuscope_node *node)
{
    const custom_kind *custom = (custom_kind *)node;
    return hash_of_pair((uintptr_t)custom->kind.name, (uintptr_t)custom->context);
}

static bool is_same(const custom_kind *a, const custom_kind *b)
{
    return a->kind.name == b->kind.name && a->kind.backend == b->kind.backend &&
           a->kind.needs == b->kind.needs && a->kind.traits == b->kind.traits &&
           a->kind.release == b->kind.release && a->destroy.function == b->destroy.function &&
           a->destroy.form == b->destroy.form && a->destroy.gives_status == b->destroy.gives_status &&
           a->context == b->context;
}

/* An equal kind that lasts until the last root ends, or NULL without memory. */
static const gpuscope_kind *keep_kind(custom_kind wanted)
{
    if (!(wanted.kind.name = gpuscope_copy_site(wanted.kind.name)))
        return NULL;
    lock(&kinds_lock, RANK_LEAF);
    custom_kind *found = (custom_kind *)*chain_for(&kinds, hash_of(&wanted.node));
    while (found && !is_same(found, &wanted))
        found = (custom_kind *)found->node.next;
    if (!found && (found = malloc(sizeof *found))) {
        *found = wanted;
        table_add(&kinds, &found->node, hash_of);
    }
    unlock(&kinds_lock);
    return found ? &found->kind : NULL;
}

/* A hold on the scope's newest resource with that handle, or NULL. Those before it are under it. */
static gpuscope_record *hold_older(gpuscope_scope *scope, const void *handle)
{
    lock_both(scope);
    gpuscope_name_block(scope, handle);
    gpuscope_record *older = gpuscope_index_owned(scope, (gpuscope_query){.handle = handle}, 0, NO_CLEAN_UPS);
    const bool is_held = older && try_hold(older);
    unlock_both(scope);
    return is_held ? older : NULL;
}

static bool would_be_destroyed_twice(const gpuscope_record *older, const gpuscope_custom *custom)
{
    for (; older && (uintptr_t)older->handle == custom->handle; older = under(older)) {
        if (older->kind->traits & KIND_CUSTOM &&
            custom_of(older->kind)->destroy.function == custom->destroy.function)
            return true;
    }
    return false;
}

/* The resource's hold on its domain is used up. */
static void *own_in(const gpuscope_call *call, gpuscope_scope *scope, const gpuscope_custom *custom,
                    gpuscope_resource resource)
{
    gpuscope_record *older = hold_older(scope, resource.handle);
    if (would_be_destroyed_twice(older, custom)) {
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the handle %p has an owner already", resource.handle);
        gpuscope_let_go(call, older);
        gpuscope_let_go(call, resource.needs);
        return NULL;
    }
    /* Such as the address range under a mapping. */
    const bool is_base = older && known_domain_of(older) == known_domain_of(resource.needs);
    gpuscope_let_go(call, is_base ? resource.needs : older);
    if (is_base)
        resource.needs = older;
    /* It exists already, so it overdraws a budget in which no room can be made. */
    const size_t bytes = custom->options.is_view ? 0 : resource.size;
    if (bytes > 0 && !gpuscope_afford(call, scope, bytes))
        gpuscope_charge(scope, bytes, true);
    return gpuscope_own_paid(call, &resource);
}

void *gpuscope_own_custom(const gpuscope_call *call, const gpuscope_custom *custom, gpuscope_record *domain)
{
    if (!custom->handle || !custom->destroy.function) {
        if (custom->handle)
            gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the destroy function is NULL");
        else if (custom->options.size > 0 && gpuscope_ready(call))
            gpuscope_raise(call, GPUSCOPE_OUT_OF_MEMORY, 0, "the allocation of %zu bytes gave NULL",
                           custom->options.size);
        gpuscope_let_go(call, domain);
        return NULL;
    }
    if (custom->options.stream)
        gpuscope_raise(call, GPUSCOPE_INVALID, 0, "the option .stream is for arena_hip_own only");
    const custom_kind wanted = kind_of(call, custom);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): some handles are integers */
    void *handle = (void *)custom->handle;
    gpuscope_resource resource = {&wanted.kind, handle, OWN_ADOPTED, custom->options.size, .needs = domain};
    gpuscope_scope *scope = enter(call);
    const gpuscope_kind *kept = scope ? keep_kind(wanted) : NULL;
    if (kept) {
        resource.kind = kept;
        return own_in(call, scope, custom, resource);
    }
    if (scope)
        gpuscope_out_of_memory(call);
    gpuscope_release_at_once(call, &resource);
    return NULL;
}

void *gpuscope_own_(const char *site, gpuscope_arena *arena, uintptr_t handle, gpuscope_destroyer_ destroy,
                    const char *text, gpuscope_own_options options)
{
    return gpuscope_own_custom(GPUSCOPE_CALL("arena_own"),
                               &(gpuscope_custom){handle, destroy, text, .options = options}, NULL);
}

void gpuscope_close_custom_kinds(bool forked)
{
    if (forked) {
        break_lock(&kinds_lock);
        kinds = (gpuscope_table){0};
    }
    gpuscope_table_clear(&kinds, free);
}
