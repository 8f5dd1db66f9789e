/* Turns machine code into instructions, by way of the text that AMD's own disassembler gives for it. */
#include "instruction.h"

#include COMGR_HEADER

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_INSTRUCTION = 8,
    OLDEST_COMGR = 2,
    NEWEST_COMGR = 9,
    TEXT_SIZE = 160
};

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char separators[] = ", \t\n";

static uint64_t read_code(uint64_t address, char *to, uint64_t size, void *text)
{
    size = size < LONGEST_INSTRUCTION ? size : LONGEST_INSTRUCTION;
    memcpy(to, (const void *)address, size);
    return size;
}

static void keep_text(const char *line, void *text)
{
    snprintf(text, TEXT_SIZE, "%s", line + strspn(line, separators));
}

static void ignore_annotation(uint64_t address, void *text)
{
}

/* The copy that the runtime has loaded, since a second one would bring a second LLVM. */
static void *find_in_comgr(const char *function)
{
    for (int major = OLDEST_COMGR; major <= NEWEST_COMGR; major++) {
        char name[32];
        snprintf(name, sizeof name, "libamd_comgr.so.%d", major);
        void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
        if (library)
            return dlsym(library, function);
    }
    stop("the runtime has not loaded libamd_comgr, which decodes instructions");
}

#define COMGR(function) ((__typeof__(function) *)find_in_comgr(#function))

/* Returns the instruction's length, or 0. */
static unsigned disassemble(uint64_t address, char text[TEXT_SIZE])
{
    static amd_comgr_disassembly_info_t disassembler;
    static __typeof__(amd_comgr_disassemble_instruction) *run;
    if (!run) {
        if (COMGR(amd_comgr_create_disassembly_info)(ISA_NAME, read_code, keep_text, ignore_annotation,
                                                     &disassembler))
            stop("AMD's disassembler does not know " ISA_NAME);
        run = COMGR(amd_comgr_disassemble_instruction);
    }
    uint64_t length = 0;
    return run(disassembler, address, text, &length) ? 0 : (unsigned)length;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *prefix, const char *text)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Such as v_cmp_lt_u32. */
static bool parse_comparison(instruction *made, const char *name)
{
    static const struct {
        const char *name;
        unsigned outcomes;
    } relations[] = {{"lt_", LESS},
                     {"nlt_", ~(unsigned)LESS},
                     {"eq_", EQUAL},
                     {"neq_", ~(unsigned)EQUAL},
                     {"gt_", GREATER},
                     {"ngt_", ~(unsigned)GREATER},
                     {"le_", LESS | EQUAL},
                     {"nle_", GREATER | UNORDERED},
                     {"ge_", GREATER | EQUAL},
                     {"nge_", LESS | UNORDERED},
                     {"lg_", LESS | GREATER},
                     {"nlg_", EQUAL | UNORDERED},
                     {"ne_", LESS | GREATER}};
    const char *relation = after("s_cmpk_", name) ? after("s_cmpk_", name) : after("_cmp_", name + 1);
    for (size_t i = 0; relation && i < COUNT(relations); i++) {
        const char *type = after(relations[i].name, relation);
        if (!type)
            continue;
        made->operation.form = name[0] == 's' ? SCALAR_COMPARE : VECTOR_COMPARE;
        made->true_for = relations[i].outcomes;
        made->is_signed = type[0] == 'i';
        made->is_real = type[0] == 'f';
        made->bits = (unsigned)strtoul(type + 1, NULL, 10);
        return !made->is_real || made->bits == 32;
    }
    return false;
}

/* Such as ds_read2_b32. */
static bool parse_group_access(instruction *made, const char *name)
{
    const char *read = after("ds_read", name), *type = read ? read : after("ds_write", name);
    if (!type)
        return false;
    const unsigned stride = after("2st64", type) ? 64 : after("2", type) ? 1 : 0;
    const char *bits = after("_b", stride ? strchr(type, '_') : type);
    if (!bits)
        return false;
    made->operation.form = read ? GROUP_LOAD : GROUP_STORE;
    made->size = (unsigned)strtoul(bits, NULL, 10) / 8;
    made->pair_unit = stride * made->size;
    return made->size >= sizeof(uint32_t);
}

/* Such as global_load_dwordx2. The compilers use buffer instructions only for a lane's private memory. */
static bool parse_access(instruction *made, const char *name)
{
    static const struct {
        const char *name;
        instruction_form form;
    } families[] = {{"s_load_", SCALAR_LOAD}, {"global_load_", LOAD},   {"flat_load_", LOAD},
                    {"buffer_load_", LOAD},   {"global_store_", STORE}, {"flat_store_", STORE},
                    {"buffer_store_", STORE}};
    static const struct {
        const char *name;
        unsigned size, skipped;
    } types[] = {{"byte", 1, 0},     {"ubyte", 1, 0},    {"byte_d16_hi", 1, 2},  {"short", 2, 0},
                 {"ushort", 2, 0},   {"dword", 4, 0},    {"short_d16_hi", 2, 2}, {"dwordx2", 8, 0},
                 {"dwordx3", 12, 0}, {"dwordx4", 16, 0}, {"dwordx8", 32, 0},     {"dwordx16", 64, 0}};
    for (size_t family = 0; family < COUNT(families); family++) {
        const char *type = after(families[family].name, name);
        for (size_t i = 0; type && i < COUNT(types); i++) {
            if (strcmp(type, types[i].name) != 0)
                continue;
            made->operation.form = families[family].form;
            made->size = types[i].size;
            made->skipped = types[i].skipped;
            made->is_private = after("buffer_", name);
            return families[family].form == STORE || made->skipped == 0;
        }
    }
    return false;
}

static bool parse_name(instruction *made, char *name)
{
    static const char *const encodings[] = {"_e32", "_e64", "_sdwa", "_dpp"};
    for (size_t i = 0; i < COUNT(encodings); i++) {
        char *suffix = strstr(name, encodings[i]);
        if (suffix)
            *suffix = 0;
    }
    const operation *known = find_operation(name);
    if (known)
        made->operation = *known;
    return known || parse_comparison(made, name) || parse_access(made, name) ||
           parse_group_access(made, name);
}

/* v7 or s[4:5] */
static bool parse_registers(operand *made, const char *text)
{
    const bool is_range = text[1] == '[';
    if (!strchr("sv", text[0]) || !isdigit((unsigned char)text[1 + is_range]))
        return false;
    char *end;
    const unsigned first = (unsigned)strtoul(text + 1 + is_range, &end, 10);
    const unsigned last = is_range ? (unsigned)strtoul(end + 1, NULL, 10) : first;
    *made = (operand){text[0] == 's' ? OPERAND_SCALAR : OPERAND_VECTOR, first, .count = last - first + 1};
    return true;
}

static bool parse_constant(operand *made, const char *text)
{
    char *end;
    *made = (operand){.kind = OPERAND_CONSTANT};
    const char *literal = after("lit(", text);
    if (literal) {
        made->constant = strtoull(literal, &end, 0);
        return *end == ')';
    }
    if (strchr(text, '.')) {
        const float value = strtof(text, &end);
        memcpy(&made->constant, &value, sizeof value);
    } else {
        made->constant = strtoull(text, &end, 0);
    }
    return *end == 0;
}

/* A float's sign, as in -v2 and |v2|. */
static bool parse_signed_register(operand *made, const char *text)
{
    const bool is_negated = text[0] == '-', is_absolute = text[is_negated] == '|';
    if (!parse_registers(made, text + is_negated + is_absolute))
        return false;
    made->cleared = (uint32_t)is_absolute << 31;
    made->flipped = (uint32_t)is_negated << 31;
    return true;
}

/* The part of a source that counts, such as WORD_1. */
static bool parse_selection(operand *source, const char *part)
{
    if (strcmp(part, "DWORD") == 0)
        return true;
    if (source->count == 0 || source->cleared || source->flipped)
        return false;
    const unsigned bits = after("BYTE_", part) ? 8 : 16;
    source->shift = bits * (unsigned)(part[strlen(part) - 1] - '0');
    source->cleared = UINT32_MAX << bits;
    return true;
}

static bool parse_operand(operand *made, const char *text)
{
    static const struct {
        const char *name;
        operand meaning;
    } named[] = {
        {"off", {.kind = OPERAND_OFF}},
        {"vcc", {OPERAND_SCALAR, VCC, .count = 2}},
        {"vcc_lo", {OPERAND_SCALAR, VCC, .count = 1}},
        {"vcc_hi", {OPERAND_SCALAR, VCC + 1, .count = 1}},
        {"exec", {OPERAND_SCALAR, EXEC, .count = 2}},
        {"exec_lo", {OPERAND_SCALAR, EXEC, .count = 1}},
        {"exec_hi", {OPERAND_SCALAR, EXEC + 1, .count = 1}},
        {"m0", {OPERAND_SCALAR, M0, .count = 1}},
        {"flat_scratch_lo", {OPERAND_SCALAR, FLAT_SCRATCH, .count = 1}},
        {"flat_scratch_hi", {OPERAND_SCALAR, FLAT_SCRATCH + 1, .count = 1}},
        {"src_private_base", {OPERAND_CONSTANT, .constant = PRIVATE_APERTURE}},
        {"src_shared_base", {OPERAND_CONSTANT, .constant = GROUP_APERTURE}},
    };
    for (size_t i = 0; i < COUNT(named); i++) {
        if (strcmp(text, named[i].name) == 0) {
            *made = named[i].meaning;
            return true;
        }
    }
    return parse_signed_register(made, text) || parse_constant(made, text);
}

/* Such as row_shr:4. Commas cut quad_perm:[1,0,3,2] into four words. */
static bool parse_lane_choice(lane_choice *made, const char *word, char **rest)
{
    const char *value = strchr(word, ':') + 1;
    const unsigned number = (unsigned)strtoul(value + (*value == '['), NULL, 0);
    if (after("row_mask:", word)) {
        made->rows = number;
    } else if (after("bank_mask:", word)) {
        made->banks = number;
    } else if (after("bound_ctrl:", word)) {
        made->reads_zero = true; /* disassemblers print the set bit as 0 or as 1 */
    } else {
        made->amount = number;
        made->kind = after("quad_perm:", word)   ? QUAD_PERMUTE
                     : after("row_shr:", word)   ? ROW_SHIFT_RIGHT
                     : after("row_ror:", word)   ? ROW_ROTATE_RIGHT
                     : after("row_bcast:", word) ? ROW_BROADCAST
                                                 : OWN_LANE;
        for (unsigned i = 1; i < 4 && made->kind == QUAD_PERMUTE; i++)
            made->amount |= (unsigned)strtoul(strtok_r(NULL, separators, rest), NULL, 10) << 2 * i;
    }
    return made->kind != OWN_LANE;
}

/* Such as offset:16. */
static bool parse_setting(instruction *made, const char *word, char **rest)
{
    const char *value = strchr(word, ':') + 1;
    if (after("offset:", word) || after("offset0:", word))
        made->offset = strtoull(value, NULL, 0);
    else if (after("offset1:", word))
        made->second_offset = strtoull(value, NULL, 0);
    else if (made->operation.form == VECTOR_COMPARE && (after("src0_sel:", word) || after("src1_sel:", word)))
        return parse_selection(&made->operands[after("src0", word) ? 1 : 2], value);
    else
        return made->operation.form == VECTOR && parse_lane_choice(&made->lanes, word, rest);
    return true;
}

/* The operation that saturates is listed under a name of its own. */
static bool parse_clamp(instruction *made)
{
    char name[TEXT_SIZE];
    snprintf(name, sizeof name, "%s_clamp", made->operation.name ? made->operation.name : "");
    const operation *clamped = find_operation(name);
    if (clamped)
        made->operation = *clamped;
    return clamped != NULL;
}

static bool parse_operands(instruction *made, char **rest)
{
    size_t count = 0;
    for (const char *word; (word = strtok_r(NULL, separators, rest));) {
        if (!strcmp(word, "glc") || !strcmp(word, "slc") || !strcmp(word, "offen"))
            continue;
        if (!strcmp(word, "clamp") && parse_clamp(made))
            continue;
        const bool is_setting = word[strcspn(word, ":[")] == ':';
        if (is_setting ? !parse_setting(made, word, rest)
                       : count == MOST_OPERANDS || !parse_operand(&made->operands[count++], word))
            return false;
    }
    return true;
}

/* Older compilers find the private aperture in a hardware register, which is a constant here. */
static void replace_aperture_read(char text[TEXT_SIZE])
{
    char *source = strstr(text, "hwreg(HW_REG_SH_MEM_BASES, 0, 16)");
    if (!after("s_getreg_b32 ", text) || !source)
        return;
    memcpy(text, "s_mov_b32    ", strlen("s_getreg_b32 ")); /* NOLINT(bugprone-not-null-terminated-result) */
    snprintf(source, TEXT_SIZE - (size_t)(source - text), "%u", (unsigned)(PRIVATE_APERTURE >> 48));
}

instruction *decode(uint64_t address, const char *kernel)
{
    char text[TEXT_SIZE] = "", words[TEXT_SIZE], *rest = NULL;
    instruction *made = allocate(sizeof *made);
    made->length = disassemble(address, text);
    if (made->length == 0)
        stop("%s ran into something that is no instruction", kernel);
    memcpy(words, text, sizeof words);
    replace_aperture_read(words);
    if (!parse_name(made, strtok_r(words, separators, &rest)) ||
        (made->operation.form != NOTHING && !parse_operands(made, &rest)))
        stop("%s needs an instruction that is not simulated: %s", kernel, text);
    if (after("s_cmpk_", text) && made->is_signed)
        made->operands[1].constant = (uint64_t)(int16_t)made->operands[1].constant;
    return made;
}
