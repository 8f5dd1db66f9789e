/* The formats are those of clang-offload-bundler, and of LLVM's AMDGPU back end from version 3 on. */
#include "metadata.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../grow.h"
#include "message_pack.h"

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

enum {
    AMDGPU_METADATA_NOTE = 32
};

struct signatures {
    signature *items;
    size_t count;
};

static void read_argument(byte_span *in, signature *kernel, size_t index)
{
    kernel_argument argument = {.index = index};
    bool is_value = false;
    for (uint64_t pairs = pack_read_count(in); pairs > 0 && in->size; pairs--) {
        const byte_span key = pack_read_text(in);
        if (span_is(key, ".offset")) {
            argument.offset = pack_read_count(in);
        } else if (span_is(key, ".size")) {
            argument.size = pack_read_count(in);
        } else if (span_is(key, ".value_kind")) {
            const byte_span kind = pack_read_text(in);
            argument.is_pointer = span_is(kind, "global_buffer");
            is_value = span_is(kind, "by_value");
        } else {
            pack_skip(in);
        }
    }
    if ((argument.is_pointer || is_value) && argument.size >= sizeof(void *)) {
        kernel->arguments = grow(kernel->arguments, kernel->count, sizeof argument);
        kernel->arguments[kernel->count++] = argument;
    }
}

static signature read_kernel(byte_span *in)
{
    signature kernel = {0};
    byte_span name = {(const unsigned char *)"", 0};
    for (uint64_t pairs = pack_read_count(in); pairs > 0 && in->size; pairs--) {
        const byte_span key = pack_read_text(in);
        if (span_is(key, ".name")) {
            name = pack_read_text(in);
        } else if (span_is(key, ".args")) {
            for (uint64_t count = pack_read_count(in), i = 0; i < count && in->size; i++)
                read_argument(in, &kernel, i);
        } else {
            pack_skip(in);
        }
    }
    kernel.name = must_have(strndup((const char *)name.start, name.size));
    return kernel;
}

static void read_metadata(byte_span in, signatures *all)
{
    for (uint64_t pairs = pack_read_count(&in); pairs > 0 && in.size; pairs--) {
        if (!span_is(pack_read_text(&in), "amdhsa.kernels")) {
            pack_skip(&in);
            continue;
        }
        for (uint64_t count = pack_read_count(&in); count > 0 && in.size; count--) {
            all->items = grow(all->items, all->count, sizeof(signature));
            all->items[all->count++] = read_kernel(&in);
        }
    }
}

static bool fetch(byte_span from, uint64_t offset, void *to, size_t size)
{
    const byte_span part = span_part(from, offset, size);
    memcpy(to, part.start, part.size);
    return part.size == size;
}

/* A byte at a time, since the size of an image is not known, and it may be a short string. */
static bool has_magic(byte_span image, const char *magic)
{
    for (size_t i = 0; magic[i]; i++)
        if (i >= image.size || image.start[i] != (unsigned char)magic[i])
            return false;
    return true;
}

static uint64_t padded(uint64_t size)
{
    return (size + 3) / 4 * 4;
}

/* Code that was linked from several files has a note for each. */
static void read_notes(byte_span notes, signatures *all)
{
    Elf64_Nhdr note;
    for (uint64_t at = 0; fetch(notes, at, &note, sizeof note); at += padded(note.n_descsz)) {
        at += sizeof note + padded(note.n_namesz);
        if (note.n_type == AMDGPU_METADATA_NOTE)
            read_metadata(span_part(notes, at, note.n_descsz), all);
    }
}

static void read_elf(byte_span elf, signatures *all)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!has_magic(elf, ELFMAG) || !fetch(elf, 0, &header, sizeof header))
        return;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (fetch(elf, header.e_phoff + i * sizeof segment, &segment, sizeof segment) &&
            segment.p_type == PT_NOTE)
            read_notes(span_part(elf, segment.p_offset, segment.p_filesz), all);
}

/* The host passes the same arguments whichever architecture runs, so the first will do. */
static void read_bundle(byte_span bundle, signatures *all)
{
    struct {
        uint64_t offset, size, id_size;
    } entry;
    uint64_t count = 0;
    uint64_t at = strlen(BUNDLE_MAGIC);
    fetch(bundle, at, &count, sizeof count);
    at += sizeof count;
    for (; count > 0 && !all->count && fetch(bundle, at, &entry, sizeof entry); count--) {
        read_elf(span_part(bundle, entry.offset, entry.size), all);
        at += sizeof entry + span_part(bundle, at, entry.id_size).size;
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const signature *)left)->name, ((const signature *)right)->name);
}

static signatures *read_code(byte_span code)
{
    signatures all = {0};
    if (has_magic(code, BUNDLE_MAGIC))
        read_bundle(code, &all);
    else
        read_elf(code, &all);
    if (!all.count)
        return NULL;
    qsort(all.items, all.count, sizeof(signature), compare_names);
    return memcpy(must_have(malloc(sizeof all)), &all, sizeof all);
}

signatures *signatures_from_image(const void *image)
{
    return read_code((byte_span){image, PTRDIFF_MAX});
}

signatures *signatures_from_file(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat status;
    const size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *contents = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (contents == MAP_FAILED)
        return NULL;
    signatures *all = read_code((byte_span){contents, size});
    munmap(contents, size);
    return all;
}

static int compare_with_name(const void *name, const void *kernel)
{
    return strcmp(name, ((const signature *)kernel)->name);
}

const signature *signatures_find(const signatures *all, const char *name)
{
    return all && name ? bsearch(name, all->items, all->count, sizeof(signature), compare_with_name) : NULL;
}

void signatures_free(signatures *all)
{
    if (!all)
        return;
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].name);
        free(all->items[i].arguments);
    }
    free(all->items);
    free(all);
}
