#include "code.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* It stays loaded after its last user, since dlopen is too slow for long loops of loads. */
struct code {
    object base;
    list_node among_loaded;
    int file; /* stays open because the loader knows the library by this number */
    void *library;
    const sim_kernel *kernels;
    size_t users;
    vector globals;
    char *variables, *initial_variables;
    size_t variables_size;
    size_t image_size;
    _Alignas(max_align_t) char image[];
};

static list loaded;

static void unload(object *base)
{
    code *own = (code *)base;
    list_remove(&loaded, &own->among_loaded);
    if (own->library)
        dlclose(own->library);
    if (own->file >= 0)
        close(own->file);
    free(own->globals.items);
    free(own->initial_variables);
}

static const object_kind code_kind = {.name = "code object", .internal = true, .finalise = unload};
static const object_kind global_kind = {.name = "module global", .internal = true, .is_memory = true};

size_t code_size(const void *image, size_t limit)
{
    Elf64_Ehdr header;
    if (limit < sizeof header || strncmp(image, ELFMAG, SELFMAG) != 0)
        return 0;
    memcpy(&header, image, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_DYN || !header.e_shnum ||
        header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shstrndx >= header.e_shnum)
        return 0;
    /* Linkers put the section headers last. */
    size_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    return size <= limit ? size : 0;
}

static void save_variables(code *own, uintptr_t load_address)
{
    const Elf64_Ehdr *header = (const void *)own->image;
    const Elf64_Shdr *sections = (const void *)(own->image + header->e_shoff);
    const char *names = own->image + sections[header->e_shstrndx].sh_offset;
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (strcmp(names + section->sh_name, ".data") != 0 && strcmp(names + section->sh_name, ".bss") != 0)
            continue;
        char *start = (char *)(load_address + section->sh_addr);
        if (!own->variables)
            own->variables = start;
        own->variables_size = (size_t)(start - own->variables) + section->sh_size;
    }
    own->initial_variables = engine_allocate(own->variables_size);
    memcpy(own->initial_variables, own->variables, own->variables_size);
}

static bool load(code *own)
{
    own->file = memfd_create("sim-code-object", MFD_CLOEXEC);
    if (own->file < 0 || write(own->file, own->image, own->image_size) != (ssize_t)own->image_size)
        return false;
    /* Takes off the label of kernel/compile. */
    extern const Elf64_Ehdr __ehdr_start; /* NOLINT: the linker's name for this library's own header */
    Elf64_Ehdr header;
    memcpy(&header, own->image, sizeof header);
    header.e_machine = __ehdr_start.e_machine;
    header.e_flags = __ehdr_start.e_flags;
    if (pwrite(own->file, &header, sizeof header, 0) != (ssize_t)sizeof header)
        return false;
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", own->file);
    own->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const sim_kernel *const *table = own->library ? dlsym(own->library, SIM_KERNEL_TABLE) : NULL;
    struct link_map *map;
    if (!table || dlinfo(own->library, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    own->kernels = *table;
    save_variables(own, map->l_addr);
    return true;
}

code *code_acquire(const void *image, size_t size, int device)
{
    for (list_node *node = loaded.first; node; node = node->next) {
        code *known = CONTAINER_OF(node, code, among_loaded);
        if (known->base.device != device || known->image_size != size ||
            memcmp(known->image, image, size) != 0)
            continue;
        if (known->users++ == 0)
            memcpy(known->variables, known->initial_variables, known->variables_size);
        return known;
    }
    code *made = engine_create(&code_kind, sizeof *made + size, device);
    list_append(&loaded, &made->among_loaded);
    memcpy(made->image, image, size);
    made->image_size = size;
    made->users = 1;
    if (load(made))
        return made;
    engine_release(&made->base);
    return NULL;
}

void code_release(code *own)
{
    if (--own->users)
        return;
    while (own->globals.count) {
        object *global = own->globals.items[--own->globals.count];
        engine_require_idle(global);
        engine_release(global);
    }
}

const sim_kernel *code_kernel(const code *own, const char *name)
{
    void *address = dlsym(own->library, name);
    for (const sim_kernel *kernel = own->kernels; kernel->address; kernel++)
        if (kernel->address == address)
            return kernel;
    return NULL;
}

object *code_global(code *own, const char *name)
{
    char *address = dlsym(own->library, name);
    if ((uintptr_t)address - (uintptr_t)own->variables >= own->variables_size)
        return NULL;
    object *global = engine_peek(address, &global_kind);
    if (global)
        return global;

    Dl_info place;
    void *symbol = NULL;
    if (!dladdr1(address, &place, &symbol, RTLD_DL_SYMENT) || !symbol)
        return NULL;
    global = engine_create(&global_kind, sizeof *global, own->base.device);
    global->data = address;
    global->size = ((const Elf64_Sym *)symbol)->st_size;
    engine_place(global, address, global->size);
    vector_push(&own->globals, global);
    return global;
}
