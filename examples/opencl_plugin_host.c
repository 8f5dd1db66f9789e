/* Loads fir_plugin, and has it filter a few blocks of samples.
 *
 * Usage: opencl_plugin_host [PLUGIN] */
#include "plugin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TAP_COUNT = 4,
    BLOCK_COUNT = 2,
    BLOCK_LENGTH = 512,
    EXIT_SKIPPED = 77
};

static const float taps[TAP_COUNT] = {4, -3, 2, 1};

static float signal_at(int block, int position)
{
    return position < 0 ? 0 : (float)((position * position + block) % 101);
}

static plugin_status process_and_check(const plugin_interface *fir, plugin_instance *instance, int block)
{
    float samples[BLOCK_LENGTH];
    for (int i = 0; i < BLOCK_LENGTH; i++)
        samples[i] = signal_at(block, i);
    const plugin_status status = fir->process(instance, samples, BLOCK_LENGTH);
    for (int i = 0; i < BLOCK_LENGTH && status == PLUGIN_OK; i++) {
        float expected = 0;
        for (int tap = 0; tap < TAP_COUNT; tap++)
            expected += taps[tap] * signal_at(block, i - tap);
        if (samples[i] != expected) {
            (void)fprintf(stderr, "wrong result: sample %d is %g, not %g\n", i, samples[i], expected);
            return PLUGIN_FAILED;
        }
    }
    return status;
}

int main(int argc, char **argv)
{
    /* It stays loaded, since unloading takes the OpenCL loader along, which leaks its list of vendors. */
    void *library = dlopen(argc > 1 ? argv[1] : PLUGIN_PATH, RTLD_NOW);
    const plugin_interface *fir = library ? dlsym(library, "plugin") : NULL;
    if (!fir) {
        (void)fprintf(stderr, "%s\n", dlerror());
        return EXIT_FAILURE;
    }

    plugin_instance *instance = NULL;
    plugin_status status = fir->create(&instance, taps, TAP_COUNT);
    if (status != PLUGIN_OK)
        return status == PLUGIN_UNAVAILABLE ? EXIT_SKIPPED : EXIT_FAILURE;
    for (int block = 0; block < BLOCK_COUNT && status == PLUGIN_OK; block++)
        status = process_and_check(fir, instance, block);
    if (fir->destroy(instance) != PLUGIN_OK || status != PLUGIN_OK)
        return EXIT_FAILURE;
    puts("PASSED!");
    return EXIT_SUCCESS;
}
