/* PyOpenCL's MemoryPool, which only Python can reach. The interpreter named by BENCH_PYTHON is loaded into
 * this process, and the pool is called through Python's stable C interface, so a take or a give runs no
 * bytecode. */
#include "peer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Prints the interpreter's home, its path for modules and its library, a line each. */
#define ASK_PYTHON                                                                                           \
    "\"${BENCH_PYTHON:-python3}\" -c 'import pyopencl, sys; from sysconfig import get_config_var as v; "     \
    "print(sys.base_prefix, \":\".join(filter(None, sys.path)), "                                            \
    "v(\"LIBDIR\") + \"/libpython\" + v(\"LDVERSION\") + \".so.1.0\", sep=\"\\n\")' 2>/dev/null"

static const char helpers[] = "import pyopencl, pyopencl.tools as tools\n"
                              "def new_pool(handle):\n"
                              "    queue = pyopencl.CommandQueue.from_int_ptr(handle)\n"
                              "    return tools.MemoryPool(tools.ImmediateAllocator(queue))\n";

typedef struct object object;

/* Found at run time, so that the build needs no Python headers. */
static struct {
    void (*Py_InitializeEx)(int handles_signals);
    int (*PyRun_SimpleString)(const char *source);
    object *(*PyImport_AddModule)(const char *name);
    object *(*PyUnicode_InternFromString)(const char *text);
    object *(*PyObject_GetAttr)(object *owner, object *name);
    object *(*PyObject_GetAttrString)(object *owner, const char *name);
    object *(*PyObject_CallFunctionObjArgs)(object *function, ...);
    object *(*PyLong_FromSize_t)(size_t number);
    size_t (*PyLong_AsSize_t)(object *number);
    void (*Py_DecRef)(object *dropped);
    void (*PyErr_Print)(void);
} python;

#define FIND(library, name) (*(void **)&python.name = dlsym(library, #name))

static object *new_pool, *int_ptr, *held_blocks;
/* The pool of the queue that first asked since the last trim, and two of its methods. */
static object *pool, *allocate, *bin_number;
static object **slots;
static size_t slot_count;

static object *checked(object *result)
{
    if (!result) {
        python.PyErr_Print();
        abort();
    }
    return result;
}

static object *call(object *function, size_t number)
{
    object *argument = checked(python.PyLong_FromSize_t(number));
    object *result = checked(python.PyObject_CallFunctionObjArgs(function, argument, NULL));
    python.Py_DecRef(argument);
    return result;
}

/* Drops the object. */
static size_t to_number(object *number)
{
    const size_t value = python.PyLong_AsSize_t(checked(number));
    python.Py_DecRef(number);
    return value;
}

static bool find_functions(void *library)
{
    return FIND(library, Py_InitializeEx) && FIND(library, PyRun_SimpleString) &&
           FIND(library, PyImport_AddModule) && FIND(library, PyUnicode_InternFromString) &&
           FIND(library, PyObject_GetAttr) && FIND(library, PyObject_GetAttrString) &&
           FIND(library, PyObject_CallFunctionObjArgs) && FIND(library, PyLong_FromSize_t) &&
           FIND(library, PyLong_AsSize_t) && FIND(library, Py_DecRef) && FIND(library, PyErr_Print);
}

static const char *load_python(void)
{
    static char answer[1 << 16];
    FILE *output = popen(ASK_PYTHON, "r");
    if (!output)
        return "cannot start Python";
    answer[fread(answer, 1, sizeof answer - 1, output)] = '\0';
    char *rest = answer;
    const char *home = strsep(&rest, "\n"), *path = strsep(&rest, "\n"), *file = strsep(&rest, "\n");
    if (pclose(output) != 0 || !file)
        return "python3, or BENCH_PYTHON, cannot import pyopencl";
    setenv("PYTHONHOME", home, 1);
    setenv("PYTHONPATH", path, 1);
    /* Extension modules expect the interpreter's symbols to be global. */
    void *library = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        library = dlopen(basename(file), RTLD_NOW | RTLD_GLOBAL);
    return library && find_functions(library) ? NULL : "its Python has no shared library";
}

static const char *open_python(void *context)
{
    (void)context;
    const char *why_not = load_python();
    if (why_not)
        return why_not;
    python.Py_InitializeEx(0);
    if (python.PyRun_SimpleString(helpers) != 0)
        return "it cannot be imported into this process";
    new_pool = checked(python.PyObject_GetAttrString(python.PyImport_AddModule("__main__"), "new_pool"));
    int_ptr = checked(python.PyUnicode_InternFromString("int_ptr"));
    held_blocks = checked(python.PyUnicode_InternFromString("held_blocks"));
    return NULL;
}

static void make_room(size_t slot)
{
    slot_count = 2 * slot + PEER_SLOTS;
    object **grown = realloc(slots, slot_count * sizeof *slots);
    if (!grown)
        abort();
    slots = grown;
}

static void *take(const peer_request *request)
{
    if (!pool) {
        pool = call(new_pool, (size_t)request->queue);
        allocate = checked(python.PyObject_GetAttrString(pool, "allocate"));
        bin_number = checked(python.PyObject_GetAttrString(pool, "bin_number"));
    }
    if (request->slot >= slot_count)
        make_room(request->slot);
    slots[request->slot] = call(allocate, request->size);
    return (void *)to_number(python.PyObject_GetAttr(slots[request->slot], int_ptr));
}

static void give(const peer_request *request, void *block)
{
    (void)block;
    python.Py_DecRef(slots[request->slot]);
}

/* The pool frees its buffers with its last reference. */
static void trim(void)
{
    python.Py_DecRef(bin_number);
    python.Py_DecRef(allocate);
    python.Py_DecRef(pool);
    pool = allocate = bin_number = NULL;
}

static size_t property(const char *name)
{
    return pool ? to_number(python.PyObject_GetAttrString(pool, name)) : 0;
}

/* It frees a buffer only when the device is full, so those that it has are those that it has made. */
static peer_usage usage(void)
{
    return (peer_usage){property("managed_bytes"), property("held_blocks") + property("active_blocks")};
}

/* A method and a property, as in `take`. The object that wraps a block is not made, so this costs less. */
static void cross_binding(void)
{
    python.Py_DecRef(call(bin_number, 1 << 18));
    to_number(python.PyObject_GetAttr(pool, held_blocks));
}

const peer bench_peer = {open_python, take, give, trim, usage, cross_binding};
