/* Raw HIP programs for selftest.sh, which says what each must do. Usage: selftest SCENARIO */
#include "selftest.h"

#include <hip/hip_runtime_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LENGTH = 1000, /* the last wave is not full */
    BLOCK = 96,
    MiB = 1 << 20,
    PIECE_MIB = 16,
    MOST_PIECES = 64
};

#define REQUIRE(condition) require(condition, #condition)
#define HIP(call) require((call) == hipSuccess, #call)

static void require(int holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", text);
        exit(1);
    }
}

static hipModule_t load(void)
{
    hipModule_t module = NULL;
    HIP(hipModuleLoad(&module, CODE_OBJECT));
    return module;
}

static void *allocate(size_t size)
{
    void *memory = NULL;
    HIP(hipMalloc(&memory, size));
    return memory;
}

static void run(hipModule_t module, const char *name, void *values)
{
    hipFunction_t kernel = NULL;
    unsigned length = LENGTH;
    void *arguments[] = {(void *)&values, &length};
    HIP(hipModuleGetFunction(&kernel, module, name));
    HIP(hipModuleLaunchKernel(kernel, LENGTH / BLOCK + 1, 1, 1, BLOCK, 1, 1, 0, NULL, arguments, NULL));
    HIP(hipDeviceSynchronize());
}

static unsigned input(unsigned index)
{
    return index * 37 % 1021;
}

static void compare(hipModule_t module, const char *name, unsigned (*formula)(unsigned, unsigned))
{
    unsigned values[LENGTH + 1];
    for (unsigned i = 0; i <= LENGTH; i++)
        values[i] = input(i);
    void *memory = allocate(sizeof values);
    HIP(hipMemcpy(memory, values, sizeof values, hipMemcpyHostToDevice));
    run(module, name, memory);
    HIP(hipMemcpy(values, memory, sizeof values, hipMemcpyDeviceToHost));
    HIP(hipFree(memory));
    unsigned wrong = values[LENGTH] != input(LENGTH);
    for (unsigned i = 0; i < LENGTH; i++)
        wrong += values[i] != formula(input(i), i);
    printf("%s: %u wrong\n", name, wrong);
    REQUIRE(wrong == 0);
}

static unsigned traded(unsigned value, unsigned index)
{
    const unsigned lane = index % WAVE, row = lane / 16, in_row = lane % 16;
    const unsigned sources[TRADES] = {lane ^ 3,
                                      in_row < 3 ? NO_LANE : lane - 3,
                                      in_row < 3 ? 0 : lane - 3,
                                      in_row & 4 ? NO_LANE : row * 16 + (in_row + 12) % 16,
                                      row % 2 ? row * 16 - 1 : NO_LANE,
                                      row >= 2 ? 31 : NO_LANE,
                                      (lane + 7) % WAVE};
    return index < TRADES * WAVE ? sources[index / WAVE] : value;
}

static int count_devices(void)
{
    int count = 0;
    HIP(hipGetDeviceCount(&count));
    return count;
}

static void list_devices(void)
{
    for (int device = 0; device < count_devices(); device++) {
        hipDeviceProp_t facts;
        HIP(hipGetDeviceProperties(&facts, device));
        printf("%.6s\n", facts.gcnArchName);
    }
}

static void compute(void)
{
    for (int device = 0; device < count_devices(); device++) {
        HIP(hipSetDevice(device));
        hipModule_t module = load();
        compare(module, "mix", mixed);
        compare(module, "count_steps", collatz_steps);
        compare(module, "evaluate", polynomial);
        compare(module, "trade", traded);
        HIP(hipModuleUnload(module));
    }
}

/* Prints how much the device gave, and returns the number of pieces. */
static int fill(int device, void *pieces[MOST_PIECES])
{
    HIP(hipSetDevice(device));
    int count = 0;
    hipError_t error = hipSuccess;
    while (count < MOST_PIECES && (error = hipMalloc(&pieces[count], PIECE_MIB * MiB)) == hipSuccess)
        count++;
    REQUIRE(error == hipErrorOutOfMemory);
    printf("%d\n", count * PIECE_MIB);
    return count;
}

static void exhaust(void)
{
    void *first[MOST_PIECES], *second[MOST_PIECES];
    const int count = fill(0, first);
    fill(1, second);
    for (int i = 0; i < count; i++)
        HIP(hipFree(first[i]));
    fill(0, first);
}

static void touch_freed_memory(void)
{
    hipModule_t module = load();
    void *memory = allocate(PIECE_MIB * MiB);
    run(module, "mix", memory);
    HIP(hipFree(memory));
    run(module, "evaluate", memory);
}

static void use_an_atomic(void)
{
    run(load(), "add_atomically", allocate(MiB));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {{"devices", list_devices},
                     {"compute", compute},
                     {"exhaust", exhaust},
                     {"freed", touch_freed_memory},
                     {"atomic", use_an_atomic}};
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].play();
            return 0;
        }
    }
    fputs("selftest: there is no such scenario\n", stderr);
    return 2;
}
