/* Multiplies matrices with CLBlast, with the operands and CLBlast's workspace on scratch.
 *
 * Scratch is an ordinary cl_mem, so a library that knows nothing of arenas takes it as it is. */
#include "example.h"

#include <clblast_c.h>

enum {
    ORDER = 48,
    ELEMENTS = ORDER * ORDER,
    PRODUCT_COUNT = 2
};

/* CLBlast caches its programs until told otherwise, and they keep the context alive. */
static void clear_clblast_cache(void *arena)
{
    const CLBlastStatusCode status = CLBlastClearCache();
    if (status != CLBlastSuccess)
        arena_fail(arena, "CLBlastClearCache failed with %d", status);
}

/* c = a * b. CLBlast has status codes of its own, so its calls go in arena_try. */
static gpuscope_status multiply(gpuscope_arena *app, cl_command_queue queue, const float *a, const float *b,
                                float *c)
{
    ARENA_SCOPE(product, app);
    const size_t size = ELEMENTS * sizeof(float);
    cl_mem device_a = arena_cl_scratch(product, queue, size);
    cl_mem device_b = arena_cl_scratch(product, queue, size);
    cl_mem device_c = arena_cl_scratch(product, queue, size);
    arena_cl_try(product, clEnqueueWriteBuffer(queue, device_a, CL_TRUE, 0, size, a, 0, NULL, NULL));
    arena_cl_try(product, clEnqueueWriteBuffer(queue, device_b, CL_TRUE, 0, size, b, 0, NULL, NULL));
    /* Scratch may hold a NaN, which a beta of 0 does not cancel in every kernel. */
    const float zero = 0;
    arena_cl_try(product, clEnqueueFillBuffer(queue, device_c, &zero, sizeof zero, 0, size, 0, NULL, NULL));

    const CLBlastLayout rows = CLBlastLayoutRowMajor;
    const CLBlastTranspose as_is = CLBlastTransposeNo;
    size_t workspace_size = 0;
    arena_try(product, CLBlastSGemmTempBufferSize(rows, as_is, as_is, ORDER, ORDER, ORDER, 0, ORDER, 0, ORDER,
                                                  0, ORDER, &queue, &workspace_size));
    /* Whether CLBlast wants any depends on the device and on the size. */
    cl_mem workspace = workspace_size > 0 ? arena_cl_scratch(product, queue, workspace_size) : NULL;
    arena_try(product,
              CLBlastSgemmWithTempBuffer(rows, as_is, as_is, ORDER, ORDER, ORDER, 1, device_a, 0, ORDER,
                                         device_b, 0, ORDER, 0, device_c, 0, ORDER, &queue, NULL, workspace));
    arena_cl_try(product, clEnqueueReadBuffer(queue, device_c, CL_TRUE, 0, size, c, 0, NULL, NULL));
    return arena_end(product);
}

static void multiply_on_cpu(const float *a, const float *b, float *c)
{
    for (int i = 0; i < ELEMENTS; i++) {
        c[i] = 0;
        for (int k = 0; k < ORDER; k++)
            c[i] += a[i / ORDER * ORDER + k] * b[k * ORDER + i % ORDER];
    }
}

int main(void)
{
    ARENA_SCOPE(app, NULL);
    cl_command_queue queue = arena_cl_queue(app, arena_cl_context(app, NULL), NULL, 0);
    arena_defer_nowait(app, clear_clblast_cache, app);

    static float a[ELEMENTS];
    static float b[ELEMENTS];
    static float products[PRODUCT_COUNT * ELEMENTS];
    static float expected[PRODUCT_COUNT * ELEMENTS];
    for (size_t round = 0; round < PRODUCT_COUNT && arena_status(app) == GPUSCOPE_OK; round++) {
        for (size_t i = 0; i < ELEMENTS; i++) {
            a[i] = (float)((i + round) % 13) - 6;
            b[i] = (float)(i * i % 7);
        }
        multiply_on_cpu(a, b, expected + round * ELEMENTS);
        if (multiply(app, queue, a, b, products + round * ELEMENTS) != GPUSCOPE_OK)
            arena_fail(app, "stopped at product %zu", round);
    }

    check_result(app, products, expected, sizeof expected / sizeof *expected);
    return exit_status(arena_end(app));
}
