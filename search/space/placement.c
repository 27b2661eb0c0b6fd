#include "search/space/placement.h"

#include "base/numbers.h"
#include "nn/arena.h"

#include <stdlib.h>

static bool can_overwrite(Op op) {
    return op_info(op) && op_info(op)->runs_in_place;
}

// Returns the node whose buffer this node writes to: that of an input which it can overwrite, or
// its own. `uses` counts each node's remaining reads.
static NodeId choose_home(const Graph *graph, NodeId id, const Place *places, const int *uses) {
    const Node *node = &graph->nodes[id];
    for (int i = 0; can_overwrite(node->op) && i < node->input_count; i++) {
        const Node *input = &graph->nodes[node->inputs[i]];
        if (op_info(input->op) && !uses[node->inputs[i]] &&
            shape_count(input->shape) == shape_count(node->shape))
            return places[node->inputs[i]].home;
    }
    return id;
}

// Returns the floats for a spectrogram's frame, or for an LSTM's cell state. The directions run in
// turn, so they share them.
static size_t scratch_of(const Graph *graph, const Node *node) {
    if (node->op == OP_SPECTROGRAM)
        return shape_count(graph_shape(graph, node->inputs[SPECTROGRAM_WINDOW]));
    if (node->op != OP_RECURRENT || node->attributes.recurrence.unit != UNIT_LSTM)
        return 0;
    return node->shape.dims[1] / recurrence_directions(node->attributes.recurrence);
}

static int compare_sizes(const void *left, const void *right) {
    const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : (a > b) - (a < b);
}

static bool collide(const Buffer *a, const Buffer *b) {
    return a->first <= b->last && b->first <= a->last && a->offset < b->offset + b->count &&
           b->offset < a->offset + a->count;
}

// Places the largest buffers first, each at the lowest free offset, so that small ones fill the
// holes. This is slower than arena_place and keeps no alignment, but on a small device every byte
// counts.
static size_t pack(Buffer *buffers, int count) {
    Buffer **by_size = NEW(Buffer *, count);
    for (int i = 0; i < count; i++)
        by_size[i] = &buffers[i];
    qsort(by_size, count, sizeof(Buffer *), compare_sizes);
    size_t total = 0;
    for (int i = 0; i < count && by_size[i]->count; i++) {
        Buffer *buffer = by_size[i];
        for (int other = 0; other < i; other++)
            if (collide(buffer, by_size[other])) {
                buffer->offset = by_size[other]->offset + by_size[other]->count;
                other = -1; // and start again
            }
        total = MAX(total, buffer->offset + buffer->count);
    }
    free(by_size);
    return total;
}

Placement placement_of(const Graph *graph) {
    NodeId output = graph->count - 1;
    Place *places = NEW(Place, graph->count);
    Buffer *values = NEW(Buffer, 2 * graph->count), *scratches = values + graph->count;
    int *uses = graph_count_uses(graph, output);
    for (NodeId id = 0; id <= output; id++) {
        const Node *node = &graph->nodes[id];
        for (int i = 0; i < node->input_count; i++) {
            uses[node->inputs[i]]--;
            values[places[node->inputs[i]].home].last = id;
        }
        places[id].home = choose_home(graph, id, places, uses);
        if (op_info(node->op))
            buffer_use(&values[places[id].home], shape_count(node->shape), id);
        buffer_use(&scratches[id], scratch_of(graph, node), id);
    }
    values[places[output].home].count = 0;
    Placement placement = {places, pack(values, 2 * graph->count)};
    for (NodeId id = 0; id <= output; id++) {
        places[id].offset = values[id].offset;
        places[id].scratch = scratches[id].offset;
    }
    free(values);
    free(uses);
    return placement;
}
