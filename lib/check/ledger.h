/* The file through which a checked process talks to the launcher. The layer keeps it up to date in shared
 * memory, and the launcher reads it when the process is over: after its last destructor, or its crash. */
#ifndef CHECK_LEDGER_H
#define CHECK_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#include "kind.h"

#define LEDGER_DIRECTORY_VARIABLE "GPUSCOPE_CHECK_LEDGERS"
#define QUARANTINE_VARIABLE "GPUSCOPE_CHECK_QUARANTINE"

enum {
    LEDGER_VERSION = 5,
    LEDGER_FRAMES = 32, /* more than a report shows, since gpuscope's own are folded there */
    LEDGER_MODULES = 256,
    LEDGER_SITES = 1 << 15,
    LEDGER_TALLIES = 1 << 16,
    LEDGER_NAME_SIZE = 64,
    LEDGER_PATH_SIZE = 4096,
};

/* In the order of the report. */
typedef enum {
    PROBLEM_DOUBLE_RELEASE,
    PROBLEM_USE_AFTER_RELEASE,
    PROBLEM_FREE_WITHOUT_WAIT,
    PROBLEM_FREE_UNDER_BUFFER,
    PROBLEM_FREE_WHILE_REGISTERED,
    PROBLEM_USE_BEFORE_ALLOCATION,
    PROBLEM_FOREIGN_ARGUMENT,
    PROBLEM_SCRATCH_AFTER_SCOPE,
    PROBLEM_UNCOVERED_SCRATCH,
    PROBLEM_STRAY_UNMAP,
    PROBLEM_LEAK,
    PROBLEM_COUNT
} problem;

/* Positions in a ledger's arrays. Zero stands for none. */
typedef uint32_t site_id;
typedef uint32_t tally_id;

typedef struct {
    uint64_t address;
    uint64_t offset;
    uint32_t module;
} ledger_frame;

typedef struct {
    char call[LEDGER_NAME_SIZE];
    uint32_t depth;
    ledger_frame frames[LEDGER_FRAMES];
} ledger_site;

typedef struct {
    uint32_t problem;
    uint32_t kind;
    site_id made;
    site_id earlier; /* the release, command or retain that explains it */
    site_id at_fault;
} ledger_case;

/* A leak's tally counts the objects that are held now. */
typedef struct {
    ledger_case what;
    uint64_t count;
    uint64_t bytes;
    uint64_t extra_references; /* beyond one for each object */
} ledger_tally;

typedef struct {
    uint32_t version;
    int32_t process;
    uint32_t reached_exit;
    uint32_t exited_in_call;
    uint32_t was_reentered; /* by a signal handler, perhaps over records that were half changed */
    uint32_t loader_shut_down;
    uint32_t last_module;
    site_id last_site;
    tally_id last_tally;
    uint64_t calls;
    char program[LEDGER_NAME_SIZE];
    uint64_t frees_held_back;
    char unfollowed_maker[LEDGER_NAME_SIZE]; /* a call that may make objects unseen */
    char unfollowed_user[LEDGER_NAME_SIZE];  /* one that may use memory unseen */
    char modules[LEDGER_MODULES][LEDGER_PATH_SIZE];
    ledger_site sites[LEDGER_SITES];
    ledger_tally tallies[LEDGER_TALLIES];
} ledger;

#endif
