/* Runs the instructions of one wave: 64 lanes in step, of which EXEC says which take part. */
#include "wave.h"
#include "address_space.h"

#include <string.h>

enum {
    WORD = 4,
    QUAD = 4,
    ROW = 16,
    MOST_WORDS = 4 /* in a lane's access */
};

#define FOR_EACH_ACTIVE_LANE(own)                                                                            \
    for (uint64_t left = scalar_pair(own, EXEC), lane;                                                       \
         left && (lane = (uint64_t)__builtin_ctzll(left), true); left &= left - 1)

static uint64_t scalar_pair(const wave *own, unsigned first)
{
    return own->scalars[first] | (uint64_t)own->scalars[first + 1] << 32;
}

void set_scalar_pair(wave *own, unsigned first, uint64_t value)
{
    own->scalars[first] = (uint32_t)value;
    own->scalars[first + 1] = (uint32_t)(value >> 32);
}

static uint32_t *register_of(wave *own, const operand *place, unsigned word, size_t lane)
{
    return place->kind == OPERAND_SCALAR ? &own->scalars[place->first + word]
                                         : &own->vectors[place->first + word][lane];
}

static uint64_t get(wave *own, const operand *source, size_t lane)
{
    if (source->count == 0)
        return source->constant;
    const uint64_t high = source->count > 1 ? *register_of(own, source, 1, lane) : 0;
    const uint32_t low = *register_of(own, source, 0, lane);
    return high << 32 | ((low >> source->shift & ~source->cleared) ^ source->flipped);
}

static void set(wave *own, const operand *destination, size_t lane, uint64_t value)
{
    *register_of(own, destination, 0, lane) = (uint32_t)value;
    if (destination->count > 1)
        *register_of(own, destination, 1, lane) = (uint32_t)(value >> 32);
}

static inputs gather(wave *own, const instruction *next, size_t destinations, size_t lane)
{
    const operand *sources = &next->operands[destinations];
    const uint64_t a = get(own, &sources[0], lane), b = get(own, &sources[1], lane),
                   c = get(own, &sources[2], lane);
    return (inputs){(uint32_t)a,
                    (uint32_t)b,
                    (uint32_t)c,
                    a,
                    b,
                    c,
                    .old = (uint32_t)get(own, &next->operands[0], lane),
                    .scc = own->scc,
                    .lane_of_c = c >> lane & 1,
                    .vcc = scalar_pair(own, VCC),
                    .exec = scalar_pair(own, EXEC),
                    .next_address = own->address,
                    .lanes_below = (UINT64_C(1) << lane) - 1};
}

static uint64_t value_of(wave *own, const instruction *next, size_t destinations, size_t lane)
{
    const inputs in = gather(own, next, destinations, lane);
    return next->operation.value(&in);
}

/* Sets the destination, and returns the flag, or SCC if there is none. */
static bool compute(wave *own, const instruction *next, size_t destinations, size_t lane)
{
    const inputs in = gather(own, next, destinations, lane);
    const uint64_t value = next->operation.value(&in);
    set(own, &next->operands[0], lane, value);
    return next->operation.flag ? next->operation.flag(&in, value) : in.scc;
}

static unsigned order_of_reals(uint32_t first, uint32_t second)
{
    const union {
        uint32_t bits;
        float value;
    } a = {first}, b = {second};
    return a.value == b.value ? EQUAL : a.value < b.value ? LESS : a.value > b.value ? GREATER : UNORDERED;
}

static bool compare(wave *own, const instruction *next, const operand *sources, size_t lane)
{
    if (next->is_real)
        return next->true_for &
               order_of_reals((uint32_t)get(own, &sources[0], lane), (uint32_t)get(own, &sources[1], lane));
    /* This makes every comparison one of unsigned 64-bit numbers. */
    const unsigned shift = 64 - next->bits;
    const uint64_t bias = (uint64_t)next->is_signed << 63;
    const uint64_t a = (get(own, &sources[0], lane) << shift) ^ bias;
    const uint64_t b = (get(own, &sources[1], lane) << shift) ^ bias;
    return next->true_for & (a == b ? EQUAL : a < b ? LESS : GREATER);
}

static void *in_group_memory(wave *own, uint32_t offset, size_t size)
{
    if (offset + size > own->group_size)
        stop("%s overran its work-group's memory", own->kernel.name);
    return own->group_memory + offset;
}

/* The operands are the data and the address, in either order, then a scalar base and an offset. */
static void *locate(wave *own, const instruction *next, const operand *per_lane, size_t lane)
{
    const operand *operands = next->operands;
    /* A wave's offset into private memory counts the bytes of all its lanes. */
    const uint64_t base = next->is_private ? PRIVATE_APERTURE + get(own, &operands[3], lane) / LANES
                                           : get(own, &operands[2], lane);
    const uint64_t address = base + get(own, per_lane, lane) + next->offset;
    if (address >> 32 == GROUP_APERTURE >> 32)
        return in_group_memory(own, (uint32_t)address, next->size);
    if (address >> 32 != PRIVATE_APERTURE >> 32)
        return reach(address, next->size, own->kernel.name);
    if ((uint32_t)address + (size_t)next->size > own->private_size)
        stop("%s overran its private memory", own->kernel.name);
    return own->private_memory + lane * own->private_size + (uint32_t)address;
}

static void load(wave *own, const instruction *next, size_t lane)
{
    const operand *data = &next->operands[0];
    uint32_t words[MOST_WORDS] = {0};
    memcpy(words, locate(own, next, &next->operands[1], lane), next->size);
    for (unsigned i = 0; i < data->count; i++)
        *register_of(own, data, i, lane) = words[i];
}

static void store(wave *own, const instruction *next, size_t lane)
{
    const operand *data = &next->operands[!next->is_private], *address = &next->operands[next->is_private];
    uint32_t words[MOST_WORDS] = {0};
    for (unsigned i = 0; i < data->count; i++)
        words[i] = *register_of(own, data, i, lane);
    memcpy(locate(own, next, address, lane), (char *)words + next->skipped, next->size);
}

static void access_memory(wave *own, const instruction *next)
{
    const operand *operands = next->operands;
    begin_access();
    if (next->operation.form == SCALAR_LOAD) {
        const uint64_t address = get(own, &operands[1], 0) + get(own, &operands[2], 0) + next->offset;
        memcpy(&own->scalars[operands[0].first], reach(address / WORD * WORD, next->size, own->kernel.name),
               next->size);
    } else {
        FOR_EACH_ACTIVE_LANE (own)
            (next->operation.form == LOAD ? load : store)(own, next, lane);
    }
    end_access();
}

/* A load has one destination and then the address. A store has the address and then each source. */
static void access_group_memory(wave *own, const instruction *next, size_t lane)
{
    const bool is_load = next->operation.form == GROUP_LOAD;
    const uint64_t address = get(own, &next->operands[is_load], lane);
    const uint64_t unit = next->pair_unit ? next->pair_unit : 1,
                   offsets[] = {next->offset, next->second_offset};
    const unsigned count = next->size / WORD, parts = next->pair_unit ? 2 : 1;
    for (unsigned part = 0; part < parts; part++) {
        char *place = in_group_memory(own, (uint32_t)(address + offsets[part] * unit), next->size);
        for (unsigned i = 0; i < count; i++, place += WORD) {
            if (is_load)
                memcpy(register_of(own, &next->operands[0], part * count + i, lane), place, WORD);
            else
                memcpy(place, register_of(own, &next->operands[1 + part], i, lane), WORD);
        }
    }
}

static void run_on_lanes(wave *own, const instruction *next)
{
    const instruction_form form = next->operation.form;
    uint64_t mask = 0;
    FOR_EACH_ACTIVE_LANE (own) {
        const bool flag = form == VECTOR_COMPARE ? compare(own, next, &next->operands[1], lane)
                                                 : compute(own, next, form == VECTOR_CARRY ? 2 : 1, lane);
        mask |= (uint64_t)flag << lane;
    }
    if (form != VECTOR)
        set(own, &next->operands[form == VECTOR_CARRY], 0, mask);
}

/* What each lane has in an operand, before any of them is written. One that is not active has 0. */
static void read_lanes(wave *own, const operand *source, uint32_t values[LANES])
{
    memset(values, 0, LANES * sizeof *values);
    FOR_EACH_ACTIVE_LANE (own)
        values[lane] = (uint32_t)get(own, source, lane);
}

static void permute(wave *own, const instruction *next)
{
    uint32_t values[LANES];
    read_lanes(own, &next->operands[2], values);
    FOR_EACH_ACTIVE_LANE (own)
        set(own, &next->operands[0], lane,
            values[(get(own, &next->operands[1], lane) + next->offset) / WORD % LANES]);
}

/* LANES if there is none. */
static size_t chosen_lane(lane_choice choice, size_t lane)
{
    const size_t in_row = lane % ROW, span = choice.amount + 1;
    switch (choice.kind) {
    case QUAD_PERMUTE:
        return lane - lane % QUAD + (choice.amount >> 2 * (lane % QUAD)) % QUAD;
    case ROW_SHIFT_RIGHT:
        return in_row >= choice.amount ? lane - choice.amount : LANES;
    case ROW_ROTATE_RIGHT:
        return lane - in_row + (in_row + ROW - choice.amount) % ROW;
    default:
        return lane >= span ? lane - lane % span - 1 : LANES;
    }
}

static void run_across_lanes(wave *own, const instruction *next)
{
    const lane_choice choice = next->lanes;
    uint32_t values[LANES];
    read_lanes(own, &next->operands[1], values);
    FOR_EACH_ACTIVE_LANE (own) {
        const size_t from = chosen_lane(choice, lane);
        const bool is_there = from < LANES && scalar_pair(own, EXEC) >> from & 1;
        if (!(choice.rows >> lane / ROW & choice.banks >> lane % ROW / QUAD & 1) ||
            !(is_there || choice.reads_zero))
            continue;
        inputs in = gather(own, next, 1, lane);
        in.a = is_there ? values[from] : 0;
        set(own, &next->operands[0], lane, next->operation.value(&in));
    }
}

/* The destination gets what was there. */
static uint64_t exchange(wave *own, const instruction *next, uint64_t before)
{
    const uint64_t value = value_of(own, next, 1, 0);
    set(own, &next->operands[0], 0, before);
    return value;
}

bool run_wave(wave *own)
{
    for (;;) {
        const instruction *next = instruction_at(own->kernel, own->address);
        const uint64_t exec = scalar_pair(own, EXEC);
        own->address += next->length;
        switch (next->operation.form) {
        case END_PROGRAM:
            return false;
        case BARRIER:
            return true;
        case NOTHING:
            break;
        case BRANCH:
            if (value_of(own, next, 0, 0))
                own->address += (uint64_t)(int16_t)next->operands[0].constant * WORD;
            break;
        case JUMP:
            own->address = value_of(own, next, 0, 0);
            break;
        case CALL:
            own->address = exchange(own, next, own->address);
            break;
        case SCALAR:
            own->scc = compute(own, next, 1, 0);
            break;
        case SAVE_EXEC:
            set_scalar_pair(own, EXEC, exchange(own, next, exec));
            own->scc = scalar_pair(own, EXEC) != 0;
            break;
        case FIRST_LANE:
            compute(own, next, 1, exec ? (size_t)__builtin_ctzll(exec) : 0);
            break;
        case NAMED_LANE:
            compute(own, next, 1, get(own, &next->operands[2], 0) % LANES);
            break;
        case SCALAR_TEST:
            own->scc = value_of(own, next, 0, 0);
            break;
        case SCALAR_COMPARE:
            own->scc = compare(own, next, next->operands, 0);
            break;
        case VECTOR:
        case VECTOR_CARRY:
        case VECTOR_COMPARE:
            (next->lanes.kind == OWN_LANE ? run_on_lanes : run_across_lanes)(own, next);
            break;
        case PERMUTE:
            permute(own, next);
            break;
        case SCALAR_LOAD:
        case LOAD:
        case STORE:
            access_memory(own, next);
            break;
        case GROUP_LOAD:
        case GROUP_STORE:
            FOR_EACH_ACTIVE_LANE (own)
                access_group_memory(own, next, lane);
            break;
        }
    }
}
