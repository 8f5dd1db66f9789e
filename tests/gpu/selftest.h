/* What the kernels of selftest.hip compute. The host compiles the same functions, to compare. */
#ifndef GPU_SELFTEST_H
#define GPU_SELFTEST_H

#ifdef __HIP__
#define FORMULA __attribute__((device)) static inline
#else
#define FORMULA static inline
#endif

/* For the kernel `trade`, whose lanes read each other's numbers in several ways. */
enum {
    WAVE = 64,
    TRADES = 7,
    NO_LANE = 99
};

FORMULA unsigned mixed(unsigned value, unsigned index)
{
    const unsigned product = (value ^ index << 7) * 2654435761U;
    return (product ^ product >> 15) / (index + 1);
}

/* The lanes of a wave take different branches, and leave the loop at different times. */
FORMULA unsigned collatz_steps(unsigned value, unsigned index)
{
    unsigned steps = index;
    for (; value > 1; steps++)
        value = value % 2 ? 3 * value + 1 : value / 2;
    return steps;
}

/* A float holds every step exactly, so it does not matter which of them a compiler fuses. */
FORMULA unsigned polynomial(unsigned value, unsigned index)
{
    const float x = (float)value;
    return (unsigned)((x * 0.25F + 3) * x + (float)index);
}

#endif
