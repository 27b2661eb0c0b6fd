#include "nn/cpu/slices.h"

#include "base/numbers.h"
#include "nn/cpu/team.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#define CACHED_VALUES 65536.0 // of one tensor; a few such fit in a core's second-level cache
#define VALUES_PER_WEIGHT 16  // at least, since each slice packs the weights again

// True if a node can run on a slice of the batch. A node is batched if it depends on the input,
// and its first axis must then count the cases.
static bool keeps_cases_apart(const Graph *graph, const Node *node, const bool *is_batched) {
    if (node->op == OP_INPUT)
        return node->shape.rank > 1;
    const OpInfo *info = op_info(node->op);
    bool ok = info->keeps_cases_apart;
    for (int i = 0; i < node->input_count; i++) {
        Shape shape = graph_shape(graph, node->inputs[i]);
        bool has_first_axis = shape.rank == node->shape.rank;
        if (is_batched[node->inputs[i]])
            ok &= info->broadcasts ? has_first_axis : i == 0;
        else if (info->broadcasts)
            ok &= !has_first_axis || shape.dims[0] == 1;
    }
    return ok;
}

typedef struct {
    int cases;
    double largest, total; // values of one case: in the largest tensor, and in all
} Survey;

static bool survey_graph(Survey *survey, const Graph *graph, const NodeId *outputs, int count) {
    int *uses = graph_count_uses_of(graph, outputs, count);
    bool *is_batched = NEW(bool, graph->count), ok = true;
    for (NodeId id = 0; ok && id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        is_batched[id] = node->op == OP_INPUT;
        for (int i = 0; i < node->input_count; i++)
            is_batched[id] |= is_batched[node->inputs[i]];
        if (!uses[id] || !is_batched[id])
            continue;
        ok = keeps_cases_apart(graph, node, is_batched);
        double values = (double)shape_count_from(node->shape, 1);
        *survey =
            (Survey){node->shape.dims[0], fmax(survey->largest, values), survey->total + values};
    }
    for (int i = 0; i < count; i++)
        ok &= is_batched[outputs[i]];
    free(is_batched);
    free(uses);
    return ok && survey->total > 0;
}

static int choose_size(const Graph *graph, PlanOptions options) {
    Survey survey = {0};
    if (!survey_graph(&survey, graph, options.outputs, options.output_count))
        return 0;
    double weights = (double)graph_count_values(graph, GROUP_WEIGHTS);
    double least = fmax(CACHED_VALUES / survey.largest, VALUES_PER_WEIGHT * weights / survey.total);
    int count = (int)(survey.cases / (ceil(least) * options.threads)) * options.threads;
    return count > 1 ? divide_up(survey.cases, count) : 0;
}

static bool allocate_output(Value *output, int slice_size, Error *error) {
    Value room = *output;
    room.shape.dims[0] = (int)round_up(room.shape.dims[0], slice_size);
    bool ok = value_allocate(&room, error);
    output->data = ok ? room.data : NULL;
    return ok;
}

bool slices_create(Slices *slices, const Graph *graph, NodeId input, const Store *store,
                   PlanOptions options, Error *error) {
    *slices = (Slices){.size = choose_size(graph, options), .input = input};
    if (!slices->size)
        return true;
    slices->threads = options.threads;
    slices->plans = NEW(Plan *, slices->threads);
    slices->outputs = NEW(Value, options.output_count);
    while (slices->output_count < options.output_count) {
        Value *output = &slices->outputs[slices->output_count];
        *output = graph_value(graph, options.outputs[slices->output_count++]);
        if (!allocate_output(output, slices->size, error))
            return false;
    }
    options.batch = slices->size;
    options.threads = 1;
    for (int thread = 0; thread < slices->threads; thread++)
        if (!(slices->plans[thread] = plan_create(graph, store, options, error)))
            return false;
    return true;
}

static size_t case_bytes(Value value) {
    return value_bytes(value) / value.shape.dims[0];
}

static void *case_of(Value value, int index) {
    return (char *)value.data + index * case_bytes(value);
}

typedef struct {
    const Slices *slices;
    Value input;
    atomic_int next; // slice
} Batch;

// Each thread takes slices until none are left; the results do not depend on which thread takes
// which. A short last slice is computed in full, and its extra cases are ignored.
static void take_slices(void *argument, const Team *team) {
    Batch *batch = argument;
    const Slices *slices = batch->slices;
    Plan *plan = slices->plans[team->thread];
    int cases = batch->input.shape.dims[0], count = divide_up(cases, slices->size);
    for (int slice; (slice = batch->next++) < count;) {
        int first = slice * slices->size;
        memcpy(plan_input(plan, slices->input), case_of(batch->input, first),
               MIN(slices->size, cases - first) * case_bytes(batch->input));
        plan_run_forward(plan);
        for (int i = 0; i < slices->output_count; i++)
            plan_get_output(plan, i, case_of(slices->outputs[i], first));
    }
}

void slices_run(const Slices *slices, Value input) {
    team_run(slices->threads, take_slices, &(Batch){slices, input});
}

void slices_free(Slices *slices) {
    for (int thread = 0; thread < slices->threads; thread++)
        plan_free(slices->plans[thread]);
    for (int i = 0; i < slices->output_count; i++)
        free(slices->outputs[i].data);
    free(slices->plans);
    free(slices->outputs);
}
