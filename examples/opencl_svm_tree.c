/* Builds a search tree in shared virtual memory, and lets the device follow its pointers.
 *
 * The host touches coarse SVM only through a mapping. Here each mapping lasts for one scope. */
#include "example.h"

enum {
    NODE_COUNT = 500,
    KEY_COUNT = 1009 /* a prime, so that the nodes' keys all differ */
};

typedef struct node {
    struct node *children[2]; /* the smaller keys, and the larger */
    cl_uint key;
    cl_float value;
} node;

static const char source[] = "typedef struct node {\n"
                             "    global struct node *children[2];\n"
                             "    uint key;\n"
                             "    float value;\n"
                             "} node;\n"
                             "kernel void look_up(global const node *root, global float *values)\n"
                             "{\n"
                             "    const uint key = get_global_id(0);\n"
                             "    global const node *at = root;\n"
                             "    while (at && at->key != key)\n"
                             "        at = at->children[key > at->key];\n"
                             "    values[key] = at ? at->value : 0;\n"
                             "}\n";

static cl_uint key_of(cl_uint index)
{
    return (index * 389 + 500) % KEY_COUNT;
}

static float value_of(cl_uint index)
{
    return (float)index + 1;
}

/* The first node becomes the root. */
static gpuscope_status build_tree(gpuscope_arena *app, cl_command_queue queue, node *nodes)
{
    ARENA_SCOPE(writing, app);
    if (!arena_cl_map_svm(writing, queue, nodes, CL_MAP_WRITE, NODE_COUNT * sizeof *nodes))
        return arena_end(writing);
    node *root = NULL;
    for (cl_uint i = 0; i < NODE_COUNT; i++) {
        nodes[i] = (node){.key = key_of(i), .value = value_of(i)};
        node **link = &root;
        while (*link)
            link = &(*link)->children[nodes[i].key > (*link)->key];
        *link = &nodes[i];
    }
    return arena_end(writing);
}

static gpuscope_status look_up_all(gpuscope_arena *app, cl_command_queue queue, cl_kernel look_up,
                                   const node *root)
{
    float expected[KEY_COUNT] = {0};
    for (cl_uint i = 0; i < NODE_COUNT; i++)
        expected[key_of(i)] = value_of(i);

    ARENA_SCOPE(search, app);
    float *values = arena_cl_svm_scratch(search, queue, sizeof expected);
    /* Pointers into other allocations would have to be named with clSetKernelExecInfo. */
    arena_cl_launch(search, queue, look_up, arena_cl_1d(KEY_COUNT, 0), root, values);
    arena_cl_map_svm(search, queue, values, CL_MAP_READ, sizeof expected);
    check_result(search, values, expected, KEY_COUNT);
    return arena_end(search);
}

int main(void)
{
    ARENA_SCOPE(app, NULL);
    cl_context context = arena_cl_context(app, NULL);
    cl_command_queue queue = arena_cl_queue(app, context, NULL, 0);
    node *nodes = arena_cl_svm(app, queue, 0, NODE_COUNT * sizeof *nodes);
    cl_kernel look_up = arena_cl_kernel(app, arena_cl_program(app, context, source, NULL), "look_up");

    if (arena_status(app) == GPUSCOPE_OK && build_tree(app, queue, nodes) != GPUSCOPE_OK)
        arena_fail(app, "the tree could not be built");
    if (arena_status(app) == GPUSCOPE_OK && look_up_all(app, queue, look_up, nodes) != GPUSCOPE_OK)
        arena_fail(app, "the tree could not be searched");
    return exit_status(arena_end(app));
}
