/* What the checker adds to a frame of HIP. Run `gpuscope-check hip-overhead frames`.
 *
 * A frame launches a module's kernel on each of 16 blocks, and the stream is waited for every 8 frames. The
 * direct side calls the functions of the runtime's own library. */
#include "../frames.h"
#include "subject.h"

typedef struct {
    __typeof__(hipMalloc) *allocate;
    __typeof__(hipFree) *release;
    __typeof__(hipModuleLaunchKernel) *launch;
    __typeof__(hipStreamSynchronize) *wait;
    void *blocks[BLOCKS];
} side;

static side sides[2];
static hipStream_t stream;
static hipFunction_t kernel;

static void take_blocks(side *on)
{
    for (int i = 0; i < BLOCKS; i++)
        OK(on->allocate(&on->blocks[i], BYTES));
}

static void free_blocks(side *on)
{
    for (int i = 0; i < BLOCKS; i++)
        OK(on->release(on->blocks[i]));
}

static void run_frames(size_t which, void *allocates)
{
    side *on = &sides[which];
    for (int frame = 0; frame < FRAMES_PER_WAIT; frame++) {
        if (allocates)
            take_blocks(on);
        for (int i = 0; i < BLOCKS; i++) {
            void *arguments[] = {&on->blocks[i], &on->blocks[(i + 1) % BLOCKS]};
            OK(on->launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
        }
        if (allocates)
            free_blocks(on);
    }
    OK(on->wait(stream));
}

SCENARIO(frames)
{
    sides[0] = (side){
        DIRECT(hipMalloc), DIRECT(hipFree), DIRECT(hipModuleLaunchKernel), DIRECT(hipStreamSynchronize), {0}};
    sides[1] = (side){hipMalloc, hipFree, hipModuleLaunchKernel, hipStreamSynchronize, {0}};
    EXPECT(sides[0].launch && sides[0].launch != sides[1].launch);
    hipModule_t module = new_module();
    kernel = copy_kernel_of(module);
    stream = new_stream(hipStreamNonBlocking);
    print_header();
    take_blocks(&sides[0]);
    take_blocks(&sides[1]);
    measure("device memory, allocated once", BYTES, run_frames, NULL);
    free_blocks(&sides[0]);
    free_blocks(&sides[1]);
    measure("device memory, in each frame", BYTES, run_frames, sides);
    OK(hipStreamDestroy(stream));
    OK(hipModuleUnload(module));
}
