#include "mappings.h"

#include "../grow.h"
#include "ranges.h"
#include "record.h"

static bool is_of_svm(const call *facts)
{
    return facts->effect == EFFECT_MAP_SVM || facts->effect == EFFECT_UNMAP_SVM;
}

static object *mapped_object(const call *facts)
{
    object *item = is_of_svm(facts) ? ranges_find(handle_at(facts->pointers[0], 0))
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

void mappings_add(visit *current, const void *result)
{
    const call *facts = current->facts;
    object *item = mapped_object(facts);
    if (!item)
        return;
    item->mappings = grow(item->mappings, item->mapping_count, sizeof(mapping));
    item->mappings[item->mapping_count++] = (mapping){
        .pointer = is_of_svm(facts) ? handle_at(facts->pointers[0], 0) : result,
        .leak = record_add((ledger_case){PROBLEM_LEAK, KIND_MAPPING, visit_site(current), 0, 0}, 0),
    };
}

bool mappings_check_unmap(visit *current)
{
    const object *mem = mapped_object(current->facts);
    if (!mem || find_mapping(mem, current->facts))
        return true;
    object_report(mem, PROBLEM_STRAY_UNMAP, 0, visit_site(current));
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
    *found = item->mappings[--item->mapping_count];
}
