// Convolution, its transpose, and pooling.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <inttypes.h>

enum { PAD_AS_GIVEN, PAD_SAME_UPPER, PAD_SAME_LOWER, PAD_VALID };
enum { MAX_SIZE = 1 << 30, MAX_NATIVE_SIZE = 255 };

// Leaves `values` as they are if the attribute is absent.
static bool read_sizes(Translator *t, const char *name, int count, int lowest, int *values) {
    Integers list = attribute_list(t, name);
    if (list.values && list.count != (size_t)count)
        REFUSE(t, "'%s' needs %d values, not %zu", name, count, list.count);
    for (size_t i = 0; list.values && i < list.count && !t->graph->failed; i++) {
        if (list.values[i] < lowest || list.values[i] > MAX_SIZE)
            REFUSE(t, "'%s' cannot hold %" PRId64, name, list.values[i]);
        values[i] = (int)list.values[i];
    }
    return !t->graph->failed;
}

static int64_t span_of(Slide slide) {
    return (int64_t)(slide.taps - 1) * slide.dilation + 1;
}

static void count_positions(Translator *t, Slide *slide, int axis, int padding) {
    int64_t size = t->x.shape.dims[2 + axis], span = span_of(*slide), stride = slide->stride;
    if (padding == PAD_SAME_UPPER || padding == PAD_SAME_LOWER) {
        slide->positions = divide_up((int)size, slide->stride);
        int total = (int)MAX((slide->positions - 1) * stride + span - size, 0);
        slide->before = (total + (padding == PAD_SAME_LOWER)) / 2;
        slide->after = total - slide->before;
    } else {
        bool rounds_up = padding == PAD_AS_GIVEN && attribute_integer(t, "ceil_mode", 0);
        int64_t room = size + slide->before + slide->after - span + (rounds_up ? stride - 1 : 0);
        int64_t positions = room / stride + 1;
        if (rounds_up && (positions - 1) * stride >= size + slide->before)
            positions--; // it would start beyond the input
        if (room < 0 || positions > INT_MAX)
            REFUSE(t,
                   "a window of %" PRId64 " does not fit the size %" PRId64 " with pads %d and %d",
                   span, size, slide->before, slide->after);
        slide->positions = (int)positions;
    }
}

// A transposed convolution equals a plain one with mirrored filters and stride 1, whose input has
// stride − 1 zeros between neighbours. Its pads crop the output.
static void count_transposed(Translator *t, Slide *slide, int axis, int padding) {
    int rank = t->x.shape.rank - 2, extra[MAX_SPATIAL] = {0}, wanted[MAX_RANK] = {0};
    int listed = attribute_list(t, "output_shape").count == (size_t)rank + 2 ? rank + 2 : rank;
    if (!read_sizes(t, "output_padding", rank, 0, extra) ||
        !read_sizes(t, "output_shape", listed, 1, wanted))
        return;
    int64_t size = t->x.shape.dims[2 + axis], span = span_of(*slide);
    int64_t whole = (size - 1) * slide->stride + span + extra[axis];
    int64_t positions = wanted[listed - rank + axis], cropped = slide->before;
    if (!positions && (padding == PAD_SAME_UPPER || padding == PAD_SAME_LOWER))
        positions = size * slide->stride;
    if (positions)
        cropped = (MAX(whole - positions, 0) + (padding != PAD_SAME_UPPER)) / 2;
    else
        positions = whole - slide->before - slide->after;
    if (positions < 1 || positions > INT_MAX || whole > INT_MAX)
        REFUSE(t, "its output cannot have the size %" PRId64, positions);
    *slide = (Slide){.taps = slide->taps,
                     .stride = 1,
                     .dilation = slide->dilation,
                     .before = (int)(span - 1 - cropped),
                     .positions = (int)positions,
                     .gaps = slide->stride - 1};
}

static bool check_spatial(Translator *t) {
    Error error;
    if (!op_expect_spatial(&(Signature){.inputs = {t->x.shape}}, &error))
        REFUSE(t, "%s", error.message);
    return !t->graph->failed;
}

// Completes a slide along one spatial axis, once its attributes have been read.
typedef void Placement(Translator *t, Slide *slide, int axis, int padding);

// `taps` comes in with the weight's sizes, if there is one.
static bool read_slides(Translator *t, int taps[MAX_RANK], Slide *slides, Placement *place) {
    static const char *const paddings[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL};
    int rank = t->x.shape.rank - 2, padding = attribute_choice(t, "auto_pad", paddings);
    int strides[] = {1, 1, 1}, dilations[] = {1, 1, 1}, pads[2 * MAX_SPATIAL] = {0};
    if (!read_sizes(t, "kernel_shape", rank, 1, taps) ||
        !read_sizes(t, "strides", rank, 1, strides) ||
        !read_sizes(t, "dilations", rank, 1, dilations) ||
        !read_sizes(t, "pads", 2 * rank, 0, pads))
        return false;
    for (int axis = 0; axis < rank; axis++) {
        slides[axis] = (Slide){.taps = taps[axis],
                               .stride = strides[axis],
                               .dilation = dilations[axis],
                               .before = pads[axis],
                               .after = pads[rank + axis]};
        if (taps[axis] < 1)
            REFUSE(t, "needs a kernel_shape of positive sizes");
        else if (padding != PAD_AS_GIVEN && (pads[axis] || pads[rank + axis]))
            REFUSE(t, "has both auto_pad and pads");
        else if (span_of(slides[axis]) > MAX_SIZE)
            REFUSE(t, "its window spans more than 2^30 positions");
        else
            place(t, &slides[axis], axis, padding);
    }
    return !t->graph->failed;
}

// The search's convolution is centred, alike on all axes, and keeps its input's size.
static bool is_centred(const Slide *slides, int rank) {
    Slide first = slides[0];
    if (first.taps % 2 == 0 || first.taps > MAX_NATIVE_SIZE || first.dilation > MAX_NATIVE_SIZE)
        return false;
    int reach = first.taps / 2 * first.dilation;
    for (const Slide *slide = slides; slide < slides + rank; slide++)
        if (slide->taps != first.taps || slide->dilation != first.dilation || slide->stride != 1 ||
            slide->before != reach || slide->after != reach)
            return false;
    return true;
}

// From a transposed convolution's weight [in, out / groups, taps...] to the plain one's [out,
// in / groups, taps...], with each filter mirrored.
static NodeId mirror_filters(Graph *graph, NodeId weight, int groups) {
    Shape given = graph_shape(graph, weight);
    int in = given.dims[0] / groups, out = given.dims[1], taps = shape_positions(given);
    View view = view_permute(SHAPE(groups, in, out, taps), (int[]){0, 2, 1, 3});
    view_slice(&view, 3, -1, INT64_MIN, -1);
    return graph_reshape(graph, graph_view(graph, weight, view),
                         shape_join(SHAPE(groups * out, in), shape_tail(given, 2)));
}

// The variant is true for ConvTranspose.
NodeId rule_conv(Translator *t) {
    Graph *graph = t->graph;
    NodeId bias = translator_input(t, 2);
    Shape x = t->x.shape, weight = graph_shape(graph, t->inputs[1]), taps = shape_tail(weight, 2);
    int64_t groups = attribute_integer(t, "group", 1);
    bool is_transposed = t->schema->variant;
    if (!check_spatial(t))
        return NO_NODE;
    if (weight.rank != x.rank || groups < 1 || groups > INT_MAX || weight.dims[0] % groups ||
        (is_transposed ? weight.dims[0] != x.dims[1] || groups > x.dims[1]
                       : weight.dims[1] * groups != x.dims[1]))
        return REFUSE(t, "a weight of %s does not suit an input of %s with group %" PRId64,
                      shape_phrase(weight).text, shape_phrase(x).text, groups);
    Attributes attributes = {.general.groups = (int)groups};
    Slide *slides = attributes.general.slides;
    if (!read_slides(t, taps.dims, slides, is_transposed ? count_transposed : count_positions))
        return NO_NODE;
    if (!shape_equal(taps, shape_tail(weight, 2)))
        return REFUSE(t, "its kernel_shape disagrees with a weight of %s",
                      shape_phrase(weight).text);
    if (is_transposed) {
        t->inputs[1] = mirror_filters(graph, t->inputs[1], (int)groups);
        weight = graph_shape(graph, t->inputs[1]);
    }
    if (bias != NO_NODE && !shape_equal(graph_shape(graph, bias), SHAPE(weight.dims[0])))
        return REFUSE(t, "its bias has the shape %s, not [%d]",
                      shape_phrase(graph_shape(graph, bias)).text, weight.dims[0]);
    Attributes native = {
        .conv = {.filter_count = 1,
                 .filters = {{.size = slides[0].taps, .dilation = slides[0].dilation}},
                 .depthwise = groups > 1}};
    if (graph_is_native(graph, t->inputs[0]) && graph_is_native(graph, t->inputs[1]) &&
        !is_transposed && is_centred(slides, taps.rank) &&
        (groups == 1 || (groups == x.dims[1] && groups == weight.dims[0])))
        return graph_add(graph, OP_CONV, &native, t->inputs, bias == NO_NODE ? 2 : 3);
    NodeId y = graph_add(graph, OP_WINDOW_CONV, &attributes, t->inputs, 2);
    return bias == NO_NODE
               ? y
               : graph_binary(graph, FUNCTION_ADD, y, graph_along(graph, bias, 1, x.rank));
}

// The search's pools have no padding and no dilation.
static NodeId pool(Translator *t, Attributes attributes) {
    bool is_native = graph_is_native(t->graph, t->inputs[0]);
    Attributes native = {0};
    for (int axis = 0; axis < t->x.shape.rank - 2; axis++) {
        Slide slide = attributes.general.slides[axis];
        int room = t->x.shape.dims[2 + axis] - slide.taps;
        native.pool.window[axis] = slide.taps;
        native.pool.stride[axis] = slide.stride;
        is_native = is_native && slide.dilation == 1 && !slide.before && !slide.after &&
                    room >= 0 && slide.positions == room / slide.stride + 1;
    }
    if (!is_native)
        return GRAPH_ADD(t->graph, OP_WINDOW_POOL, &attributes, t->inputs[0]);
    Op op = attributes.general.reduction == REDUCE_MAX ? OP_MAX_POOL : OP_AVERAGE_POOL;
    return GRAPH_ADD(t->graph, op, &native, t->inputs[0]);
}

NodeId rule_pool(Translator *t) {
    Attributes attributes = {0};
    if (!check_spatial(t) ||
        !read_slides(t, (int[MAX_RANK]){0}, attributes.general.slides, count_positions))
        return NO_NODE;
    if (t->output_count > 1) {
        attributes.general.reduction =
            attribute_integer(t, "storage_order", 0) ? REDUCE_COLUMN_ARGMAX : REDUCE_ARGMAX;
        t->outputs[1] = GRAPH_ADD(t->graph, OP_WINDOW_POOL, &attributes, t->inputs[0]);
    }
    attributes.general.reduction =
        attribute_integer(t, "count_include_pad", 0) ? REDUCE_PADDED_MEAN : t->schema->variant;
    return pool(t, attributes);
}

NodeId rule_global_pool(Translator *t) {
    Shape size = shape_tail(t->x.shape, 2);
    if (t->x.shape.rank < 2)
        return REFUSE(t, "needs cases and channels, not the shape %s",
                      shape_phrase(t->x.shape).text);
    if (size.rank < 1 || size.rank > MAX_SPATIAL || !graph_is_native(t->graph, t->inputs[0]))
        return graph_reduce_from(t->graph, t->schema->variant, t->inputs[0], 2);
    Attributes attributes = {.general.reduction = t->schema->variant};
    for (int axis = 0; axis < size.rank; axis++)
        attributes.general.slides[axis] =
            (Slide){.taps = size.dims[axis], .stride = 1, .dilation = 1, .positions = 1};
    return pool(t, attributes);
}
