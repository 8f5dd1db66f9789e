/* Loads a code object and runs one kernel: the shortest HIP program with an arena.
 *
 * The first failure sticks to the arena and skips the calls after it, so one check at the end is enough.
 *
 * Usage: hip_module_api [CODE_OBJECT] */
#include "example.h"
#include "saxpy.h"

enum {
    LENGTH = 1000
};

int main(int argc, char **argv)
{
    const float a = 3;
    float x[LENGTH];
    float y[LENGTH];
    float expected[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        x[i] = (float)i;
        y[i] = (float)(LENGTH - i);
        expected[i] = a * x[i] + y[i];
    }

    ARENA_SCOPE(app, NULL);
    arena_hip_context(app, 0);
    hipModule_t module = arena_hip_module(app, argc > 1 ? argv[1] : CODE_OBJECT);
    hipFunction_t saxpy = arena_hip_function(app, module, "saxpy");
    float *device_x = arena_hip_malloc(app, sizeof x);
    float *device_y = arena_hip_malloc(app, sizeof y);

    arena_hip_try(app, hipMemcpy(device_x, x, sizeof x, hipMemcpyHostToDevice));
    arena_hip_try(app, hipMemcpy(device_y, y, sizeof y, hipMemcpyHostToDevice));
    arena_hip_try(app, launch_saxpy(saxpy, NULL, device_y, a, device_x, device_y, LENGTH));
    arena_hip_try(app, hipMemcpy(y, device_y, sizeof y, hipMemcpyDeviceToHost));

    check_result(app, y, expected, LENGTH);
    return exit_status(arena_end(app));
}
