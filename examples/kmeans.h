/* What the two k-means hosts share. kmeans.c has the kernels, the data and `main`. */
#ifndef KMEANS_H
#define KMEANS_H

#include <stdbool.h>

enum {
    POINTS = 1000,
    FEATURES = 4,
    CLUSTERS = 5,
    GROUP = 64 /* work-items */
};

typedef struct {
    float points[POINTS][FEATURES];
    float centres[CLUSTERS][FEATURES];
    int labels[POINTS]; /* each point's nearest centre */
    int rounds;
} kmeans;

extern const char *const kmeans_source;

/* Moves each centre to the mean of its points. False if none moved, or after too many rounds. */
bool move_centres(kmeans *k);

/* The OpenCL part: labels the points and moves the centres, until they stay. Returns an exit status. */
int cluster(kmeans *k);

#endif
