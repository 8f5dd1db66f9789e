#include "kernels.h"

#include "ranges.h"
#include "state.h"

/* An argument is recorded before the driver has checked its index. */
enum {
    MOST_ARGUMENTS = 1 << 12
};

static handle_list setting_as_handles(const call *facts)
{
    return (handle_list){KIND_NONE, (cl_uint)(facts->setting.size / sizeof(void *)), facts->setting.value};
}

/* The call does not say what type its bytes have. One address can be on record as several kinds. */
static object *argument_object(const call *facts)
{
    static const object_kind kinds[] = {KIND_MEM, KIND_SAMPLER, KIND_QUEUE};
    if (facts->setting.size != sizeof(void *))
        return NULL;
    object *gone = NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        object *item = object_find(kinds[i], handle_at(setting_as_handles(facts), 0));
        if (item && !object_is_gone(item))
            return item;
        if (!gone && (kinds[i] == KIND_MEM || !objects_are_distrusted(KIND_MEM)))
            gone = item;
    }
    /* A pointer into SVM is no handle, whatever was at that address before. */
    return gone && !ranges_find(gone->handle) ? gone : NULL;
}

/* A number can equal an old handle. Drivers that keep argument types can tell. */
static bool takes_a_number(const call *facts, const object *item)
{
    cl_kernel_arg_address_qualifier space = 0;
    driver.clGetKernelArgInfo(call_subject(facts), facts->setting.index, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                              sizeof space, &space, NULL);
    return item->kind == KIND_MEM && space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
}

static bool lists_svm(const call *facts)
{
    return facts->effect == EFFECT_SET_EXEC_INFO && facts->setting.index == CL_KERNEL_EXEC_INFO_SVM_PTRS;
}

void kernels_check(visit *current)
{
    const call *facts = current->facts;
    if (facts->effect == EFFECT_SET_ARG && current->status == CL_SUCCESS) {
        object *item = argument_object(facts);
        if (item && object_is_gone(item) && !takes_a_number(facts, item))
            visit_use(current, item);
    } else if (lists_svm(facts)) {
        handle_list pointers = setting_as_handles(facts);
        for (cl_uint i = 0; i < pointers.count; i++)
            visit_use(current, ranges_find(handle_at(pointers, i)));
    } else if (facts->effect == EFFECT_LAUNCH) {
        const object *kernel = object_find(KIND_KERNEL, handle_at(facts->uses[1], 0));
        for (size_t i = 0; kernel && i < kernel->arguments.count; i++) {
            object *item = kernel->arguments.items[i];
            if (item && item->kind != KIND_SVM)
                visit_use(current, item);
        }
    }
}

void kernels_set(const call *facts)
{
    object *kernel = object_find(KIND_KERNEL, call_subject(facts));
    if (!kernel || object_is_gone(kernel))
        return;
    if (lists_svm(facts)) {
        object_list_clear(&kernel->indirect);
        handle_list pointers = setting_as_handles(facts);
        for (cl_uint i = 0; i < pointers.count; i++)
            object_list_set(&kernel->indirect, kernel->indirect.count, ranges_find(handle_at(pointers, i)));
    } else if (facts->effect != EFFECT_SET_EXEC_INFO && facts->setting.index < MOST_ARGUMENTS) {
        object *item = facts->effect == EFFECT_SET_ARG ? argument_object(facts)
                                                       : ranges_find(handle_at(facts->pointers[0], 0));
        object_list_set(&kernel->arguments, facts->setting.index,
                        item && !object_is_gone(item) ? item : NULL);
    }
}

void kernels_forget_argument(const call *facts)
{
    object *kernel = object_find(KIND_KERNEL, call_subject(facts));
    if (kernel)
        object_list_set(&kernel->arguments, facts->setting.index, NULL);
}

void kernels_copy(object *clone, const object *source)
{
    if (!source)
        return;
    for (size_t i = 0; i < source->kept.count; i++)
        object_keep(clone, source->kept.items[i]);
    for (size_t i = 0; i < source->arguments.count; i++)
        object_list_set(&clone->arguments, i, source->arguments.items[i]);
    for (size_t i = 0; i < source->indirect.count; i++)
        object_list_set(&clone->indirect, i, source->indirect.items[i]);
}
