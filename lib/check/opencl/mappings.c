#include "mappings.h"

#include "../engine/record.h"
#include "../grow.h"
#include "memory.h"

static bool is_of_svm(const call *facts)
{
    return facts->effect == EFFECT_MAP_SVM || facts->effect == EFFECT_UNMAP_SVM;
}

static object *mapped_object(const call *facts)
{
    object *item = is_of_svm(facts) ? ranges_find(&shared_blocks, handle_at(facts->pointers[0], 0))
                                    : object_find(KIND_MEM, handle_at(facts->uses[1], 0));
    return item && !object_is_gone(item) ? item : NULL;
}

static mapping *find_mapping(const object *item, const call *facts)
{
    const void *pointer = is_of_svm(facts) ? handle_at(facts->pointers[0], 0) : facts->mapped;
    for (size_t i = item->mapping_count; i-- > 0;)
        if (item->mappings[i].pointer == pointer)
            return &item->mappings[i];
    return NULL;
}

static size_t mapped_size(const call *facts)
{
    if (!facts->map.region || !facts->map.row_pitch)
        return facts->map.size;
    const size_t slice = facts->map.slice_pitch ? *facts->map.slice_pitch : 0;
    return (facts->map.region[2] - 1) * slice + facts->map.region[1] * *facts->map.row_pitch;
}

void mappings_add(cl_visit *current, const void *result)
{
    const call *facts = current->facts;
    object *item = mapped_object(facts);
    if (!item)
        return;
    if (!is_of_svm(facts))
        ranges_put(&mapped_objects, result, mapped_size(facts), item);
    item->mappings = grow(item->mappings, item->mapping_count, sizeof(mapping));
    item->mappings[item->mapping_count++] = (mapping){
        .pointer = is_of_svm(facts) ? handle_at(facts->pointers[0], 0) : result,
        .leak = record_add((ledger_case){PROBLEM_LEAK, KIND_MAPPING, site_of(current), 0, 0}, 0),
    };
}

bool mappings_check_unmap(cl_visit *current)
{
    const object *mem = mapped_object(current->facts);
    if (!mem || find_mapping(mem, current->facts))
        return true;
    visit_report(&current->common, mem, PROBLEM_STRAY_UNMAP, 0);
    current->status = CL_INVALID_VALUE;
    return false;
}

void mappings_remove(const call *facts)
{
    object *item = mapped_object(facts);
    mapping *found = item ? find_mapping(item, facts) : NULL;
    if (!found)
        return;
    record_subtract(found->leak, 0);
    if (!is_of_svm(facts) && item->mapping_count == 1)
        ranges_put(&mapped_objects, found->pointer, 1, NULL);
    *found = item->mappings[--item->mapping_count];
}
