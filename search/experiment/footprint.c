#include "search/experiment/footprint.h"

#include "base/numbers.h"
#include "base/system.h"
#include "search/shrink/scale.h"
#include "search/space/lower.h"

#include <math.h>
#include <stdlib.h>

// Estimates the floats that a training pass holds: the tensors that the backward pass reads, plus
// three of the largest for one op's operands and gradients.
static double values_of_pass(const Graph *graph, int batch) {
    bool *is_kept = NEW(bool, graph->count), *has_cases = NEW(bool, graph->count);
    for (NodeId id = 0; id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        const OpInfo *info = op_info(node->op);
        has_cases[id] = node->op == OP_INPUT;
        is_kept[id] = has_cases[id] || (info && info->backward_reads_output);
        for (int i = 0; info && i < node->input_count; i++) {
            has_cases[id] |= has_cases[node->inputs[i]];
            is_kept[node->inputs[i]] |= info->backward_reads_inputs;
        }
    }
    double kept = 0, largest = 0;
    for (NodeId id = 0; id < graph->count; id++) {
        double count = has_cases[id] ? (double)shape_count_from(graph->nodes[id].shape, 1) : 0;
        kept += is_kept[id] * count;
        largest = fmax(largest, count);
    }
    free(is_kept);
    free(has_cases);
    return (kept + 3 * largest) * batch;
}

// The graph as wide as it may be trained.
static Arch widest_of(const Experiment *experiment, int graph) {
    const Space *space = &experiment->settings.space;
    Arch widest = arch_copy(&experiment->graphs[graph]);
    if (space->is_lean && widest.cell_count) {
        Arch cheapest = derive_cheapest(&widest, space->budget);
        Arch generous = scale_generously(&cheapest, space->budget,
                                         graph == PLAIN_GRAPH ? USUAL_WIDENING : MOST_WIDENING);
        scale_like(&widest, &generous);
        arch_free(&cheapest);
        arch_free(&generous);
    }
    return widest;
}

// Measures the graph with all its candidates, which bounds any network derived from it.
GraphSize footprint_of_graph(const Experiment *experiment, int graph) {
    const double with_teachers = 2; // each runs only forward, which keeps few tensors
    const Settings *settings = &experiment->settings;
    int batch =
        MAX(settings->retrain.batch_size, graph == PLAIN_GRAPH ? 0 : settings->search.batch_size);
    Arch arch = widest_of(experiment, graph);
    Network network = {0};
    Error ignored;
    GraphSize size = {0};
    if (arch.cell_count && lower(&network, &arch, NULL, LOWER_FUSED, &ignored)) {
        size.weights = (double)graph_count_values(&network.graph, GROUP_WEIGHTS);
        size.macs = graph_count_macs(&network.graph);
        size.bytes =
            sizeof(float) * (PLANE_COUNT * size.weights + values_of_pass(&network.graph, batch));
        size.bytes *= settings->space.is_lean ? with_teachers : 1;
    }
    graph_free(&network.graph);
    arch_free(&arch);
    return size;
}

static double card_memory(const Experiment *experiment) {
    return (double)experiment->devices[0].backend->free_bytes / MAX(experiment->card_sharers, 1);
}

static double bytes_of_cases(const Experiment *experiment, int count) {
    return (double)count * (double)shape_count(experiment->dataset.shape) * sizeof(float);
}

bool footprint_stays_on_card(const Experiment *experiment, Part part) {
    const Cases *sources = experiment->dataset.sources;
    int count = sources[part].count;
    if (part == PART_VALID && footprint_stays_on_card(experiment, PART_TRAIN))
        count += sources[PART_TRAIN].count;
    return part != PART_TEST && sources[part].count &&
           bytes_of_cases(experiment, count) <= card_memory(experiment) / 2;
}

static double bytes_of_data(const Experiment *experiment) {
    const Dataset *dataset = &experiment->dataset;
    double bytes = 0;
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        if (!experiment->cards || footprint_stays_on_card(experiment, part))
            bytes += bytes_of_cases(experiment, dataset->sources[part].count);
    return bytes;
}

// Returns the memory needed to train the `count` largest graphs at once.
static double bytes_of_training(const Experiment *experiment, int count) {
    double *bytes = NEW(double, experiment->graph_count), sum = 0;
    for (int graph = 0; graph < experiment->graph_count; graph++)
        bytes[graph] = footprint_of_graph(experiment, graph).bytes;
    qsort(bytes, experiment->graph_count, sizeof(double), compare_doubles);
    for (int i = 1; i <= MIN(count, experiment->graph_count); i++)
        sum += bytes[experiment->graph_count - i];
    free(bytes);
    return sum;
}

// A stream also needs room to validate, for its tasks' partial sums and the libraries' workspaces,
// and may leave its first slab unused.
int footprint_threads(const Experiment *experiment) {
    const double margin = 2, workspace = 48 << 20, slab_share = 0.01;
    if (!experiment->cards || experiment->settings.threads != AUTO)
        return experiment->threads;
    double slab = slab_share * (double)experiment->devices[0].backend->free_bytes;
    double stream = margin * bytes_of_training(experiment, 1) + workspace + slab;
    double room = card_memory(experiment) - bytes_of_data(experiment) - slab;
    return (int)fmax(1, fmin(room / stream, MAX_STREAMS));
}

static double bytes_of_results(const Experiment *experiment) {
    const Dataset *dataset = &experiment->dataset;
    if (experiment->cards || !dataset->task->details_bytes)
        return 0;
    return dataset->task->details_bytes(preprocessing_outputs(&dataset->preprocessing));
}

Footprint footprint_of_experiment(const Experiment *experiment) {
    return (Footprint){.data = bytes_of_data(experiment),
                       .training = bytes_of_training(experiment, footprint_threads(experiment)),
                       .results = bytes_of_results(experiment),
                       .available = !experiment->cards ? system_memory() : card_memory(experiment)};
}

bool footprint_check(const Experiment *experiment, Error *error) {
    Footprint footprint = footprint_of_experiment(experiment);
    double needed = footprint.data + footprint.training + footprint.results;
    Error cause;
    bool fits =
        !experiment->cards
            ? system_check_memory(needed, &cause)
            : needed <= footprint.available ||
                  FAIL(&cause, "not enough memory on %s: this needs about %s, and %s is free",
                       experiment->devices[0].backend->device, system_phrase_bytes(needed).text,
                       system_phrase_bytes(footprint.available).text);
    return fits || FAIL(error,
                        "%s; the data takes %s and training the rest, so lower search.batch_size, "
                        "retrain.batch_size, threads or the size of a case",
                        cause.message, system_phrase_bytes(footprint.data).text);
}
