#include "graphs.h"

#include "../engine/record.h"
#include "../engine/state.h"
#include "details.h"
#include "streams.h"

static size_t captures; /* open, or failed */
/* A change to a node does not name its graph, so all graphs forget what they knew. */
static uint64_t edits;

bool graphs_may_capture(void)
{
    return captures > 0;
}

void graphs_begin_capture(hip_visit *current)
{
    captures++;
    if (current->stream)
        streams_set_capture(current->stream, object_create_implicit(KIND_CAPTURE, current->stream));
}

static object *brought_up_to_date(object *graph)
{
    if (!graph || object_is_gone(graph))
        return NULL;
    if (graph->kind == KIND_GRAPH && details_of(graph)->edits != edits) {
        recording_clear(graph);
        details_of(graph)->edits = edits;
    }
    return graph;
}

void graphs_end_capture(hip_visit *current, object *graph)
{
    object *capture = streams_capture_of(current->stream);
    captures -= captures > 0;
    if (!capture)
        return;
    if (brought_up_to_date(graph))
        recording_add_all(graph, capture);
    object_drop_keeper(capture);
}

/* It is over, but stays in the count, since AMD's runtime may leave the stream capturing. */
void graphs_fail_capture(hip_visit *current, hipError_t error)
{
    object *capture = streams_capture_of(current->stream);
    if (capture && (error == hipErrorStreamCaptureInvalidated || error == hipErrorStreamCaptureUnjoined))
        object_drop_keeper(capture);
}

void graphs_fill(const hip_call *facts, object *graph)
{
    brought_up_to_date(graph);
    for (size_t i = 0; i < HIP_USES; i++) {
        object *source = facts->uses[i].kind == KIND_GRAPH ? brought_up_to_date(find_named(facts, i)) : NULL;
        if (source != graph)
            recording_add_all(graph, source);
    }
}

void graphs_record(hip_visit *current)
{
    const hip_call *facts = current->facts;
    object *graph =
        facts->edit ? brought_up_to_date(find_named(facts, 0)) : streams_capture_of(current->stream);
    /* Which of its uses the changed node had is not known, so none can be held against it. */
    if (facts->edit == EDIT_CHANGE || !graph)
        record_unfollowed_user(current->common.origin.call_name);
    edits += facts->edit == EDIT_CHANGE && !graph;
    if (!graph)
        return;
    if (facts->edit == EDIT_CHANGE || facts->edit == EDIT_REPLACE)
        recording_clear(graph);
    graphs_fill(facts, graph);
    visit_record(&current->common, graph);
}
