#include "environment.h"

#include <ftw.h>
#include <libgen.h>
#include <string.h>

#include "../grow.h"
#include "../ledger.h"
#include "text.h"

/* Relative to the launcher, so that an installation can be moved. */
static char *find_layer(void)
{
    static const char *const places[] = {".", CHECK_LAYER_DIRECTORY};
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        text_complain("read", "/proc/self/exe");
        return NULL;
    }
    const char *home = dirname(self);
    char *layer = NULL;
    for (size_t i = 0; i < sizeof places / sizeof *places && !layer; i++) {
        char *candidate = text_format("%s/%s/%s", home, places[i], CHECK_LAYER_NAME);
        layer = realpath(candidate, NULL);
        if (!layer && i + 1 == sizeof places / sizeof *places)
            text_complain("find the layer at", candidate);
        free(candidate);
    }
    free(self);
    return layer;
}

static void set_variable(const char *name, const char *value)
{
    must_succeed(setenv(name, value, 1));
}

static void prepend(const char *variable, const char *item)
{
    const char *present = getenv(variable);
    char *list = present && *present ? text_format("%s:%s", item, present) : text_format("%s", item);
    set_variable(variable, list);
    free(list);
}

/* The last layer is nearest to the program, so the checker does not see what the user's layers do. */
static void append_layer(const char *layer)
{
    const char *present = getenv("OPENCL_LAYERS");
    char *others = must_have(strdup(present ? present : ""));
    char *list = NULL;
    size_t size = 0;
    FILE *out = must_have(open_memstream(&list, &size));
    /* Under another gpuscope-check, this one takes over. */
    for (char *rest = others, *other; (other = strsep(&rest, ":"));)
        if (*other && !strstr(other, CHECK_LAYER_NAME))
            (void)fprintf(out, "%s:", other);
    (void)fputs(layer, out);
    must_succeed(fclose(out));
    set_variable("OPENCL_LAYERS", list);
    free(list);
    free(others);
}

/* It comes first, to see the frees that go to an allocator of the user's. */
static void preload_from(const char *directory)
{
    /* LD_PRELOAD cannot hold a space. */
    const bool goes_by_name = strchr(directory, ' ');
    if (goes_by_name)
        prepend("LD_LIBRARY_PATH", directory);
    char *path = text_format("%s/%s", directory, CHECK_PRELOAD_NAME);
    prepend("LD_PRELOAD", goes_by_name ? CHECK_PRELOAD_NAME : path);
    free(path);
    /* See preload/heap.c. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

static bool attach(char *layer)
{
    if (strchr(layer, ':')) {
        (void)fputs("gpuscope-check: cannot attach from a path with a colon in it\n", stderr);
        return false;
    }
    append_layer(layer);
    preload_from(dirname(layer));
    return true;
}

static char *make_directory(void)
{
    const char *base = getenv("TMPDIR");
    char *pattern = text_format("%s/gpuscope-check.XXXXXX", base && *base ? base : P_tmpdir);
    /* Absolute, since the program may change its directory. */
    char *directory = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!directory)
        text_complain("create", pattern);
    free(pattern);
    return directory;
}

char *environment_prepare(const options *chosen)
{
    char *layer = find_layer();
    char *directory = layer && attach(layer) ? make_directory() : NULL;
    free(layer);
    if (directory) {
        set_variable(LEDGER_DIRECTORY_VARIABLE, directory);
        set_variable(QUARANTINE_VARIABLE, chosen->quarantine);
        set_variable("GPUSCOPE_NO_POOL", "1");
    }
    return directory;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status;
    (void)type;
    (void)position;
    return remove(path);
}

void environment_clean_up(char *directory)
{
    nftw(directory, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    free(directory);
}
