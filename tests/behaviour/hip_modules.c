/* Code objects that must be refused with a message, and odd ones that must still load. */
#include "device.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define CHECK_REFUSED(call, status, part) (CHECK(!(call)), CHECK_FAILURE(app, status, part))

TEST(a_missing_or_bad_code_object_names_its_path)
{
    const char *path = scratch_path("my kernels.co");
    CHECK_REFUSED(arena_hip_module(app, path), GPUSCOPE_BUILD_FAILED, path);
    CHECK_REFUSED(arena_hip_module(app, "."), GPUSCOPE_BUILD_FAILED, "cannot read the code object .");
    FILE *file = fopen(path, "wb");
    CHECK_REFUSED(arena_hip_module(app, path), GPUSCOPE_BUILD_FAILED, "it is empty");
    fputs("not a code object", file);
    fclose(file);
    CHECK_REFUSED(arena_hip_module(app, path), GPUSCOPE_BUILD_FAILED, path);
    remove(path);
    CHECK_REFUSED(arena_hip_function(app, arena_hip_module(app, CODE_OBJECT), "absent"),
                  GPUSCOPE_RUNTIME_ERROR, "\"absent\"");
}

TEST(a_fifo_is_refused_without_a_wait_for_its_writer)
{
    const char *path = scratch_path("fifo");
    CHECK_EQUAL(mkfifo(path, 0600), 0);
    CHECK_REFUSED(arena_hip_module(app, path), GPUSCOPE_BUILD_FAILED, "it is not a regular file");
    remove(path);
}

#ifdef __HIP_PLATFORM_AMD__
#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define AMD "hipv4-amdgcn-amd-amdhsa--"
#define BUNDLE(...) bundle((const entry[]){__VA_ARGS__, {0}})

enum {
    TABLE_START = 32,
    HOST_PAGE = 4 * KiB,
    TABLE_SIZE = 2 * HOST_PAGE
};

typedef struct {
    const char *data;
    size_t size;
} bytes;

typedef struct {
    const char *id;
    bytes contents;
    uint64_t offset; /* 0: where the contents really are */
} entry;

typedef struct {
    uint64_t offset, size, id_size;
} table_row;

static const bytes garbage = {"\1\2\3\4\1\2\3\4\1\2\3\4\1\2\3\4\1\2\3\4\1\2\3\4\1\2\3\4\1\2\3\4", 32};
static hipDeviceProp_t device;
static char own_id[300]; /* for the device's processor, with no features */
static bytes own_code;   /* a bare ELF file for it */
static _Alignas(HOST_PAGE) char built[MiB];

static void prepare(void)
{
    static _Alignas(HOST_PAGE) char whole[4 * MiB];
    CHECK_EQUAL(hipGetDeviceProperties(&device, 0), hipSuccess);
    snprintf(own_id, sizeof own_id, AMD "%.*s", (int)strcspn(device.gcnArchName, ":"), device.gcnArchName);
    FILE *file = fopen(CODE_OBJECT, "rb");
    own_code = (bytes){whole, fread(whole, 1, sizeof whole, file)};
    fclose(file);
    if (strncmp(whole, BUNDLE_MAGIC, strlen(BUNDLE_MAGIC)) != 0)
        return;
    const char *triple = strchr(own_id, '-');
    table_row row;
    for (const char *at = whole + TABLE_START; memcpy(&row, at, sizeof row) && CHECK(row.id_size);
         at += sizeof row + row.id_size) {
        if (strncmp(strchr(at + sizeof row, '-'), triple, strlen(triple)) == 0) {
            own_code = (bytes){whole + row.offset, row.size};
            return;
        }
    }
}

/* Valid until the next one. */
static bytes bundle(const entry *entries)
{
    uint64_t count = 0;
    size_t at = TABLE_START, end = TABLE_SIZE;
    memset(built, 0, sizeof built);
    memcpy(built, BUNDLE_MAGIC, sizeof BUNDLE_MAGIC);
    for (const entry *next = entries; next->id; next++, count++) {
        end = (end + HOST_PAGE - 1) / HOST_PAGE * HOST_PAGE;
        const table_row row = {next->offset ? next->offset : end, next->contents.size, strlen(next->id)};
        memcpy(built + at, &row, sizeof row);
        memcpy(built + at + sizeof row, next->id, row.id_size);
        at += sizeof row + row.id_size;
        if (row.size)
            memcpy(built + end, next->contents.data, row.size);
        end += row.size;
    }
    memcpy(built + strlen(BUNDLE_MAGIC), &count, sizeof count);
    return (bytes){built, end};
}

static const char *file_of(bytes contents)
{
    const char *path = scratch_path("my kernels.co");
    FILE *file = fopen(path, "wb");
    CHECK_EQUAL(fwrite(contents.data, 1, contents.size, file), contents.size);
    fclose(file);
    return path;
}

static void check_refusal(hipModule_t module, const char *name, const char *part)
{
    CHECK(!module);
    CHECK_CONTAINS(failure_log(), name);
    CHECK_CONTAINS(failure_log(), device.gcnArchName);
    CHECK(strlen(failure_log()) < KiB);
    CHECK_FAILURE(app, GPUSCOPE_BUILD_FAILED, part);
    clear_failure_log();
}

static void check_file_refused(bytes contents, const char *part)
{
    const char *path = file_of(contents);
    check_refusal(arena_hip_module(app, path), path, part);
    remove(path);
}

static void check_refused(bytes contents, const char *part)
{
    check_file_refused(contents, part);
    check_refusal(arena_hip_module_from_memory(app, contents.data), "in memory", part);
}

static void check_file_loads(bytes contents)
{
    const char *path = file_of(contents);
    gpuscope_arena *scope = arena_begin(app);
    CHECK(arena_hip_function(scope, arena_hip_module(scope, path), "write_late"));
    CHECK_EQUAL(arena_end(scope), GPUSCOPE_OK);
    remove(path);
}

static void check_loads(bytes contents)
{
    check_file_loads(contents);
    ARENA_SCOPE(scope, app);
    CHECK(arena_hip_function(scope, arena_hip_module_from_memory(scope, contents.data), "write_late"));
}

TEST(a_bundle_for_other_devices_names_their_architectures_and_this_ones)
{
    prepare();
    check_refused(BUNDLE({.id = "host-x86_64-unknown-linux"}, {AMD "gfx700", own_code, 0},
                         {AMD "gfx801:xnack+", own_code, 0}),
                  "It is for gfx700, gfx801:xnack+, and the device is ");
    check_refused(BUNDLE({.id = "host-x86_64-unknown-linux"}), "The device is ");
    char id[sizeof own_id + 1];
    snprintf(id, sizeof id, "%s0", own_id);
    check_refused(BUNDLE({id, own_code, 0}), id + strlen(AMD));
}

TEST(a_feature_must_be_left_out_or_set_as_on_the_device)
{
    prepare();
    SKIP_UNLESS(strchr(device.gcnArchName, ':'), "the device has no target features");
    char id[sizeof own_id];
    snprintf(id, sizeof id, AMD "%s", device.gcnArchName);
    check_loads(BUNDLE({id, own_code, 0}));
    char *sign = id + strlen(id) - 1;
    *sign = *sign == '+' ? '-' : '+';
    check_refused(BUNDLE({id, own_code, 0}), id + strlen(AMD));
    check_loads(BUNDLE({id, own_code, 0}, {own_id, own_code, 0}));
}

TEST(a_bare_elf_file_loads_only_on_its_own_architecture)
{
    prepare();
    check_loads(own_code);
    const uint16_t amdgpu = 224, riscv = 243;
    const uint32_t gfx700 = 0x22;
    const size_t machine = 18, flags = 48;
    memcpy(built, own_code.data, own_code.size);
    memcpy(built + machine, &amdgpu, sizeof amdgpu);
    memcpy(built + flags, &gfx700, sizeof gfx700);
    check_refused((bytes){built, own_code.size}, "It is for gfx700");
    memcpy(built + machine, &riscv, sizeof riscv);
    check_refused((bytes){built, own_code.size}, "no AMD GPU");
}

TEST(a_program_for_the_host_is_refused)
{
    prepare();
    check_refusal(arena_hip_module(app, "/bin/sh"), "/bin/sh", "no AMD GPU");
}

TEST(garbage_is_refused_on_its_own_and_in_the_devices_entry)
{
    prepare();
    check_refused(garbage, "neither an offload bundle nor an ELF file");
    check_refused(BUNDLE({own_id, garbage, 0}), "damaged");
    check_refused(BUNDLE({.id = own_id}), "cannot load");
    check_refused(BUNDLE({own_id, own_code, UINT64_MAX - 8}), "damaged");
    check_file_refused(BUNDLE({own_id, own_code, (uint64_t)1 << 40}), "damaged");
    /* Only the header is left, as after a short read into a large buffer. */
    memset(built, 0, sizeof built);
    memcpy(built, own_code.data, 64);
    check_refused((bytes){built, own_code.size}, "damaged");
}

TEST(damage_to_another_devices_entry_does_not_stop_a_load)
{
    prepare();
    check_loads(BUNDLE({AMD "gfx700", garbage, 0}, {own_id, own_code, 0}));
    bytes cut = BUNDLE({own_id, own_code, 0}, {AMD "gfx700", own_code, 0});
    cut.size -= own_code.size / 2;
    check_file_loads(cut);
}

/* With Debian's 6.4, comgr's cache can answer a compressed bundle with the contents of another. */
__attribute__((constructor)) static void turn_off_the_cache(void)
{
    set_variable("AMD_COMGR_CACHE", "0");
}

TEST(a_damaged_compressed_bundle_is_refused)
{
    prepare();
    /* Version 2, zstd, 64 bytes that unpack to 4096. */
    static const char compressed[HOST_PAGE] = "CCOB\2\0\1\0\100\0\0\0\0\20\0\0";
    check_refused((bytes){compressed, 64}, "compress");
    check_file_refused((bytes){compressed, 40}, "compress");
}

TEST(a_code_object_that_is_cut_anywhere_is_refused)
{
    prepare();
    uint64_t seed = 1;
    const bytes wholes[] = {own_code, BUNDLE({.id = "host-x86_64-unknown-linux"}, {own_id, own_code, 0})};
    for (size_t i = 0; i < 2; i++) {
        for (size_t step = 1; step <= 160 && !has_failed_check(); step++) {
            const size_t anywhere = 1 + random_below(&seed, (uint32_t)wholes[i].size - 1);
            const size_t sizes[] = {step, anywhere, wholes[i].size - step};
            for (size_t k = 0; k < 3; k++)
                check_file_refused((bytes){wholes[i].data, sizes[k]}, "cannot load");
        }
    }
}

TEST(names_from_a_file_are_printable_and_bounded)
{
    prepare();
    check_refused(BUNDLE({AMD "gfx\033[2J\n\377%s", own_code, 0}), "It is for gfx?[2J??%s, and");
    char id[KiB] = AMD;
    memset(id + strlen(AMD), 'x', sizeof id - sizeof AMD);
    check_refused(BUNDLE({id, own_code, 0}, {id, own_code, 0}, {id, own_code, 0}),
                  "xxx..., and the device is ");
}

TEST(a_short_string_in_memory_is_not_read_past_its_end)
{
    prepare();
    const size_t half = (size_t)64 * KiB;
    char *pages = aligned_alloc(half, 2 * half), *text = pages + half - sizeof "__CLANG";
    memcpy(text, "__CLANG", sizeof "__CLANG");
    CHECK_EQUAL(mprotect(pages + half, half, PROT_NONE), 0);
    check_refusal(arena_hip_module_from_memory(app, text), "in memory", "neither");
    CHECK_EQUAL(mprotect(pages + half, half, PROT_READ | PROT_WRITE), 0);
    free(pages);
}

/* The double links the library's own files, so the rules of every release can be tried under any. */
#ifdef SIMULATED
#include "../../lib/hip/code_object.h"

/* Those of 5.2, 5.7, 6.0, 6.3, 6.4 and 7.2 that are given the bundle, as in "...+++". */
static const char *handed_to(bytes contents, const char *target)
{
    static const int releases[] = {50200000, 50700000, 60000000, 60300000, 60400000, 70200000};
    static char result[7];
    for (size_t i = 0; i < 6; i++) {
        gpuscope_hip_code code = {
            .image = contents.data, .size = contents.size, .device = target, .runtime = releases[i]};
        result[i] = gpuscope_hip_inspect(&code) ? '.' : '+';
    }
    return result;
}

TEST(each_release_is_given_what_it_can_load_or_refuse)
{
    prepare();
    const char *own = device.gcnArchName;
    static const char compressed[64] = "CCOB\2\0\1\0\100";
    CHECK_CONTAINS(handed_to((bytes){compressed, 64}, own), "...+++");
    CHECK_CONTAINS(handed_to((bytes){compressed, 63}, own), "......");
    static const char too_large[64] = "CCOB\3\0\1\0\100\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1";
    CHECK_CONTAINS(handed_to((bytes){too_large, 64}, own), "......");
    CHECK_CONTAINS(handed_to(BUNDLE({AMD "gfx900", own_code, 0}), own), ".+..++");
    CHECK_CONTAINS(handed_to(BUNDLE({AMD "gfx900", garbage, 0}), own), "....++");
    CHECK_CONTAINS(handed_to(BUNDLE({AMD "gfx700", own_code, 0}), own), ".+..++");
    CHECK_CONTAINS(handed_to(BUNDLE({AMD "gfx906:xnack-:sramecc-", own_code, 0}), own), ".+++++");
    CHECK_CONTAINS(handed_to(BUNDLE({"hipv4-amdgcn-amd-amdhsa-unknown-gfx906", own_code, 0}), own), ".+..++");
    static const char spirv[64] = "\3\2\43\7";
    CHECK_CONTAINS(handed_to(BUNDLE({"hip-spirv64-amd-amdhsa--amdgcnspirv", {spirv, 64}, 0}), own), ".+..++");
    CHECK_CONTAINS(handed_to(BUNDLE({AMD "gfx700", garbage, MiB}, {own_id, own_code, 0}), own), "++++.+");

    const bytes generic = BUNDLE({AMD "gfx9-generic", own_code, 0}, {AMD "gfx9-4-generic", garbage, 0},
                                 {AMD "gfx10-1-generic", garbage, 0}, {AMD "gfx10-3-generic", own_code, 0});
    CHECK_CONTAINS(handed_to(generic, own), ".+..++");
    CHECK_CONTAINS(handed_to(generic, "gfx1030"), ".+..++");
    CHECK_CONTAINS(handed_to(generic, "gfx1010:xnack-"), ".+....");
    CHECK_CONTAINS(handed_to(generic, "gfx950:sramecc+:xnack-"), ".+....");
    CHECK_CONTAINS(handed_to(BUNDLE({AMD "gfx9-generic", garbage, 0}, {own_id, own_code, 0}), own), "++++++");

    entry many[100] = {[98] = {own_id, own_code, 0}};
    for (size_t i = 0; i < 98; i++)
        many[i].id = AMD "gfx700";
    CHECK_CONTAINS(handed_to(bundle(many), own), "++..++");

    /* Before 6.0 the header of a "hip" entry counts: here version 3, for gfx906 with both features off. */
    const bytes old = BUNDLE({"hip-amdgcn-amd-amdhsa-gfx906", own_code, 0});
    built[TABLE_SIZE + 8] = 1;
    CHECK_CONTAINS(handed_to(old, own), "++..++");
    CHECK_CONTAINS(handed_to(old, "gfx906:sramecc+:xnack-"), ".+..++");
}

TEST(the_double_objects_to_what_crashes_the_runtime)
{
    prepare();
    const bytes bad[] = {garbage, {own_code.data, own_code.size / 2}, BUNDLE({own_id, own_code, MiB})};
    sim_expect_violations(true);
    for (size_t i = 0; i < 3; i++) {
        const char *path = file_of(bad[i]);
        hipModule_t module;
        CHECK(hipModuleLoad(&module, path) != hipSuccess);
        CHECK_EQUAL(sim_violations(), i + 1);
        remove(path);
    }
    sim_expect_violations(false);
}
#endif
#endif
