/* What the instructions compute. To add one, add a line to a list. */
#include "instruction.h"

#include <math.h>
#include <string.h>

typedef union {
    uint32_t bits;
    float value;
} word;

static float real(uint32_t bits)
{
    return (word){bits}.value;
}

static uint32_t bits(float value)
{
    return (word){.value = value}.bits;
}

static int64_t integer(uint32_t value)
{
    return (int32_t)value;
}

static uint32_t truncated(float value)
{
    return value >= 0x1p32F ? UINT32_MAX : value > 0 ? (uint32_t)value : 0;
}

static float flushed(float value)
{
    return fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
}

/* Unlike an FMA, it rounds the product, and knows no subnormal numbers. */
static uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c)
{
    return bits(flushed(flushed(flushed(real(a)) * flushed(real(b))) + flushed(real(c))));
}

static int64_t signed_field(uint64_t value, uint32_t first, uint32_t width)
{
    const uint32_t unused = width < 64 ? 64 - width : 0;
    return width == 0 ? 0 : (int64_t)((uint64_t)((int64_t)value >> first % 64) << unused) >> unused;
}

static uint32_t field(uint32_t value, uint32_t first, uint32_t width)
{
    return (uint32_t)(value >> first % 32 & ((UINT64_C(1) << width % 64) - 1));
}

/* Bytes of `from`, as chosen by each byte of `choices`. 12 stands for zero. */
static uint32_t permuted(uint64_t from, uint32_t choices)
{
    uint32_t result = 0;
    for (unsigned at = 0; at < 32; at += 8) {
        const uint32_t choice = field(choices, at, 8);
        if (choice >= 8 && choice != 12)
            stop("cannot run v_perm_b32 with the selector %u", choice);
        result |= choice < 8 ? (uint32_t)(from >> 8 * choice & 0xff) << at : 0;
    }
    return result;
}

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define NOT_ZERO (value != 0)
#define CARRIES (value >> 32 != 0)
#define OVERFLOWS ((int64_t)value != (int32_t)value)

/* clang-format off */
/* X(name, form, value) */
#define OPERATIONS(X) \
    X(s_endpgm, END_PROGRAM, 0) \
    X(s_nop, NOTHING, 0) \
    X(s_waitcnt, NOTHING, 0) \
    X(s_sleep, NOTHING, 0) \
    X(buffer_wbinvl1_vol, NOTHING, 0) \
    X(s_barrier, BARRIER, 0) \
    X(s_branch, BRANCH, true) \
    X(s_cbranch_scc0, BRANCH, !in->scc) \
    X(s_cbranch_scc1, BRANCH, in->scc) \
    X(s_cbranch_vccz, BRANCH, !in->vcc) \
    X(s_cbranch_vccnz, BRANCH, in->vcc) \
    X(s_cbranch_execz, BRANCH, !in->exec) \
    X(s_cbranch_execnz, BRANCH, in->exec) \
    X(s_setpc_b64, JUMP, in->wide_a) \
    X(s_swappc_b64, CALL, in->wide_a) \
    X(s_getpc_b64, SCALAR, in->next_address) \
    X(s_mov_b32, SCALAR, in->a) \
    X(s_mov_b64, SCALAR, in->wide_a) \
    X(s_movk_i32, SCALAR, (int16_t)in->a) \
    X(s_mulk_i32, SCALAR, integer(in->old) * (int16_t)in->a) \
    X(s_mul_i32, SCALAR, (uint64_t)in->a * in->b) \
    X(s_mul_hi_u32, SCALAR, (uint64_t)in->a * in->b >> 32) \
    X(s_ff1_i32_b32, SCALAR, __builtin_ffs((int)in->a) - 1) \
    X(s_cselect_b32, SCALAR, in->scc ? in->a : in->b) \
    X(s_cselect_b64, SCALAR, in->scc ? in->wide_a : in->wide_b) \
    X(s_bitcmp0_b32, SCALAR_TEST, !field(in->a, in->b, 1)) \
    X(s_bitcmp1_b32, SCALAR_TEST, field(in->a, in->b, 1)) \
    X(s_and_saveexec_b64, SAVE_EXEC, in->wide_a & in->exec) \
    X(s_or_saveexec_b64, SAVE_EXEC, in->wide_a | in->exec) \
    X(s_xor_saveexec_b64, SAVE_EXEC, in->wide_a ^ in->exec) \
    X(s_andn2_saveexec_b64, SAVE_EXEC, in->wide_a & ~in->exec) \
    X(v_readfirstlane_b32, FIRST_LANE, in->a) \
    X(v_readlane_b32, NAMED_LANE, in->a) \
    X(v_writelane_b32, NAMED_LANE, in->a) \
    X(ds_bpermute_b32, PERMUTE, 0) \
    X(v_mbcnt_lo_u32_b32, VECTOR, in->b + (uint32_t)__builtin_popcountll(in->a & in->lanes_below)) \
    X(v_mbcnt_hi_u32_b32, VECTOR, in->b + (uint32_t)__builtin_popcountll(in->a & in->lanes_below >> 32)) \
    X(v_mov_b32, VECTOR, in->a) \
    X(v_cndmask_b32, VECTOR, in->lane_of_c ? in->b : in->a) \
    X(v_add_u32, VECTOR, in->a + in->b) \
    X(v_add3_u32, VECTOR, in->a + in->b + in->c) \
    X(v_sub_u32, VECTOR, in->a - in->b) \
    X(v_sub_u32_clamp, VECTOR, in->a - MIN(in->a, in->b)) \
    X(v_subrev_u32, VECTOR, in->b - in->a) \
    X(v_mul_lo_u32, VECTOR, (uint64_t)in->a * in->b) \
    X(v_mul_hi_u32, VECTOR, (uint64_t)in->a * in->b >> 32) \
    X(v_mul_u32_u24, VECTOR, (uint64_t)field(in->a, 0, 24) * field(in->b, 0, 24)) \
    X(v_mad_u32_u24, VECTOR, (uint64_t)field(in->a, 0, 24) * field(in->b, 0, 24) + in->c) \
    X(v_min_i32, VECTOR, MIN(integer(in->a), integer(in->b))) \
    X(v_max_i32, VECTOR, MAX(integer(in->a), integer(in->b))) \
    X(v_min_u32, VECTOR, MIN(in->a, in->b)) \
    X(v_max_u32, VECTOR, MAX(in->a, in->b)) \
    X(v_not_b32, VECTOR, ~in->a) \
    X(v_and_b32, VECTOR, in->a & in->b) \
    X(v_or_b32, VECTOR, in->a | in->b) \
    X(v_or3_b32, VECTOR, in->a | in->b | in->c) \
    X(v_xor_b32, VECTOR, in->a ^ in->b) \
    X(v_and_or_b32, VECTOR, (in->a & in->b) | in->c) \
    X(v_bfe_u32, VECTOR, field(in->a, in->b, in->c % 32)) \
    X(v_perm_b32, VECTOR, permuted((uint64_t)in->a << 32 | in->b, in->c)) \
    X(v_alignbit_b32, VECTOR, ((uint64_t)in->a << 32 | in->b) >> in->c % 32) \
    X(v_lshlrev_b32, VECTOR, in->b << in->a % 32) \
    X(v_lshrrev_b32, VECTOR, in->b >> in->a % 32) \
    X(v_ashrrev_i32, VECTOR, integer(in->b) >> in->a % 32) \
    X(v_lshlrev_b64, VECTOR, in->wide_b << in->a % 64) \
    X(v_lshrrev_b64, VECTOR, in->wide_b >> in->a % 64) \
    X(v_ashrrev_i64, VECTOR, (int64_t)in->wide_b >> in->a % 64) \
    X(v_lshl_add_u32, VECTOR, (in->a << in->b % 32) + in->c) \
    X(v_add_lshl_u32, VECTOR, (in->a + in->b) << in->c % 32) \
    X(v_lshl_or_b32, VECTOR, in->a << in->b % 32 | in->c) \
    X(v_cvt_f32_u32, VECTOR, bits((float)in->a)) \
    X(v_cvt_f32_i32, VECTOR, bits((float)integer(in->a))) \
    X(v_cvt_u32_f32, VECTOR, truncated(real(in->a))) \
    X(v_rcp_iflag_f32, VECTOR, bits(1 / real(in->a))) \
    X(v_rcp_f32, VECTOR, bits(flushed(1 / flushed(real(in->a))))) \
    X(v_trunc_f32, VECTOR, bits(truncf(real(in->a)))) \
    X(v_add_f32, VECTOR, bits(real(in->a) + real(in->b))) \
    X(v_sub_f32, VECTOR, bits(real(in->a) - real(in->b))) \
    X(v_mul_f32, VECTOR, bits(real(in->a) * real(in->b))) \
    X(v_mad_f32, VECTOR, multiply_add(in->a, in->b, in->c)) \
    X(v_madmk_f32, VECTOR, multiply_add(in->a, in->b, in->c)) \
    X(v_mac_f32, VECTOR, multiply_add(in->a, in->b, in->old)) \
    X(v_fma_f32, VECTOR, bits(fmaf(real(in->a), real(in->b), real(in->c)))) \
    X(v_fmac_f32, VECTOR, bits(fmaf(real(in->a), real(in->b), real(in->old))))

/* X(name, form, value, flag) */
#define OPERATIONS_WITH_FLAG(X) \
    X(s_add_u32, SCALAR, (uint64_t)in->a + in->b, CARRIES) \
    X(s_addc_u32, SCALAR, (uint64_t)in->a + in->b + in->scc, CARRIES) \
    X(s_sub_u32, SCALAR, (uint64_t)in->a - in->b, CARRIES) \
    X(s_subb_u32, SCALAR, (uint64_t)in->a - in->b - in->scc, CARRIES) \
    X(s_lshl1_add_u32, SCALAR, ((uint64_t)in->a << 1) + in->b, CARRIES) \
    X(s_lshl2_add_u32, SCALAR, ((uint64_t)in->a << 2) + in->b, CARRIES) \
    X(s_lshl3_add_u32, SCALAR, ((uint64_t)in->a << 3) + in->b, CARRIES) \
    X(s_lshl4_add_u32, SCALAR, ((uint64_t)in->a << 4) + in->b, CARRIES) \
    X(s_add_i32, SCALAR, integer(in->a) + integer(in->b), OVERFLOWS) \
    X(s_sub_i32, SCALAR, integer(in->a) - integer(in->b), OVERFLOWS) \
    X(s_addk_i32, SCALAR, integer(in->old) + (int16_t)in->a, OVERFLOWS) \
    X(s_min_u32, SCALAR, MIN(in->a, in->b), in->a < in->b) \
    X(s_max_u32, SCALAR, MAX(in->a, in->b), in->a > in->b) \
    X(s_min_i32, SCALAR, MIN(integer(in->a), integer(in->b)), integer(in->a) < integer(in->b)) \
    X(s_max_i32, SCALAR, MAX(integer(in->a), integer(in->b)), integer(in->a) > integer(in->b)) \
    X(s_bcnt1_i32_b32, SCALAR, __builtin_popcount(in->a), NOT_ZERO) \
    X(s_not_b32, SCALAR, ~in->a, NOT_ZERO) \
    X(s_and_b32, SCALAR, in->a & in->b, NOT_ZERO) \
    X(s_or_b32, SCALAR, in->a | in->b, NOT_ZERO) \
    X(s_xor_b32, SCALAR, in->a ^ in->b, NOT_ZERO) \
    X(s_andn2_b32, SCALAR, in->a & ~in->b, NOT_ZERO) \
    X(s_bfe_i64, SCALAR, signed_field(in->wide_a, in->b, field(in->b, 16, 7)), NOT_ZERO) \
    X(s_bfe_u32, SCALAR, field(in->a, in->b, field(in->b, 16, 7)), NOT_ZERO) \
    X(s_lshl_b32, SCALAR, in->a << in->b % 32, NOT_ZERO) \
    X(s_lshr_b32, SCALAR, in->a >> in->b % 32, NOT_ZERO) \
    X(s_ashr_i32, SCALAR, integer(in->a) >> in->b % 32, NOT_ZERO) \
    X(s_and_b64, SCALAR, in->wide_a & in->wide_b, NOT_ZERO) \
    X(s_or_b64, SCALAR, in->wide_a | in->wide_b, NOT_ZERO) \
    X(s_xor_b64, SCALAR, in->wide_a ^ in->wide_b, NOT_ZERO) \
    X(s_nor_b64, SCALAR, ~(in->wide_a | in->wide_b), NOT_ZERO) \
    X(s_andn2_b64, SCALAR, in->wide_a & ~in->wide_b, NOT_ZERO) \
    X(s_orn2_b64, SCALAR, in->wide_a | ~in->wide_b, NOT_ZERO) \
    X(s_lshl_b64, SCALAR, in->wide_a << in->b % 64, NOT_ZERO) \
    X(s_lshr_b64, SCALAR, in->wide_a >> in->b % 64, NOT_ZERO) \
    X(v_add_co_u32, VECTOR_CARRY, (uint64_t)in->a + in->b, CARRIES) \
    X(v_addc_co_u32, VECTOR_CARRY, (uint64_t)in->a + in->b + in->lane_of_c, CARRIES) \
    X(v_sub_co_u32, VECTOR_CARRY, (uint64_t)in->a - in->b, CARRIES) \
    X(v_subb_co_u32, VECTOR_CARRY, (uint64_t)in->a - in->b - in->lane_of_c, CARRIES) \
    X(v_subrev_co_u32, VECTOR_CARRY, (uint64_t)in->b - in->a, CARRIES) \
    X(v_subbrev_co_u32, VECTOR_CARRY, (uint64_t)in->b - in->a - in->lane_of_c, CARRIES) \
    X(v_mad_u64_u32, VECTOR_CARRY, (uint64_t)in->a * in->b + in->wide_c, value < in->wide_c)

#define DEFINE(name, form, expression) \
    static uint64_t name(const inputs *in) { return (uint64_t)(expression); }
#define DEFINE_WITH_FLAG(name, form, expression, flag) \
    DEFINE(name, form, expression) \
    static bool name##_flag(const inputs *in, uint64_t value) { return flag; }
#define LIST(name, form, expression) {#name, form, name, NULL},
#define LIST_WITH_FLAG(name, form, expression, flag) {#name, form, name, name##_flag},

OPERATIONS(DEFINE)
OPERATIONS_WITH_FLAG(DEFINE_WITH_FLAG)

static const operation operations[] = {OPERATIONS(LIST) OPERATIONS_WITH_FLAG(LIST_WITH_FLAG)};
/* clang-format on */

const operation *find_operation(const char *name)
{
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
        if (strcmp(operations[i].name, name) == 0)
            return &operations[i];
    }
    return NULL;
}
