/* AMD's runtime trusts every offset in a code object, and some releases abort on a bundle with nothing for
 * the device. This finds the entry that the runtime would pick, and checks that one: damage elsewhere does
 * not stop a load. The formats are those of clang-offload-bundler and of LLVM's AMDGPU back end. */
#include "code_object.h"
#include "rocm.h"

#include <string.h>

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define ELF_MAGIC "\177ELF"
#define CUT_SHORT "it is cut short or damaged"

enum {
    NAME_SIZE = 128,
    TABLE_LIMIT = 4096, /* from 6.0, the runtime looks no further for an entry */
    ELF_64_BITS = 2,
    ELF_AMDGPU = 224,
    ELF_SYMBOLS = 2,
    ELF_STRINGS = 3,
    ELF_NO_BITS = 8,
    ELF_CODE_OBJECT_V3 = 1
};

/* Not every system has <elf.h>. */
typedef struct {
    uint8_t magic[4], width, order, version, system, abi, padding[7];
    uint16_t type, machine;
    uint32_t version_again;
    uint64_t entry, segments, sections;
    uint32_t flags;
    uint16_t size, segment_size, segment_count, section_size, section_count, names;
} elf_header;

typedef struct {
    uint32_t name, type;
    uint64_t flags, address, offset, size;
    uint32_t link, rest[5];
} elf_section;

typedef struct {
    uint64_t offset, size, id_size;
} bundle_entry;

/* Of the entries that suit the device, the runtime takes the first of the best rank. */
typedef enum {
    UNSUITED,
    SPIRV,
    RELATED, /* a generic target, or a processor of the same family */
    NATIVE
} rank;

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

static bool fetch(const gpuscope_hip_code *code, uint64_t offset, void *to, size_t size)
{
    if (!fits(offset, size, code->size))
        return false;
    if (code->file)
        return fseeko(code->file, (off_t)offset, SEEK_SET) == 0 && fread(to, 1, size, code->file) == size;
    memcpy(to, code->image + offset, size);
    return true;
}

/* A byte at a time, since an image may be a short string. */
static bool has_magic(const gpuscope_hip_code *code, uint64_t offset, const char *magic)
{
    for (char byte; *magic; magic++)
        if (!fetch(code, offset++, &byte, 1) || byte != *magic)
            return false;
    return true;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void list_target(gpuscope_hip_code *code, const char *target)
{
    const size_t used = strlen(code->targets), room = sizeof code->targets - used;
    if ((size_t)snprintf(code->targets + used, room, "%s%s", used ? ", " : "", target) >= room)
        memcpy(code->targets + sizeof code->targets - sizeof "...", "...", sizeof "...");
    for (char *letter = code->targets + used; *letter; letter++)
        if (*letter < ' ' || *letter > '~')
            *letter = '?';
}

/* Version 3 has one bit for a feature, which says "off" also where the processor lacks it. */
static const char *feature_of(const gpuscope_hip_code *code, const elf_header *elf, bool is_xnack)
{
    static const char *const names[2][2] = {{":sramecc-", ":sramecc+"}, {":xnack-", ":xnack+"}};
    if (elf->abi == ELF_CODE_OBJECT_V3)
        return strstr(code->device, is_xnack ? "xnack" : "sramecc")
                   ? names[is_xnack][elf->flags >> (is_xnack ? 8 : 9) & 1]
                   : "";
    const unsigned setting = elf->flags >> (is_xnack ? 8 : 10) & 3;
    return setting >= 2 ? names[is_xnack][setting - 2] : "";
}

static void name_elf(const gpuscope_hip_code *code, const elf_header *elf, char target[NAME_SIZE])
{
    /* clang-format off */
    static const char processors[][sizeof "10-1-generic"] = {
        /* 0x20 */ "600", "601", "700", "701", "702", "703", "704", "",
        /* 0x28 */ "801", "802", "803", "810", "900", "902", "904", "906",
        /* 0x30 */ "908", "909", "90c", "1010", "1011", "1012", "1030", "1031",
        /* 0x38 */ "1032", "1033", "602", "705", "805", "1035", "1034", "90a",
        /* 0x40 */ "940", "1100", "1013", "1150", "1103", "1036", "1101", "1102",
        /* 0x48 */ "1200", "1250", "1151", "941", "942", "", "1201", "950",
        /* 0x50 */ "", "9-generic", "10-1-generic", "10-3-generic", "11-generic", "1152", "", "",
        /* 0x58 */ "1153", "12-generic", "1251", "", "", "", "", "9-4-generic"};
    /* clang-format on */
    const unsigned number = elf->flags & 0xff, index = number - 0x20;
    if (elf->machine != ELF_AMDGPU)
        snprintf(target, NAME_SIZE, "a processor that is no AMD GPU");
    else if (index >= sizeof processors / sizeof *processors || !*processors[index])
        snprintf(target, NAME_SIZE, "AMD GPU type %#x", number);
    else
        snprintf(target, NAME_SIZE, "gfx%s%s%s", processors[index], feature_of(code, elf, false),
                 feature_of(code, elf, true));
}

static bool is_strings(const gpuscope_hip_code *code, uint64_t table, uint32_t index)
{
    elf_section section;
    return fetch(code, table + index * sizeof section, &section, sizeof section) &&
           section.type == ELF_STRINGS;
}

/* The string tables come last, so they also give away an image that was cut short in a larger buffer. */
static bool is_whole_elf(const gpuscope_hip_code *code, uint64_t start, uint64_t size)
{
    elf_header elf;
    if (size < sizeof elf || !has_magic(code, start, ELF_MAGIC) || !fetch(code, start, &elf, sizeof elf) ||
        elf.width != ELF_64_BITS || elf.section_size != sizeof(elf_section) ||
        elf.names >= elf.section_count ||
        !fits(elf.segments, (uint64_t)elf.segment_count * elf.segment_size, size) ||
        !fits(elf.sections, elf.section_count * sizeof(elf_section), size) ||
        (elf.names && !is_strings(code, start + elf.sections, elf.names)))
        return false;
    for (size_t i = 0; i < elf.section_count; i++) {
        elf_section section;
        if (!fetch(code, start + elf.sections + i * sizeof section, &section, sizeof section) ||
            (section.type != ELF_NO_BITS && !fits(section.offset, section.size, size)))
            return false;
        if (section.type == ELF_SYMBOLS &&
            (section.link >= elf.section_count || !is_strings(code, start + elf.sections, section.link)))
            return false;
    }
    return true;
}

/* A feature that the target leaves out suits either setting. Before 6.0 their order matters. */
static bool features_suit(const gpuscope_hip_code *code, const char *target)
{
    const char *rest = code->device;
    for (const char *next = strchr(target, ':'); next; next = strchr(next + 1, ':')) {
        char feature[NAME_SIZE];
        const int length = snprintf(feature, sizeof feature, "%.*s", (int)strcspn(next + 1, ":") + 1, next);
        rest = strstr(code->runtime < ROCM(6, 0) ? rest : code->device, feature);
        if (!rest || (rest[length] && rest[length] != ':'))
            return false;
        rest += length;
    }
    return true;
}

/* gfx11-generic is for gfx11xx, and gfx10-3-generic for gfx103x. gfx9 has its own rules. */
static bool is_generic_for(const char *target, const char *device)
{
    if (!strstr(target, "-generic"))
        return false;
    if (starts_with(target, "gfx9-generic"))
        return starts_with(device, "gfx90");
    if (starts_with(target, "gfx9-4-generic"))
        return starts_with(device, "gfx94") || starts_with(device, "gfx95");
    for (; *target && !starts_with(target, "-generic"); target++)
        if (*target != '-' && *target != *device++)
            return false;
    return true;
}

/* These refuse a bundle cleanly. Debian's also read its whole table, and load gfx1030 code on gfx1031. */
static bool is_late_rocm_5(const gpuscope_hip_code *code)
{
    return code->runtime >= ROCM(5, 4) && code->runtime < ROCM(6, 0);
}

static rank rank_of(const gpuscope_hip_code *code, const char *target)
{
    const size_t length = strcspn(target, ":");
    if (!features_suit(code, target))
        return UNSUITED;
    const bool is_family =
        length && length == strcspn(code->device, ":") && strncmp(target, code->device, length - 1) == 0;
    if (is_family && target[length - 1] == code->device[length - 1])
        return NATIVE;
    if (is_family && is_late_rocm_5(code))
        return RELATED;
    if (code->runtime < ROCM(6, 4))
        return UNSUITED;
    if (strcmp(target, "amdgcnspirv") == 0)
        return SPIRV;
    return is_generic_for(target, code->device) ? RELATED : UNSUITED;
}

/* Lists and ranks an entry. False if the runtime would stray on it. */
static bool weigh_entry(gpuscope_hip_code *code, const bundle_entry *entry, const char *id, rank *result)
{
    const bool is_old = code->runtime < ROCM(6, 0), is_v4 = starts_with(id, "hipv4-");
    const bool is_hip = is_v4 || starts_with(id, "hip-") || starts_with(id, "hcc-");
    /* An ID is KIND-ARCH-VENDOR-OS-ENVIRONMENT-TARGET. */
    const char *target = id;
    for (int i = 0; i < 5 && target; i++)
        target = strchr(target, '-') ? strchr(target, '-') + 1 : NULL;
    char named[NAME_SIZE];
    if (is_old && is_hip && !is_v4) {
        /* These runtimes believe such an entry's header, not its ID. */
        elf_header elf;
        if (!fetch(code, entry->offset, &elf, sizeof elf))
            return false;
        name_elf(code, &elf, named);
        target = named;
    } else if (!is_hip ||
               (code->runtime < ROCM(6, 4) && !starts_with(strchr(id, '-'), "-amdgcn-amd-amdhsa--"))) {
        target = NULL;
    }
    if (!starts_with(id, "host-"))
        list_target(code, target ? target : id);
    *result = target && (entry->size || code->runtime < ROCM(6, 4)) ? rank_of(code, target) : UNSUITED;
    return true;
}

/* Moves `at` past an entry of the table. An ID is cut to what a real one can be. */
static bool read_entry(const gpuscope_hip_code *code, uint64_t *at, bundle_entry *entry, char id[NAME_SIZE])
{
    memset(id, 0, NAME_SIZE);
    if (!fetch(code, *at, entry, sizeof *entry) || entry->id_size == 0 || entry->id_size > TABLE_LIMIT ||
        !fetch(code, *at + sizeof *entry, id, entry->id_size < NAME_SIZE ? entry->id_size : NAME_SIZE - 1))
        return false;
    *at += sizeof *entry + entry->id_size;
    return true;
}

static const char *inspect_bundle(gpuscope_hip_code *code)
{
    const bool aborts = code->runtime < ROCM(6, 4) && !is_late_rocm_5(code);
    /* These look at the header of every entry, in search of generic targets. */
    const bool reads_headers = code->runtime >= ROCM(6, 4) && code->runtime < ROCM(7, 2);
    const bool reads_all = reads_headers || is_late_rocm_5(code);
    uint64_t count = 0, at = strlen(BUNDLE_MAGIC) + sizeof count;
    bool is_sound = fetch(code, strlen(BUNDLE_MAGIC), &count, sizeof count), is_in_reach = true;
    bundle_entry chosen = {0};
    rank best = UNSUITED;
    /* Only a file can safely be read further than the runtime would, to name all that it holds. */
    for (uint64_t i = 0; i < count && (best != NATIVE || reads_all || code->file); i++) {
        bundle_entry entry;
        char id[NAME_SIZE];
        rank found;
        if (!read_entry(code, &at, &entry, id) || !weigh_entry(code, &entry, id, &found)) {
            is_sound = is_sound && best == NATIVE && !reads_all;
            break;
        }
        if (reads_headers && entry.size && entry.offset >= code->size)
            is_sound = false;
        if (found > best) {
            best = found;
            chosen = entry;
            is_in_reach = at <= TABLE_LIMIT || code->runtime < ROCM(6, 0);
        }
    }
    if (!is_sound || !fits(chosen.offset, chosen.size, code->size))
        return CUT_SHORT;
    if (best == UNSUITED)
        return aborts ? "it has no code for this device" : NULL;
    if (aborts && !is_in_reach)
        return "it has more entries than this ROCm reads";
    if (best == SPIRV)
        return NULL;
    return is_whole_elf(code, chosen.offset, chosen.size) ? NULL : CUT_SHORT;
}

static const char *inspect_compressed(gpuscope_hip_code *code)
{
    struct {
        char magic[4];
        uint8_t version[2], method[2];
        uint32_t size, high_size;
        uint64_t unpacked_size; /* from version 3, like high_size */
    } header;
    code->is_compressed = true;
    if (code->runtime < ROCM(6, 2))
        return "it is a compressed bundle, which needs ROCm 6.2. Build it without --offload-compress";
    if (!fetch(code, 0, &header, sizeof header) || header.version[1] || header.method[1])
        return CUT_SHORT;
    /* The runtime aborts if it cannot allocate that size, and no method packs so well. */
    if (header.version[0] == 3 && header.unpacked_size >> 16 > header.size)
        return CUT_SHORT;
    return header.size >= sizeof header && header.size <= code->size ? NULL : CUT_SHORT;
}

const char *gpuscope_hip_inspect(gpuscope_hip_code *code)
{
    if (has_magic(code, 0, BUNDLE_MAGIC))
        return inspect_bundle(code);
    if (has_magic(code, 0, "CCOB"))
        return inspect_compressed(code);
    if (!has_magic(code, 0, ELF_MAGIC))
        return "it is neither an offload bundle nor an ELF file. Build one with hipcc --genco";
    elf_header elf;
    char target[NAME_SIZE];
    if (!fetch(code, 0, &elf, sizeof elf))
        return CUT_SHORT;
    name_elf(code, &elf, target);
    list_target(code, target);
    /* The runtime checks which AMD GPU a bare ELF file is for, but crashes on a program for a CPU. */
    if (elf.machine != ELF_AMDGPU)
        return "it has no code for this device";
    return is_whole_elf(code, 0, code->size) ? NULL : CUT_SHORT;
}
