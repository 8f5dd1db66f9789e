/* Sets the globals of a HIP module, and runs two of its kernels.
 *
 * After ROCm's sample of this name, which once leaked its module. Here the arena waits for the device, and
 * then lets go of the module, the arrays and the context, in that order.
 *
 * Usage: module_api_global [CODE_OBJECT] */
#include "example.h"

enum {
    LENGTH = 64,
    ARRAY_LENGTH = 16
};

static void set_global(gpuscope_arena *arena, hipModule_t module, const char *name, void *value, size_t size)
{
    hipDeviceptr_t global = 0;
    size_t global_size = 0;
    if (arena_hip_try(arena, hipModuleGetGlobal(&global, &global_size, module, name)) && global_size != size)
        arena_fail(arena, "%s has %zu bytes, not %zu", name, global_size, size);
    arena_hip_try(arena, hipMemcpyHtoD(global, value, size));
}

static void run_and_check(gpuscope_arena *arena, hipFunction_t kernel, float *device_a, float *device_b,
                          const float *expected)
{
    float b[LENGTH] = {0};
    void *arguments[] = {&device_a, &device_b};
    arena_hip_try(arena, hipModuleLaunchKernel(kernel, 1, 1, 1, LENGTH, 1, 1, 0, NULL, arguments, NULL));
    arena_hip_try(arena, hipMemcpy(b, device_b, sizeof b, hipMemcpyDeviceToHost));
    check_result(arena, b, expected, LENGTH);
}

int main(int argc, char **argv)
{
    float value = 42;
    float array[ARRAY_LENGTH];
    float a[LENGTH];
    float sums[LENGTH];
    for (int i = 0; i < ARRAY_LENGTH; i++)
        array[i] = (float)i * 1000;
    for (int i = 0; i < LENGTH; i++) {
        a[i] = (float)i;
        sums[i] = a[i] + value + array[i % ARRAY_LENGTH];
    }

    ARENA_SCOPE(app, NULL);
    arena_hip_context(app, 0);
    float *device_a = arena_hip_malloc(app, sizeof a);
    float *device_b = arena_hip_malloc(app, sizeof a);
    arena_hip_try(app, hipMemcpy(device_a, a, sizeof a, hipMemcpyHostToDevice));

    hipModule_t module = arena_hip_module(app, argc > 1 ? argv[1] : CODE_OBJECT);
    set_global(app, module, "global_value", &value, sizeof value);
    set_global(app, module, "global_array", array, sizeof array);

    run_and_check(app, arena_hip_function(app, module, "copy"), device_a, device_b, a);
    run_and_check(app, arena_hip_function(app, module, "add_globals"), device_a, device_b, sums);
    return exit_status(arena_end(app));
}
