#include "functions.h"

#include <search.h>

#include "../grow.h"
#include "details.h"

typedef struct {
    const void *handle;
    size_t users;
    const void *image; /* until it has been read: most of a library's are never launched from */
    signatures *kernels;
} fat_binary;

typedef struct {
    const void *handle;
    function_facts facts; /* pins the module */
    fat_binary *binary;
    const char *name; /* until it has been looked up */
} function;

/* Trees of structs that begin with their handle. One is replaced when its handle is used again. */
static void *binaries, *functions;
static function *recent[256];

static function **recent_slot(const void *handle)
{
    return &recent[hash_of_address(handle) % (sizeof recent / sizeof *recent)];
}

static int compare_handles(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t) * (const void *const *)left;
    const uintptr_t b = (uintptr_t) * (const void *const *)right;
    return (a > b) - (a < b);
}

static void *find(void *const *tree, const void *handle)
{
    void **node = tfind(&handle, tree, compare_handles);
    return node ? *node : NULL;
}

/* Returns the one that it replaced, or NULL. */
static void *put(void **tree, void *added)
{
    void **node = must_have(tsearch(added, tree, compare_handles));
    void *old = *node;
    *node = added;
    return old == added ? NULL : old;
}

static void drop_binary(fat_binary *binary)
{
    if (!binary || --binary->users)
        return;
    signatures_free(binary->kernels);
    free(binary);
}

void functions_add_binary(const void *handle, const void *image)
{
    fat_binary *binary = must_have(malloc(sizeof *binary));
    *binary = (fat_binary){handle, 1, image, NULL};
    drop_binary(put(&binaries, binary));
}

static void add(function added)
{
    function *entry = must_have(malloc(sizeof *entry));
    *entry = added;
    *recent_slot(added.handle) = entry;
    function *old = put(&functions, entry);
    if (!old)
        return;
    object_unpin(old->facts.module);
    drop_binary(old->binary);
    free(old);
}

void functions_add_compiled(const void *handle, const void *binary, const char *name)
{
    fat_binary *known = find(&binaries, binary);
    if (known)
        known->users++;
    add((function){.handle = handle, .binary = known, .name = known ? name : NULL});
}

void functions_add_loaded(const void *handle, object *module, const char *name)
{
    const signature *found = module ? signatures_find(details_of(module)->kernels, name) : NULL;
    add((function){.handle = handle, .facts = {object_pin(module), found}});
}

function_facts functions_find(const void *handle)
{
    function **slot = recent_slot(handle);
    if (!*slot || (*slot)->handle != handle)
        *slot = find(&functions, handle);
    function *found = *slot;
    if (!found)
        return (function_facts){0};
    if (found->name) {
        if (found->binary->image)
            found->binary->kernels = signatures_from_image(found->binary->image);
        found->binary->image = NULL;
        found->facts.signature = signatures_find(found->binary->kernels, found->name);
        found->name = NULL;
    }
    /* A module's signatures go with it. */
    object *module = found->facts.module;
    return module && object_is_gone(module) ? (function_facts){module, NULL} : found->facts;
}
