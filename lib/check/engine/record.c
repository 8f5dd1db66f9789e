#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../grow.h"
#include "state.h"

enum {
    SITE_SLOTS = 2 * LEDGER_SITES,
    TALLY_SLOTS = 2 * LEDGER_TALLIES,
    SITELESS_TALLIES = PROBLEM_COUNT * KIND_COUNT,
};

static ledger *_Atomic book;
static uint32_t program_module;
static site_id site_index[SITE_SLOTS];
static const char *site_calls[LEDGER_SITES];
static tally_id tally_index[TALLY_SLOTS];

static ledger *map_new_file(void)
{
    const char *directory = getenv(LEDGER_DIRECTORY_VARIABLE);
    char path[PATH_MAX];
    errno = ENOENT;
    if (!directory || snprintf(path, sizeof path, "%s/XXXXXX", directory) >= (int)sizeof path)
        return NULL;
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return NULL;
    /* The file lock lasts as long as the mapping, and so tells the launcher that this process still runs. */
    void *memory = MAP_FAILED;
    if (flock(file, LOCK_EX) == 0 && ftruncate(file, sizeof(ledger)) == 0)
        memory = mmap(NULL, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

ledger *record_ledger(void)
{
    if (book)
        return book;
    book = map_new_file();
    if (!book) {
        /* A daemon may outlive the launcher, and must not be stopped for that. */
        perror("gpuscope-check: this process cannot reach the launcher, and goes unreported");
        void *memory = mmap(NULL, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        book = must_have(memory == MAP_FAILED ? NULL : memory);
    }
    book->process = getpid();
    (void)snprintf(book->program, sizeof book->program, "%s", program_invocation_short_name);
    book->version = LEDGER_VERSION;
    return book;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

static uint32_t intern_module(const char *name, const char *way)
{
    char path[PATH_MAX];
    const char *file = realpath(way, path) ? path : name;
    for (uint32_t module = 1; module <= book->last_module; module++)
        if (strcmp(book->modules[module], file) == 0)
            return module;
    if (book->last_module == LEDGER_MODULES - 1)
        return 0;
    (void)snprintf(book->modules[book->last_module + 1], LEDGER_PATH_SIZE, "%s", file);
    return ++book->last_module;
}

/* The program has no name here. Most frames are its own, and a path costs several system calls. */
static uint32_t module_named(const char *name)
{
    if (*name)
        return intern_module(name, name);
    if (!program_module)
        program_module = intern_module(name, "/proc/self/exe");
    return program_module;
}

static int place_frame(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    ledger_frame *frame = data;
    uint64_t offset = frame->address - module->dlpi_addr;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
            frame->offset = offset;
            frame->module = module_named(module->dlpi_name);
            return 1;
        }
    }
    return 0;
}

static site_id add_site(const char *call_name, void *const *stack, uint32_t depth)
{
    if (book->last_site == LEDGER_SITES - 1)
        return 0;
    ledger_site *site = &book->sites[book->last_site + 1];
    (void)snprintf(site->call, sizeof site->call, "%s", call_name);
    site_calls[book->last_site + 1] = call_name;
    site->depth = depth;
    for (uint32_t i = 0; i < depth; i++) {
        site->frames[i] = (ledger_frame){.address = (uintptr_t)stack[i], .offset = (uintptr_t)stack[i]};
        /* Not dladdr: a thread that calls OpenCL from a constructor holds the lock that it takes. */
        dl_iterate_phdr(place_frame, &site->frames[i]);
    }
    return ++book->last_site;
}

static bool site_is(site_id id, const char *call_name, void *const *stack, uint32_t depth)
{
    const ledger_site *site = &book->sites[id];
    if (site_calls[id] != call_name || site->depth != depth)
        return false;
    for (uint32_t i = 0; i < depth; i++)
        if (site->frames[i].address != (uintptr_t)stack[i])
            return false;
    return true;
}

site_id record_site(const char *call_name, void *const *stack, uint32_t depth)
{
    record_ledger();
    uint64_t hash = 0;
    for (uint32_t i = 0; i < depth; i++)
        hash = hash * 31 + (uintptr_t)stack[i];
    for (hash = mix(0, hash);; hash++) {
        site_id *slot = &site_index[hash % SITE_SLOTS];
        if (!*slot)
            return *slot = add_site(call_name, stack, depth);
        if (site_is(*slot, call_name, stack, depth))
            return *slot;
    }
}

static tally_id *tally_slot(ledger_case what)
{
    uint64_t hash =
        mix(mix(mix(what.problem * KIND_COUNT + what.kind, what.made), what.earlier), what.at_fault);
    for (;; hash++) {
        tally_id *slot = &tally_index[hash % TALLY_SLOTS];
        if (!*slot || memcmp(&book->tallies[*slot].what, &what, sizeof what) == 0)
            return slot;
    }
}

tally_id record_add(ledger_case what, size_t bytes)
{
    record_ledger();
    tally_id *slot = tally_slot(what);
    /* A full ledger loses the sites, never the finding. */
    if (!*slot && book->last_tally >= LEDGER_TALLIES - 1 - SITELESS_TALLIES) {
        what = (ledger_case){.problem = what.problem, .kind = what.kind};
        slot = tally_slot(what);
    }
    if (!*slot) {
        book->tallies[book->last_tally + 1].what = what;
        *slot = ++book->last_tally;
    }
    book->tallies[*slot].count++;
    book->tallies[*slot].bytes += bytes;
    return *slot;
}

void record_subtract(tally_id tally, size_t bytes)
{
    record_ledger()->tallies[tally].count--;
    book->tallies[tally].bytes -= bytes;
}

void record_call(void)
{
    record_ledger()->calls++;
    if (state_is_reentered())
        book->was_reentered = true;
}

void record_loader_shutdown(void)
{
    if (book)
        book->loader_shut_down = true;
}

void record_unfollowed_user(const char *call_name)
{
    if (!*record_ledger()->unfollowed_user)
        (void)snprintf(book->unfollowed_user, LEDGER_NAME_SIZE, "%s", call_name);
}

/* Without the lock, whose holder may be waiting for a free that a signal handler's exit interrupted. */
__attribute__((destructor)) static void record_exit(void)
{
    if (book) {
        book->reached_exit = true;
        book->exited_in_call = driver_depth > 0;
    }
}

IN_FORKED_CHILD(disown_ledger)
{
    if (!book)
        return;
    munmap(book, sizeof *book);
    book = NULL;
    program_module = 0;
    memset(site_index, 0, sizeof site_index);
    memset(tally_index, 0, sizeof tally_index);
}
