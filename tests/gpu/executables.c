/* Loads code objects, which are ELF shared objects for the device, and finds their symbols. */
#include "executables.h"
#include "address_space.h"

#include <elf.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>

/* From LLVM's "User Guide for AMDGPU Backend". */
enum {
    MACHINE_MASK = 0xff,
    MACHINE_GFX906 = 0x2f,
    RELOCATION_ABSOLUTE = 3,
    RELOCATION_RELATIVE = 13,
    INSTRUCTION_ALIGNMENT = 4
};
static const char kernel_suffix[] = ".kd";

typedef struct {
    char *name;
    char *title; /* for a kernel */
    uint64_t address;
    uint32_t size;
} symbol;

struct executable {
    char *image;
    size_t size;
    symbol *symbols;
    size_t symbol_count;
    _Atomic(instruction *) *decoded; /* by address, as they are met */
    unsigned running;
    LIST_ENTRY(executable) link;
};

typedef struct {
    const char *bytes;
    size_t size;
} elf_file;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, executable) loaded;

hsa_status_t hsa_code_object_reader_create_from_memory(const void *bytes, size_t size,
                                                       hsa_code_object_reader_t *reader)
{
    elf_file *file = allocate(sizeof *file);
    *file = (elf_file){bytes, size};
    reader->handle = (uintptr_t)file;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader)
{
    free((elf_file *)reader.handle);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t profile, hsa_default_float_rounding_mode_t rounding,
                                       const char *options, hsa_executable_t *handle)
{
    handle->handle = (uintptr_t)allocate(sizeof(executable));
    return HSA_STATUS_SUCCESS;
}

static const void *part_of(const elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset > file->size || size > file->size - offset)
        stop("a code object of %zu bytes points outside itself", file->size);
    return file->bytes + offset;
}

static void load_segments(executable *code, const elf_file *file, const Elf64_Ehdr *header)
{
    const Elf64_Phdr *segments = part_of(file, header->e_phoff, header->e_phnum * sizeof *segments);
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++) {
        if (each->p_type == PT_LOAD && each->p_vaddr + each->p_memsz > code->size)
            code->size = each->p_vaddr + each->p_memsz;
    }
    code->image = map_pages(code->size, PROT_READ | PROT_WRITE);
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++) {
        if (each->p_type == PT_LOAD)
            memcpy(code->image + each->p_vaddr, part_of(file, each->p_offset, each->p_filesz),
                   each->p_filesz);
    }
}

static void load_symbols(executable *code, const Elf64_Sym *entries, size_t count, const char *names)
{
    code->symbols = allocate(count * sizeof *code->symbols);
    for (const Elf64_Sym *entry = entries; entry < entries + count; entry++) {
        if (ELF64_ST_TYPE(entry->st_info) != STT_OBJECT || entry->st_shndx == SHN_UNDEF)
            continue;
        symbol *added = &code->symbols[code->symbol_count++];
        const char *name = names + entry->st_name, *suffix = strrchr(name, '.');
        added->name = strdup(name);
        added->address = (uintptr_t)code->image + entry->st_value;
        added->size = (uint32_t)entry->st_size;
        if (suffix && strcmp(suffix, kernel_suffix) == 0 &&
            asprintf(&added->title, "the kernel %.*s", (int)(suffix - name), name) < 0)
            stop("the host has no memory left");
    }
}

static void relocate(executable *code, const Elf64_Rela *entries, size_t count, const Elf64_Sym *symbols)
{
    for (const Elf64_Rela *entry = entries; entry < entries + count; entry++) {
        const uint64_t type = ELF64_R_TYPE(entry->r_info);
        if (type != RELOCATION_ABSOLUTE && type != RELOCATION_RELATIVE)
            stop("cannot apply a relocation of type %" PRIu64, type);
        const uint64_t value =
            (uintptr_t)code->image + (uint64_t)entry->r_addend +
            (type == RELOCATION_ABSOLUTE ? symbols[ELF64_R_SYM(entry->r_info)].st_value : 0);
        memcpy(code->image + entry->r_offset, &value, sizeof value);
    }
}

static void load_sections(executable *code, const elf_file *file, const Elf64_Ehdr *header)
{
    const Elf64_Shdr *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections);
    for (const Elf64_Shdr *each = sections; each < sections + header->e_shnum; each++) {
        if (each->sh_type != SHT_DYNSYM && each->sh_type != SHT_RELA)
            continue;
        const Elf64_Shdr *link = &sections[each->sh_link];
        const void *entries = part_of(file, each->sh_offset, each->sh_size);
        const void *linked = part_of(file, link->sh_offset, link->sh_size);
        if (each->sh_type == SHT_DYNSYM)
            load_symbols(code, entries, each->sh_size / sizeof(Elf64_Sym), linked);
        else
            relocate(code, entries, each->sh_size / sizeof(Elf64_Rela), linked);
    }
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t agent,
                                                   hsa_code_object_reader_t reader, const char *options,
                                                   hsa_loaded_code_object_t *object)
{
    executable *code = (executable *)handle.handle;
    const elf_file *file = (const elf_file *)reader.handle;
    const Elf64_Ehdr *header = (const void *)file->bytes;
    if (file->size < sizeof *header || memcmp(header, ELFMAG, SELFMAG) != 0 ||
        header->e_machine != EM_AMDGPU || header->e_type != ET_DYN)
        return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
    if ((header->e_flags & MACHINE_MASK) != MACHINE_GFX906)
        return HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
    load_segments(code, file, header);
    load_sections(code, file, header);
    code->decoded = allocate((code->size / INSTRUCTION_ALIGNMENT + 1) * sizeof *code->decoded);
    add_region((region){REGION_INTERNAL, code->image, .size = code->size});
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&loaded, code, link);
    pthread_mutex_unlock(&lock);
    return HSA_STATUS_SUCCESS;
}

static void unload(executable *code)
{
    pthread_mutex_lock(&lock);
    if (code->running > 0)
        stop("a code object was unloaded while its kernel ran");
    LIST_REMOVE(code, link);
    pthread_mutex_unlock(&lock);
    remove_region(REGION_INTERNAL, code->image);
    unmap_pages(code->image, code->size);
    for (size_t i = 0; i <= code->size / INSTRUCTION_ALIGNMENT; i++)
        free(code->decoded[i]);
    for (size_t i = 0; i < code->symbol_count; i++) {
        free(code->symbols[i].name);
        free(code->symbols[i].title);
    }
    free(code->symbols);
    free((void *)code->decoded);
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle)
{
    executable *code = (executable *)handle.handle;
    if (code->image)
        unload(code);
    free(code);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t handle, const char *name,
                                               const hsa_agent_t *agent, hsa_executable_symbol_t *value)
{
    const executable *code = (const executable *)handle.handle;
    for (size_t i = 0; i < code->symbol_count; i++) {
        if (strcmp(code->symbols[i].name, name) == 0)
            ANSWER(hsa_executable_symbol_t, (uintptr_t)&code->symbols[i]);
    }
    return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t handle,
                                            hsa_status_t (*visit)(hsa_executable_t, hsa_executable_symbol_t,
                                                                  void *),
                                            void *data)
{
    const executable *code = (const executable *)handle.handle;
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (size_t i = 0; i < code->symbol_count && status == HSA_STATUS_SUCCESS; i++)
        status = visit(handle, (hsa_executable_symbol_t){(uintptr_t)&code->symbols[i]}, data);
    return status;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t handle,
                                            hsa_executable_symbol_info_t question, void *value)
{
    const symbol *asked = (const symbol *)handle.handle;
    switch (question) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
        ANSWER(uint32_t, asked->title ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
        ANSWER(uint64_t, asked->address);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
        ANSWER(uint32_t, asked->size);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST:
        ANSWER(bool, false);
    default:
        stop("cannot answer question %#x about a symbol", question);
    }
}

running_kernel begin_kernel(uint64_t descriptor)
{
    pthread_mutex_lock(&lock);
    executable *code = LIST_FIRST(&loaded);
    while (code && descriptor - (uintptr_t)code->image >= code->size)
        code = LIST_NEXT(code, link);
    for (size_t i = 0; code && i < code->symbol_count; i++) {
        if (code->symbols[i].address == descriptor && code->symbols[i].title) {
            code->running++;
            pthread_mutex_unlock(&lock);
            return (running_kernel){code, code->symbols[i].title};
        }
    }
    stop("a kernel was to run after its code object was unloaded");
}

void end_kernel(running_kernel kernel)
{
    pthread_mutex_lock(&lock);
    kernel.code->running--;
    pthread_mutex_unlock(&lock);
}

const instruction *instruction_at(running_kernel kernel, uint64_t address)
{
    const uint64_t offset = address - (uintptr_t)kernel.code->image;
    if (offset >= kernel.code->size)
        stop("%s jumped out of its code object", kernel.name);
    _Atomic(instruction *) *slot = &kernel.code->decoded[offset / INSTRUCTION_ALIGNMENT];
    if (!*slot) {
        pthread_mutex_lock(&lock);
        if (!*slot)
            *slot = decode(address, kernel.name);
        pthread_mutex_unlock(&lock);
    }
    return *slot;
}
