/* Cuts a kernel's grid into waves, and starts each with the registers that the kernel's descriptor asks for.
 * LLVM's "User Guide for AMDGPU Backend" defines both. */
#include "dispatch.h"
#include "wave.h"

#include <stdlib.h>
#include <string.h>

enum {
    AXES = 3,
    MOST_WAVES = 16 /* in a work-group */
};

typedef struct {
    uint8_t before_entry[16];
    int64_t entry_offset;
    uint8_t before_resources[28];
    uint32_t resources;
    uint16_t user_registers;
} kernel_descriptor;

/* The bits of `user_registers`, in the order of the registers. */
enum {
    WANTS_PRIVATE_BUFFER = 1 << 0,
    WANTS_PACKET = 1 << 1,
    WANTS_QUEUE = 1 << 2,
    WANTS_ARGUMENTS = 1 << 3,
    PRIVATE_BUFFER_REGISTERS = 4
};

/* The fields of `resources`. */
#define USER_REGISTER_COUNT(resources) ((resources) >> 1 & 31)
#define WANTS_GROUP_ID(resources, axis) ((resources) >> (7 + (axis)) & 1)

typedef struct {
    const hsa_kernel_dispatch_packet_t *packet;
    const kernel_descriptor *descriptor;
    const void *queue;
    running_kernel kernel;
    char *memory;
    wave *waves[MOST_WAVES]; /* made as they are needed: one serves for all unless there is a barrier */
    uint32_t id[AXES], size[AXES];
} work_group;

static void set_scalars(wave *own, const work_group *group)
{
    const unsigned wanted = group->descriptor->user_registers;
    const struct {
        unsigned bit;
        const void *value;
    } pointers[] = {{WANTS_PACKET, group->packet},
                    {WANTS_QUEUE, group->queue},
                    {WANTS_ARGUMENTS, group->packet->kernarg_address}};
    memset(own->scalars, 0, sizeof own->scalars);
    unsigned next = wanted & WANTS_PRIVATE_BUFFER ? PRIVATE_BUFFER_REGISTERS : 0;
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++) {
        if (wanted & pointers[i].bit) {
            set_scalar_pair(own, next, (uintptr_t)pointers[i].value);
            next += 2;
        }
    }
    next = USER_REGISTER_COUNT(group->descriptor->resources);
    for (unsigned axis = 0; axis < AXES; axis++) {
        if (WANTS_GROUP_ID(group->descriptor->resources, axis))
            own->scalars[next++] = group->id[axis];
    }
}

static wave *new_wave(const work_group *group)
{
    wave *made = allocate(sizeof *made + (size_t)LANES * group->packet->private_segment_size);
    made->kernel = group->kernel;
    made->private_size = group->packet->private_segment_size;
    made->group_memory = group->memory;
    made->group_size = group->packet->group_segment_size;
    return made;
}

static void start_wave(wave *own, const work_group *group, uint32_t first, uint32_t items_left)
{
    const uint32_t *size = group->size;
    set_scalars(own, group);
    set_scalar_pair(own, EXEC, items_left >= LANES ? UINT64_MAX : (UINT64_C(1) << items_left) - 1);
    for (uint32_t lane = 0, item = first; lane < LANES; lane++, item++) {
        own->vectors[0][lane] = item % size[0];
        own->vectors[1][lane] = item / size[0] % size[1];
        own->vectors[2][lane] = item / size[0] / size[1];
    }
    own->address = (uintptr_t)group->descriptor + (uint64_t)group->descriptor->entry_offset;
}

/* Takes the first `count` waves past their barrier. Returns how many reach another, and puts those first. */
static size_t pass_barrier(wave **waves, size_t count)
{
    size_t waiting = 0;
    for (size_t i = 0; i < count; i++) {
        wave *own = waves[i];
        if (run_wave(own)) {
            waves[i] = waves[waiting];
            waves[waiting++] = own;
        }
    }
    return waiting;
}

static void run_group(work_group *group)
{
    const uint32_t items = group->size[0] * group->size[1] * group->size[2];
    if (items > MOST_WAVES * LANES)
        stop("%s has a work-group of %u items", group->kernel.name, items);
    size_t waiting = 0;
    for (uint32_t first = 0; first < items; first += LANES) {
        if (!group->waves[waiting])
            group->waves[waiting] = new_wave(group);
        start_wave(group->waves[waiting], group, first, items - first);
        waiting += run_wave(group->waves[waiting]);
    }
    while (waiting > 0)
        waiting = pass_barrier(group->waves, waiting);
}

void run_dispatch(const hsa_kernel_dispatch_packet_t *packet, const void *queue)
{
    const uint32_t grid[AXES] = {packet->grid_size_x, packet->grid_size_y, packet->grid_size_z};
    const uint32_t full[AXES] = {packet->workgroup_size_x, packet->workgroup_size_y,
                                 packet->workgroup_size_z};
    uint64_t counts[AXES];
    for (unsigned axis = 0; axis < AXES; axis++)
        counts[axis] = ((uint64_t)grid[axis] + full[axis] - 1) / full[axis];

    work_group group = {packet, (const kernel_descriptor *)packet->kernel_object, queue,
                        begin_kernel(packet->kernel_object), .memory = allocate(packet->group_segment_size)};
    for (uint64_t index = 0; index < counts[0] * counts[1] * counts[2]; index++) {
        uint64_t rest = index;
        for (unsigned axis = 0; axis < AXES; rest /= counts[axis++]) {
            group.id[axis] = (uint32_t)(rest % counts[axis]);
            const uint32_t left = grid[axis] - group.id[axis] * full[axis];
            group.size[axis] = left < full[axis] ? left : full[axis];
        }
        run_group(&group);
    }
    end_kernel(group.kernel);
    for (size_t i = 0; i < MOST_WAVES; i++)
        free(group.waves[i]);
    free(group.memory);
}
