/* The bounds of the quarantine and of the checker's records, and the form of its report. */
#include "driver.h"

enum {
    QUARANTINE_BYTES = 64 << 20,
    REMEMBERED = 2048,
};

static void free_large_buffer(cl_context owner)
{
    OK(clReleaseMemObject(clCreateBuffer(owner, 0, QUARANTINE_BYTES, NULL, NULL)));
}

SCENARIO(quarantine_bounds)
{
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cue = (script){.name = "clReleaseMemObject"};
    free_large_buffer(context);
    OK(clReleaseContext(other));
    EXPECT(cue.calls == 0);
    OK(clReleaseMemObject(new_buffer()));
    EXPECT(cue.calls == 1);
    OK(clReleaseMemObject(clCreateBuffer(context, 0, QUARANTINE_BYTES + 1, NULL, NULL)));
    EXPECT(cue.calls == 2);
}

SCENARIO(early_free_is_put_off)
{
    void *svm = new_svm();
    fill_svm(queue, svm, NULL);
    cue = (script){.name = "clSVMFree"};
    clSVMFree(context, svm);
    free_large_buffer(context);
    EXPECT(cue.calls == 0);
    OK(clFinish(queue));
    free_large_buffer(context);
    EXPECT(cue.calls == 1);
}

SCENARIO(free_under_buffer_is_put_off)
{
    void *svm = new_svm();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, svm, NULL);
    cue = (script){.name = "clSVMFree"};
    clSVMFree(context, svm);
    free_large_buffer(context);
    EXPECT(cue.calls == 0);
    OK(clReleaseMemObject(buffer));
    free_large_buffer(context);
    EXPECT(cue.calls == 1);
}

SCENARIO(thousands_of_events)
{
    static cl_event events[2 * REMEMBERED];
    const size_t count = sizeof events / sizeof(cl_event);
    for (size_t i = 0; i < count; i++)
        events[i] = clCreateUserEvent(context, NULL);
    for (size_t i = 0; i < count; i++)
        OK(clReleaseEvent(events[i]));
    cl_int status = clRetainEvent(events[count - REMEMBERED - !broken]);
    EXPECT(status == (broken ? CL_INVALID_EVENT : CL_SUCCESS));
}

static cl_event retained[3];

/* Reaches the driver by 4^depth stacks, below `padding` more frames. The calls differ, so they stay apart. */
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void branch_out(int depth, int padding)
{
    static volatile int turn;
    if (padding > 0) {
        branch_out(depth, padding - 1);
    } else if (depth > 0) {
        branch_out(depth - 1, 0);
        branch_out(depth - 1, -1);
        branch_out(depth - 1, -2);
        branch_out(depth - 1, -3);
    } else {
        for (turn = 0; turn < 3; turn++) {
            OK(clRetainEvent(retained[turn]));
            OK(clReleaseEvent(retained[turn]));
        }
    }
}

SCENARIO(too_many_sites)
{
    retained[0] = clCreateUserEvent(context, NULL);
    retained[1] = clCreateUserEvent(context, NULL);
    retained[2] = clCreateUserEvent(context, NULL);
    branch_out(8, 20);
    for (size_t i = 0; i < 3; i++)
        OK(clReleaseEvent(retained[i]));
    cl_program program = new_program();
    if (!broken)
        OK(clReleaseProgram(program));
}

SCENARIO(several_findings)
{
    new_program();
    clSVMAlloc(context, 0, 1, 0);
    cl_mem buffer = new_buffer();
    OK(clReleaseMemObject(buffer));
    clRetainMemObject(buffer);
    clReleaseMemObject(buffer);
}

__attribute__((always_inline)) static inline void inlined_maker(void)
{
    EXPECT(clCreateUserEvent(context, NULL) != NULL); /* line: inlined_maker */
}

/* The name that C++ gives to blur::prepare(). */
__attribute__((noinline)) void prepare(void) __asm__("_ZN4blur7prepareEv");

void prepare(void)
{
    inlined_maker(); /* line: inlining_caller */
}

SCENARIO(inlined_leak)
{
    if (broken)
        prepare();
}
