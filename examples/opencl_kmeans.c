/* The OpenCL part of k-means. kmeans_raw.c does the same without gpuscope, and kmeans.c has the rest. */
#include "example.h"
#include "kmeans.h"

int cluster(kmeans *k)
{
    ARENA_SCOPE(app, NULL);
    cl_context context = arena_cl_context(app, NULL);
    cl_command_queue queue = arena_cl_queue(app, context, NULL, 0);
    cl_program program = arena_cl_program(app, context, kmeans_source, NULL);
    cl_kernel transpose = arena_cl_kernel(app, program, "transpose");
    cl_kernel assign = arena_cl_kernel(app, program, "assign");
    cl_mem rows = arena_cl_buffer(app, queue, CL_MEM_COPY_HOST_PTR, sizeof k->points, k->points);
    cl_mem columns = arena_cl_scratch(app, queue, sizeof k->points);
    cl_mem centres = arena_cl_scratch(app, queue, sizeof k->centres);
    cl_mem labels = arena_cl_scratch(app, queue, sizeof k->labels);

    const gpuscope_cl_range range = arena_cl_1d(POINTS, GROUP);
    arena_cl_launch(app, queue, transpose, range, rows, columns, POINTS, FEATURES);
    do {
        arena_cl_try(app, clEnqueueWriteBuffer(queue, centres, CL_TRUE, 0, sizeof k->centres, k->centres, 0,
                                               NULL, NULL));
        arena_cl_launch(app, queue, assign, range, columns, centres, labels,
                        arena_cl_local(sizeof k->centres), POINTS, FEATURES, CLUSTERS);
        arena_cl_try(
            app, clEnqueueReadBuffer(queue, labels, CL_TRUE, 0, sizeof k->labels, k->labels, 0, NULL, NULL));
    } while (arena_status(app) == GPUSCOPE_OK && move_centres(k));
    return exit_status(arena_end(app));
}
