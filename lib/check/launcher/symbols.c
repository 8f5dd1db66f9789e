#include "symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <string.h>

#include "../grow.h"
#include "text.h"

enum {
    SHOWN_FRAMES = 16
};

typedef struct {
    char *path;
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file cannot be read */
} open_module;

static open_module *modules;
static size_t module_count;

static Dwfl_Module *module_at(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    for (size_t i = 0; i < module_count; i++)
        if (strcmp(modules[i].path, path) == 0)
            return modules[i].module;
    Dwfl *session = must_have(dwfl_begin(&callbacks));
    Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    modules = grow(modules, module_count, sizeof *modules);
    modules[module_count++] = (open_module){must_have(strdup(path)), session, module};
    return module;
}

static void write_function(FILE *out, const char *name)
{
    /* Loaded on demand, so that a C tool does not need the C++ runtime. */
    static char *(*demangle)(const char *, char *, size_t *, int *);
    bool mangled = strncmp(name, "_Z", 2) == 0;
    void *runtime = mangled && !demangle ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    if (runtime)
        memcpy(&demangle, &(void *){dlsym(runtime, "__cxa_demangle")}, sizeof demangle);
    char *readable = mangled && demangle ? demangle(name, NULL, NULL, NULL) : NULL;
    text_write_plain(out, readable ? readable : name);
    free(readable);
}

static void write_frame(FILE *out, const char *file, const char *position, const char *function)
{
    (void)fputs("      ", out);
    text_write_plain(out, file);
    (void)fputs(position, out);
    if (function) {
        (void)fputs(" in ", out);
        write_function(out, function);
    }
    (void)fputc('\n', out);
}

static void write_line(FILE *out, const char *file, Dwarf_Word line, const char *function)
{
    char *position = text_format(":%" PRIu64, line);
    write_frame(out, file ? file : "?", position, function);
    free(position);
}

/* Not dwfl_module_addrdie: that needs .debug_aranges, which clang leaves out. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias)) && dwarf_haspc(unit, address - *bias) != 1)
        continue;
    return unit;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
    return value;
}

/* The scopes around an address, innermost first, as they nest after inlining. */
static int find_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes)
{
    Dwarf_Die *as_written = NULL;
    int count = dwarf_getscopes(unit, address, &as_written) > 0 ? dwarf_getscopes_die(as_written, scopes) : 0;
    free(as_written);
    return count;
}

static bool write_source_lines(FILE *out, Dwfl_Module *module, Dwarf_Addr address, const char *function)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = find_unit(module, address, &bias);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    int number = 0;
    Dwarf_Files *files = NULL;
    if (!row || dwarf_lineno(row, &number) != 0 || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return false;
    const char *file = dwarf_linesrc(row, NULL, NULL);
    Dwarf_Word line = (Dwarf_Word)number;
    Dwarf_Die *scopes = NULL;
    int count = find_scopes(unit, address - bias, &scopes);
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram) {
            function = dwarf_diename(&scopes[i]);
            break;
        }
        if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine) {
            write_line(out, file, line, dwarf_diename(&scopes[i]));
            file = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
            line = number_of(&scopes[i], DW_AT_call_line);
        }
    }
    write_line(out, file, line, function);
    free(scopes);
    return true;
}

/* In a stripped module, the nearest symbol is often another function's. */
static const char *function_at(Dwfl_Module *module, Dwarf_Addr address)
{
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    return name && offset < symbol.st_size ? name : NULL;
}

static const char *path_of(const ledger *book, const ledger_site *site, uint32_t frame)
{
    return book->modules[site->frames[frame].module % LEDGER_MODULES];
}

static bool name_begins_with(const char *path, const char *start)
{
    return strncmp(basename(path), start, strlen(start)) == 0;
}

static bool is_c_library(const char *path)
{
    static const char *const starts[] = {"libc.so",       "libc-2.",  "libpthread.so",
                                         "libpthread-2.", "ld-linux", "ld-2."};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (name_begins_with(path, starts[i]))
            return true;
    return false;
}

/* The depth without the frames that start a process or a thread. The outermost may be the program's _start.
 */
static uint32_t own_depth(const ledger *book, const ledger_site *site)
{
    const uint32_t whole = site->depth < LEDGER_FRAMES ? site->depth : LEDGER_FRAMES;
    uint32_t depth = whole;
    if (depth > 2 && !is_c_library(path_of(book, site, depth - 1)) &&
        is_c_library(path_of(book, site, depth - 2)))
        depth--;
    while (depth > 0 && is_c_library(path_of(book, site, depth - 1)))
        depth--;
    return depth > 0 ? depth : whole;
}

static bool is_gpuscope(const char *path)
{
    return name_begins_with(path, "libgpuscope-core.so") || name_begins_with(path, "libgpuscope-opencl.so") ||
           name_begins_with(path, "libgpuscope-hip.so");
}

/* Picks the frames for the report, and returns their number. Of a run of gpuscope's frames it takes the
 * outermost, which the program called. */
static uint32_t choose_frames(const ledger *book, const ledger_site *site, uint32_t shown[SHOWN_FRAMES])
{
    uint32_t count = 0;
    bool in_loader = true;
    for (uint32_t i = 0, depth = own_depth(book, site); i < depth && count < SHOWN_FRAMES; i++) {
        const char *path = path_of(book, site, i);
        in_loader = in_loader && strstr(path, "/libOpenCL.so");
        const bool is_folded = is_gpuscope(path) && i + 1 < depth && is_gpuscope(path_of(book, site, i + 1));
        if (!in_loader && !is_folded && !strstr(path, CHECK_PRELOAD_NAME) && !strstr(path, CHECK_LAYER_NAME))
            shown[count++] = i;
    }
    return count;
}

bool symbols_has_library(const ledger *book, const ledger_site *site, const char *start)
{
    uint32_t shown[SHOWN_FRAMES];
    for (uint32_t i = 0, count = choose_frames(book, site, shown); i < count; i++) {
        const char *path = path_of(book, site, shown[i]);
        if (name_begins_with(path, start) && strstr(basename(path), ".so"))
            return true;
    }
    return false;
}

void symbols_write_stack(FILE *out, const ledger *book, const ledger_site *site)
{
    uint32_t shown[SHOWN_FRAMES];
    for (uint32_t i = 0, count = choose_frames(book, site, shown); i < count; i++) {
        const char *path = path_of(book, site, shown[i]);
        /* A return address may already belong to the next line. */
        Dwarf_Addr address = site->frames[shown[i]].offset - 1;
        Dwfl_Module *module = module_at(path);
        const char *function = module ? function_at(module, address) : NULL;
        if (is_gpuscope(path)) {
            write_frame(out, basename(path), "", function);
        } else if (!module || !write_source_lines(out, module, address, function)) {
            char *position = text_format("+0x%" PRIx64, address);
            write_frame(out, *path ? path : "?", position, function);
            free(position);
        }
        if (function && strcmp(function, "main") == 0)
            break;
    }
}
