#include "kernels.h"

#include "../engine/escapes.h"
#include "../engine/record.h"
#include "driver.h"
#include "memory.h"
#include "setters.h"

/* An argument is recorded before the driver has checked its index. */
enum {
    MOST_ARGUMENTS = 1 << 12
};

/* Of cl_intel_unified_shared_memory. */
enum {
    FIRST_INDIRECT_ACCESS = 0x4200,
    USM_POINTERS = 0x4203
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
    return gone && !ranges_find(&shared_blocks, gone->handle) ? gone : NULL;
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
    return facts->effect == EFFECT_SET_EXEC_INFO &&
           (facts->setting.index == CL_KERNEL_EXEC_INFO_SVM_PTRS || facts->setting.index == USM_POINTERS);
}

static bool allows_any_pointer(const call *facts)
{
    const cl_uint what = facts->setting.index;
    cl_bool allows = CL_FALSE;
    if (facts->setting.value && facts->setting.size == sizeof allows)
        memcpy(&allows, facts->setting.value, sizeof allows);
    return allows && (what == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM ||
                      (what >= FIRST_INDIRECT_ACCESS && what < USM_POINTERS));
}

static void check_launch(visit *current, const object *kernel)
{
    if (!kernel) {
        record_unfollowed_user(current->origin.call_name);
        return;
    }
    for (size_t i = 0; i < kernel->arguments.count; i++)
        visit_reach(current, kernel->arguments.items[i]);
    for (size_t i = 0; i < kernel->indirect.count; i++)
        visit_reach(current, kernel->indirect.items[i]);
    setters_check_launch(current, kernel);
}

void kernels_check(cl_visit *current)
{
    const call *facts = current->facts;
    if (facts->effect == EFFECT_SET_ARG && !current->common.stale) {
        object *item = argument_object(facts);
        if (item && object_is_gone(item) && !takes_a_number(facts, item))
            visit_use(&current->common, item);
    } else if (lists_svm(facts)) {
        handle_list pointers = setting_as_handles(facts);
        for (cl_uint i = 0; i < pointers.count; i++)
            visit_use(&current->common, ranges_find(&shared_blocks, handle_at(pointers, i)));
    } else if (facts->effect == EFFECT_LAUNCH) {
        check_launch(&current->common, object_find(KIND_KERNEL, handle_at(facts->uses[1], 0)));
    }
}

static void set_exec_info(const cl_visit *current, object *kernel)
{
    const call *facts = current->facts;
    if (allows_any_pointer(facts))
        record_unfollowed_user(current->common.origin.call_name);
    if (!lists_svm(facts))
        return;
    object_list_clear(&kernel->indirect);
    handle_list pointers = setting_as_handles(facts);
    for (cl_uint i = 0; i < pointers.count; i++)
        object_list_add(&kernel->indirect, ranges_find(&shared_blocks, handle_at(pointers, i)));
}

static void set_argument(cl_visit *current, object *kernel)
{
    const call *facts = current->facts;
    const bool is_pointer = facts->effect == EFFECT_SET_SVM_ARG;
    object *item =
        is_pointer ? ranges_find(&shared_blocks, handle_at(facts->pointers[0], 0)) : argument_object(facts);
    object_list_set(&kernel->arguments, facts->setting.index, item && !object_is_gone(item) ? item : NULL);
    if (!is_pointer && !item)
        escapes_in_argument(&shared_blocks, facts->setting.value, facts->setting.size, facts->name);
    setters_note(&current->common, kernel, facts->setting.index,
                 is_pointer ? facts->pointers[0].items : facts->setting.value,
                 is_pointer ? sizeof(void *) : facts->setting.size);
}

void kernels_set(cl_visit *current)
{
    const call *facts = current->facts;
    object *kernel = object_find_alive(KIND_KERNEL, call_subject(facts));
    if (kernel && facts->effect == EFFECT_SET_EXEC_INFO)
        set_exec_info(current, kernel);
    else if (kernel && facts->setting.index < MOST_ARGUMENTS)
        set_argument(current, kernel);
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
