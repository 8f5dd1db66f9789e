/* A gfx906 instruction, in the form that a wave runs. AMD's "Vega 7nm Instruction Set Architecture" defines
 * them. */
#ifndef GPU_INSTRUCTION_H
#define GPU_INSTRUCTION_H

#include "gpu.h"

/* Flat addresses from these on lead to the work-group's and the lane's own memory. */
#define GROUP_APERTURE (UINT64_C(1) << 48)
#define PRIVATE_APERTURE (UINT64_C(2) << 48)

/* Special registers, by their numbers among the scalar ones. */
enum {
    FLAT_SCRATCH = 102,
    VCC = 106,
    M0 = 124,
    EXEC = 126,
    SCALAR_REGISTERS = 128
};

enum {
    MOST_OPERANDS = 5
};

typedef struct {
    enum {
        OPERAND_OFF, /* reads as 0 */
        OPERAND_CONSTANT,
        OPERAND_SCALAR,
        OPERAND_VECTOR
    } kind;
    unsigned first, count; /* registers */
    uint64_t constant;
    /* What a source's modifiers do to it, in this order. */
    unsigned shift;
    uint32_t cleared, flipped;
} operand;

/* What an operation sees, in one lane. */
typedef struct {
    uint32_t a, b, c;
    uint64_t wide_a, wide_b, wide_c;
    uint32_t old;        /* of the destination */
    bool scc, lane_of_c; /* the latter where c is a mask */
    uint64_t vcc, exec, next_address;
    uint64_t lanes_below;
} inputs;

typedef enum {
    END_PROGRAM,
    NOTHING,
    BARRIER,
    BRANCH,    /* if `value` is not 0 */
    JUMP,      /* to `value` */
    CALL,      /* to `value`; the destination gets the way back */
    SCALAR,    /* `flag`, if there is one, goes to SCC */
    SAVE_EXEC, /* the destination gets EXEC, and EXEC gets `value` */
    VECTOR,
    VECTOR_CARRY, /* `flag` goes to a second destination */
    FIRST_LANE,
    NAMED_LANE,  /* by the last operand, whatever EXEC says */
    SCALAR_TEST, /* `value` goes to SCC */
    SCALAR_COMPARE,
    VECTOR_COMPARE,
    SCALAR_LOAD,
    LOAD,
    STORE,
    GROUP_LOAD,
    GROUP_STORE,
    PERMUTE /* each lane gets the last operand from the lane that its address names */
} instruction_form;

typedef struct {
    const char *name;
    instruction_form form;
    uint64_t (*value)(const inputs *);
    bool (*flag)(const inputs *, uint64_t value);
} operation;

/* NULL if there is no such one. Comparisons and memory instructions are not among these. */
const operation *find_operation(const char *name);

enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
    UNORDERED = 8
};

/* Data-parallel primitives (DPP): the first source comes from another lane, mostly of the same row of 16. */
typedef struct {
    enum {
        OWN_LANE,
        QUAD_PERMUTE,
        ROW_SHIFT_RIGHT,
        ROW_ROTATE_RIGHT,
        ROW_BROADCAST
    } kind;
    unsigned amount;
    unsigned rows, banks; /* masks of the lanes that are written */
    bool reads_zero;      /* where there is no such lane; otherwise nothing is written */
} lane_choice;

typedef struct {
    operation operation;
    unsigned length;
    operand operands[MOST_OPERANDS];
    bool is_signed;
    lane_choice lanes;

    unsigned true_for; /* a comparison's outcomes */
    unsigned bits;
    bool is_real;

    unsigned size;    /* of an access, in bytes */
    unsigned skipped; /* the low bytes of the register that a store leaves out */
    bool is_private;
    uint64_t offset;
    unsigned pair_unit; /* not 0 for two accesses to the group's memory: what their offsets count in */
    uint64_t second_offset;
} instruction;

/* For the caller to free. It stops the device, and names the kernel, if the instruction is lacking. */
instruction *decode(uint64_t address, const char *kernel);

#endif
