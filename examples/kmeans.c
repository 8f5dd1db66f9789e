/* All of k-means that makes no OpenCL call. It is linked with opencl_kmeans.c, or with kmeans_raw.c. */
#include "kmeans.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_ROUNDS = 20
};

const char *const kmeans_source =
    "kernel void transpose(global const float *rows, global float *columns, int points, int features)\n"
    "{\n"
    "    const int i = get_global_id(0);\n"
    "    for (int f = 0; f < features && i < points; f++)\n"
    "        columns[f * points + i] = rows[i * features + f];\n"
    "}\n"
    "kernel void assign(global const float *columns, global const float *centres, global int *labels,\n"
    "                   local float *cached, int points, int features, int clusters)\n"
    "{\n"
    "    for (int j = get_local_id(0); j < clusters * features; j += get_local_size(0))\n"
    "        cached[j] = centres[j];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    const int i = get_global_id(0);\n"
    "    float least = INFINITY;\n"
    "    for (int c = 0; c < clusters && i < points; c++) {\n"
    "        float distance = 0;\n"
    "        for (int f = 0; f < features; f++) {\n"
    "            const float step = columns[f * points + i] - cached[c * features + f];\n"
    "            distance += step * step;\n"
    "        }\n"
    "        if (distance < least) {\n"
    "            least = distance;\n"
    "            labels[i] = c;\n"
    "        }\n"
    "    }\n"
    "}\n";

bool move_centres(kmeans *k)
{
    bool has_moved = false;
    for (int c = 0; c < CLUSTERS; c++) {
        for (int f = 0; f < FEATURES; f++) {
            float sum = 0, count = 0;
            for (int i = 0; i < POINTS; i++) {
                if (k->labels[i] == c) {
                    sum += k->points[i][f];
                    count++;
                }
            }
            const float mean = count > 0 ? sum / count : k->centres[c][f];
            has_moved |= mean != k->centres[c][f];
            k->centres[c][f] = mean;
        }
    }
    return ++k->rounds < MOST_ROUNDS && has_moved;
}

int main(void)
{
    /* Point i is in blob i % CLUSTERS. The first centres are so far off that some points must change sides.
     */
    static kmeans k;
    for (int f = 0; f < FEATURES; f++) {
        for (int i = 0; i < POINTS; i++)
            k.points[i][f] = (float)(i % CLUSTERS * 100 + (i * 7 + f * i / 3) % 31);
        for (int c = 0; c < CLUSTERS; c++)
            k.centres[c][f] = (float)(c * 100 - 30);
    }

    const int status = cluster(&k);
    if (status != EXIT_SUCCESS)
        return status;
    for (int i = 0; i < POINTS; i++) {
        if (k.labels[i] != i % CLUSTERS) {
            (void)fprintf(stderr, "wrong result: point %d is in cluster %d\n", i, k.labels[i]);
            return EXIT_FAILURE;
        }
    }
    printf("%d clusters after %d rounds\nPASSED!\n", CLUSTERS, k.rounds);
    return EXIT_SUCCESS;
}
