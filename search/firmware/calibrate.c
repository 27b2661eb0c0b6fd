// The scales of an int8 model.
#include "base/numbers.h"
#include "nn/cpu/cpu.h"
#include "nn/plan.h"
#include "search/firmware/quantize.h"
#include "search/firmware/run.h"

#include <stdlib.h>

// A range covers all the values of this share of the cases, so that a wild case does not coarsen
// the codes of the others.
#define COVERED_CASES 0.99

// A prediction of a number stops following its input where a range ends. So there a range covers
// all cases, and this many times as much.
#define HEADROOM 1.25

// The most that the layers can multiply a sum by: a filter's, a mean's, and a term of a sum.
#define FILTER_LIMIT 0.49
#define MEAN_LIMIT 7.9
#define TERM_LIMIT 31.0

typedef struct {
    double low, high;
} Interval;

typedef struct {
    const Graph *graph;
    Coding *codings;
    NodeId *coded; // the nodes that have codes
    int coded_count, cases;
    bool has_targets;
    double *lows, *highs; // [coded][cases]: each case's extremes, which take in 0
} Calibration;

static bool observe(Calibration *c, const float *const *cases, Error *error) {
    size_t largest = 1;
    for (int k = 0; k < c->coded_count; k++)
        largest = MAX(largest, shape_count(graph_shape(c->graph, c->coded[k])));
    // The portable kernels give the same scales on every machine.
    const Backend *backend = cpu_backend(KERNELS_PORTABLE, error);
    PlanOptions options = {.outputs = c->coded, .output_count = c->coded_count, .threads = 1};
    Store store = {0};
    Plan *plan = store_create_values(&store, c->graph, backend, rng_seed(0), error)
                     ? plan_create(c->graph, &store, options, error)
                     : NULL;
    float *values = NEW(float, largest);
    for (int n = 0; plan && n < c->cases; n++) {
        plan_set_input(plan, 0, cases[n]);
        plan_run_forward(plan);
        for (int k = 0; k < c->coded_count; k++) {
            float low = 0, high = 0;
            plan_get_output(plan, k, values);
            for (size_t i = shape_count(graph_shape(c->graph, c->coded[k])); i-- > 0;) {
                low = values[i] < low ? values[i] : low;
                high = values[i] > high ? values[i] : high;
            }
            c->lows[(size_t)k * c->cases + n] = low;
            c->highs[(size_t)k * c->cases + n] = high;
        }
    }
    bool ok = plan != NULL;
    free(values);
    plan_free(plan);
    store_free(&store);
    return ok;
}

static Interval covering(const Calibration *c, int k) {
    double *lows = c->lows + (size_t)k * c->cases, *highs = c->highs + (size_t)k * c->cases;
    int left_out = (int)((1 - COVERED_CASES) * c->cases);
    qsort(lows, c->cases, sizeof(double), compare_doubles);
    qsort(highs, c->cases, sizeof(double), compare_doubles);
    return c->has_targets ? (Interval){HEADROOM * lows[0], HEADROOM * highs[c->cases - 1]}
                          : (Interval){lows[left_out], highs[c->cases - 1 - left_out]};
}

// Moves an end of a range towards 0, as long as the activation hardly changes.
static double end_of_slope(Activation activation, double end, double tolerance) {
    enum { STEPS = 256 };
    float at_end = routine_activate(activation, (float)end);
    int step = STEPS;
    while (step > 1 && fabsf(routine_activate(activation, (float)(end * (step - 1) / STEPS)) -
                             at_end) < tolerance)
        step--;
    return end * step / STEPS;
}

// If only an activation reads a node, its codes need not reach where that is flat.
static Interval where_it_matters(const Calibration *c, int k, const Interval *ranges,
                                 const int *uses) {
    Interval range = ranges[k];
    for (int later = k + 1; uses[c->coded[k]] == 1 && later < c->coded_count; later++) {
        const Node *reader = &c->graph->nodes[c->coded[later]];
        double tolerance = (ranges[later].high - ranges[later].low) / 1024;
        if (reader->op == OP_ACTIVATION && reader->inputs[0] == c->coded[k])
            range = (Interval){end_of_slope(reader->attributes.activation, range.low, tolerance),
                               end_of_slope(reader->attributes.activation, range.high, tolerance)};
    }
    return range;
}

// Scales each output channel's weights to ±127, unless its bias would then be too large. Returns
// the largest scale.
static double scale_weights(const Graph *graph, const Node *layer, Coding *codings) {
    const Node *weight = &graph->nodes[layer->inputs[1]];
    Coding *coding = &codings[layer->inputs[1]];
    for (size_t i = 0; i < shape_count(weight->shape); i++) {
        float *scale = &coding->scales[coding_channel(coding, weight->shape, i)];
        *scale = fmaxf(*scale, fabsf(weight->initial.values[i]) / INT8_MAX);
    }
    double largest = 0;
    for (int c = 0; c < layer->shape.dims[1]; c++) {
        float bias = layer->input_count > 2 ? graph->nodes[layer->inputs[2]].initial.values[c] : 0;
        float least = fabsf(bias) / codings[layer->inputs[0]].scale / LARGEST_BIAS;
        coding->scales[c] = fmaxf(coding->scales[c], fmaxf(least, 1e-12f));
        largest = fmax(largest, coding->scales[c]);
    }
    return largest;
}

// Raises each of a filter's scales a little, so that its multiplier fits 16 bits exactly.
static void snap_weights(const Node *filter, Coding *codings, double largest, double y_scale) {
    double factor = codings[filter->inputs[0]].scale / y_scale;
    double unit = exp2(ceil(log2(largest * factor)) - 14) / factor;
    float *scales = codings[filter->inputs[1]].scales;
    for (int c = 0; c < filter->shape.dims[1]; c++)
        scales[c] = (float)(ceil(scales[c] / unit) * unit);
}

// Sets the coding of a node, and of the weights of the layer that writes its codes.
static void scale_node(const Graph *graph, NodeId id, Interval range, Coding *codings) {
    const Node *node = &graph->nodes[id];
    Coding *coding = &codings[id];
    if (coding->is_integer && !codings[node->inputs[0]].as)
        node = &graph->nodes[node->inputs[0]]; // the layer into which this ReLU is fused
    const Coding *x = &codings[node->inputs[0]];
    Op op = coding->is_integer ? node->op : OP_INPUT;
    if (op == OP_MAX_POOL || op == OP_FLATTEN) {
        coding->scale = x->scale;
        coding->zero = x->zero;
        return;
    }
    double largest = op == OP_CONV ? scale_weights(graph, node, codings) : 0;
    double least = op == OP_CONV           ? x->scale * largest / FILTER_LIMIT
                   : op == OP_AVERAGE_POOL ? x->scale / MEAN_LIMIT
                   : op == OP_ADD ? fmaxf(x->scale, codings[node->inputs[1]].scale) / TERM_LIMIT
                                  : 0;
    coding->scale = (float)fmax((range.high - range.low) / 255, fmax(least, 1e-8));
    coding->zero = INT8_MIN + (int)lrint(fmin(-range.low / coding->scale, 255));
    if (op == OP_CONV)
        snap_weights(node, codings, largest, coding->scale);
}

static void scale_biases(const Graph *graph, Coding *codings) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->input_count == 3 && codings[node->inputs[2]].as == CODED_BIAS)
            for (int c = 0; c < node->shape.dims[1]; c++)
                codings[node->inputs[2]].scales[c] =
                    codings[node->inputs[0]].scale * codings[node->inputs[1]].scales[c];
}

static void scale_all(const Calibration *c) {
    const Graph *graph = c->graph;
    int *uses = graph_count_uses(graph, graph->count - 1);
    Interval *ranges = NEW(Interval, c->coded_count);
    for (int k = 0; k < c->coded_count; k++)
        ranges[k] = covering(c, k);
    for (int k = 0; k < c->coded_count; k++)
        scale_node(graph, c->coded[k], where_it_matters(c, k, ranges, uses), c->codings);
    for (NodeId id = 0; id < graph->count; id++)
        if (graph->nodes[id].op == OP_GEMM && c->codings[id].is_integer)
            scale_weights(graph, &graph->nodes[id], c->codings);
    scale_biases(graph, c->codings);
    free(ranges);
    free(uses);
}

bool quantize_calibrate(Coding *codings, const Graph *graph, const float *const *cases, int count,
                        bool has_targets, Error *error) {
    Calibration c = {
        .graph = graph, .codings = codings, .cases = count, .has_targets = has_targets};
    for (NodeId id = 0; id < graph->count; id++)
        if (codings[id].as == CODED_VALUES)
            APPEND(c.coded, c.coded_count, id);
    if (!c.coded_count)
        return true;
    c.lows = NEW(double, (size_t)c.coded_count *count);
    c.highs = NEW(double, (size_t)c.coded_count *count);
    bool ok = observe(&c, cases, error);
    if (ok)
        scale_all(&c);
    free(c.coded);
    free(c.lows);
    free(c.highs);
    return ok;
}
