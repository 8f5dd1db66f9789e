/* Times frames with and without the checker, in short rounds that alternate. */
#ifndef CHECK_FRAMES_H
#define CHECK_FRAMES_H

#include <stddef.h>

enum {
    BLOCKS = 16,
    FRAMES_PER_WAIT = 8
};

/* Runs FRAMES_PER_WAIT frames and waits, directly (0) or through the checker (1). */
typedef void round_of_frames(size_t side, void *data);

void print_header(void);
void measure(const char *name, size_t size, round_of_frames *run, void *data);

#endif
