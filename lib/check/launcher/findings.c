#include "findings.h"

#include <inttypes.h>
#include <string.h>

#include "../grow.h"
#include "symbols.h"
#include "text.h"

static const char *const kind_names[KIND_COUNT] = {
    [KIND_NONE] = "object",
    [KIND_PLATFORM] = "platform",
    [KIND_DEVICE] = "sub-device",
    [KIND_CONTEXT] = "context",
    [KIND_QUEUE] = "queue",
    [KIND_MEM] = "memory object",
    [KIND_SAMPLER] = "sampler",
    [KIND_PROGRAM] = "program",
    [KIND_KERNEL] = "kernel",
    [KIND_EVENT] = "event",
    [KIND_SVM] = "SVM block",
    [KIND_MAPPING] = "mapping",
    [KIND_USM] = "USM block",
    [KIND_COMMAND_BUFFER] = "command buffer",
    [KIND_HIP_DEVICE] = "device",
    [KIND_STREAM] = "stream",
    [KIND_HIP_EVENT] = "event",
    [KIND_MODULE] = "module",
    [KIND_GRAPH] = "graph",
    [KIND_GRAPH_EXEC] = "executable graph",
    [KIND_CAPTURE] = "capture",
    [KIND_TEXTURE] = "texture",
    [KIND_SURFACE] = "surface",
    [KIND_ARRAY] = "array",
    [KIND_MIPMAP] = "mipmapped array",
    [KIND_MEMORY_POOL] = "memory pool",
    [KIND_DEVICE_BLOCK] = "device block",
    [KIND_PINNED_BLOCK] = "pinned block",
    [KIND_REGISTRATION] = "registration",
    [KIND_HOST_MEMORY] = "host memory",
};

static const struct {
    const char *title;
    const char *at_fault;
    const char *earlier;
} wording[PROBLEM_COUNT] = {
    [PROBLEM_DOUBLE_RELEASE] = {"double release", "released again by", "already released by"},
    [PROBLEM_USE_AFTER_RELEASE] = {"use after release", "used by", "released by"},
    [PROBLEM_FREE_WITHOUT_WAIT] = {"free without a wait", "freed by", "with no wait since"},
    [PROBLEM_FREE_UNDER_BUFFER] = {"free under a live buffer", "freed by", "still under the buffer from"},
    [PROBLEM_FREE_WHILE_REGISTERED] = {"free while registered", "freed by", "still registered by"},
    [PROBLEM_USE_BEFORE_ALLOCATION] = {"use that is not ordered behind the allocation", "used by", NULL},
    [PROBLEM_FOREIGN_ARGUMENT] = {"argument changed by another thread", "launched by",
                                  "after the other thread's"},
    [PROBLEM_SCRATCH_AFTER_SCOPE] = {"scratch used after its scope", "used by", "given back by"},
    [PROBLEM_UNCOVERED_SCRATCH] = {"scratch on a queue that its arena does not cover", "used by", NULL},
    [PROBLEM_STRAY_UNMAP] = {"unmap without a mapping", "unmapped by", NULL},
    [PROBLEM_LEAK] = {"leak", NULL, "last retained by"},
};

/* A frame's text names its library only if that has no debug information. */
static bool is_ignored(const char *stack, const ledger *book, const ledger_site *site, const options *chosen)
{
    for (size_t i = 0; i < chosen->ignored_count; i++)
        if (strstr(stack, chosen->ignored[i]) || symbols_has_library(book, site, chosen->ignored[i]))
            return true;
    return false;
}

/* The call's name, then its frames. The caller frees it. */
static char *stack_of(const ledger *book, const ledger_site *site)
{
    char *stack = NULL;
    size_t size = 0;
    FILE *out = must_have(open_memstream(&stack, &size));
    text_write_plain(out, site->call);
    (void)fputc('\n', out);
    symbols_write_stack(out, book, site);
    must_succeed(fclose(out));
    return stack;
}

void findings_add(findings *all, const ledger *book, const ledger_tally *tally, const options *chosen)
{
    ledger_case what = tally->what;
    finding added = {
        .problem = what.problem % PROBLEM_COUNT,
        .kind = what.kind % KIND_COUNT,
        .count = tally->count,
        .bytes = tally->bytes,
        .extra_references = tally->extra_references,
        .order = all->count,
    };
    size_t size = 0;
    FILE *out = must_have(open_memstream(&added.stacks, &size));
    const char *const roles[] = {wording[added.problem].at_fault, wording[added.problem].earlier, "made by"};
    const site_id sites[] = {what.at_fault, what.earlier, what.made};
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++) {
        if (!sites[i] || sites[i] >= LEDGER_SITES || !roles[i])
            continue;
        const ledger_site *site = &book->sites[sites[i]];
        char *stack = stack_of(book, site);
        (void)fprintf(out, "    %s %s", roles[i], stack);
        added.is_ignored |= is_ignored(stack, book, site, chosen);
        free(stack);
    }
    if (!what.made && !(added.kind == KIND_HOST_MEMORY && what.at_fault))
        (void)fputs("    (the process had too many call sites to record them all)\n", out);
    must_succeed(fclose(out));
    all->items = grow(all->items, all->count, sizeof added);
    all->items[all->count++] = added;
}

static int compare_numbers(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_text(const void *left, const void *right)
{
    const finding *a = left;
    const finding *b = right;
    if (a->problem != b->problem)
        return compare_numbers(a->problem, b->problem);
    if (a->is_ignored != b->is_ignored)
        return compare_numbers(a->is_ignored, b->is_ignored);
    return a->kind != b->kind ? compare_numbers(a->kind, b->kind) : strcmp(a->stacks, b->stacks);
}

static int compare_order(const void *left, const void *right)
{
    const finding *a = left;
    const finding *b = right;
    return a->problem != b->problem ? compare_numbers(a->problem, b->problem)
                                    : compare_numbers(a->order, b->order);
}

/* By text, since one line has several addresses after unrolling, and other ones in each process. */
static void group(findings *all)
{
    if (all->count == 0)
        return;
    qsort(all->items, all->count, sizeof(finding), compare_text);
    finding *last = all->items;
    for (const finding *item = all->items + 1; item < all->items + all->count; item++) {
        if (compare_text(last, item) != 0) {
            *++last = *item;
            continue;
        }
        last->count += item->count;
        last->bytes += item->bytes;
        last->extra_references += item->extra_references;
        last->order = item->order < last->order ? item->order : last->order;
        free(item->stacks);
    }
    all->count = (size_t)(last - all->items) + 1;
    qsort(all->items, all->count, sizeof(finding), compare_order);
}

static void print(const finding *item)
{
    const char *kind = kind_names[item->kind];
    (void)fprintf(stderr, "gpuscope-check: %s: ", wording[item->problem].title);
    if (item->problem == PROBLEM_LEAK)
        (void)fprintf(stderr, "%" PRIu64 " %s%s", item->count, kind, item->count == 1 ? "" : "s");
    else if (item->count > 1)
        (void)fprintf(stderr, "%s, %" PRIu64 " times", kind, item->count);
    else
        (void)fputs(kind, stderr);
    if (item->extra_references)
        (void)fprintf(stderr, ", %" PRIu64 " references", item->count + item->extra_references);
    if (item->bytes)
        (void)fprintf(stderr, ", %" PRIu64 " byte%s", item->bytes, item->bytes == 1 ? "" : "s");
    (void)fprintf(stderr, "\n%s", item->stacks);
}

findings_total findings_print(findings *all)
{
    findings_total total = {0};
    group(all);
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].is_ignored) {
            total.ignored++;
        } else {
            print(&all->items[i]);
            total.shown++;
        }
        free(all->items[i].stacks);
    }
    free(all->items);
    *all = (findings){0};
    return total;
}
