// The statements of the nodes that read codes, and their constants. layers/int8.h says what each
// constant holds.
#include "search/firmware/compiler.h"
#include "search/firmware/run.h"

#define CALL(ID, addresses, numbers) compiler_call(compiler, PROCEDURE_##ID, addresses, numbers)

enum { Y_ZERO, X_ZERO, LEFT_SHIFT, MULTIPLIERS }; // the start of a filter's scaling

// A constant whose values are yet to be written. If the graph has none, neither has it.
typedef struct {
    Address at;
    void *data;
} Blank;

// Without a name, the constant takes the number of the statement that is to come.
static Blank add_blank(Compiler *compiler, const char *name, const char *role, Element element,
                       size_t count) {
    Routine *routine = compiler->routine;
    void *data = NULL;
    if (compiler->has_values) {
        data = pool_adopt(&routine->pool, memory_new(count, element_size(element)));
        name = pool_adopt(&routine->pool,
                          name ? text_format("%s%s", name, role)
                               : text_format("%s%d", role, routine->statement_count + 1));
    }
    return (Blank){compiler_constant(compiler, name, element, SHAPE((int)count), data), data};
}

static Address add_copy(Compiler *compiler, const char *role, Element element, const void *values,
                        size_t count) {
    Blank blank = add_blank(compiler, NULL, role, element, count);
    if (blank.data)
        memcpy(blank.data, values, count * element_size(element));
    return blank.at;
}

// A damaged model may give any number here.
static int32_t nearest(double value, double limit) {
    return (int32_t)lrint(fmin(fmax(value, -limit), limit));
}

Address compile_coding(Compiler *compiler, NodeId id) {
    const Coding *coding = &compiler->codings[id];
    float values[] = {1 / coding->scale, (float)coding->zero + 128.5f};
    return add_copy(compiler, "coding", ELEMENT_FLOAT, values, COUNT_OF(values));
}

Address compile_dequantize(Compiler *compiler, NodeId id) {
    float values[] = {compiler->codings[id].scale, (float)compiler->codings[id].zero};
    Address y = compiler_variable(compiler, id, ELEMENT_FLOAT);
    CALL(DEQUANTIZE,
         ADDRESSES(y, compiler->codes[id],
                   add_copy(compiler, "coding", ELEMENT_FLOAT, values, COUNT_OF(values))),
         NUMBERS((int)shape_count(graph_shape(compiler->graph, id))));
    return y;
}

// A node that reads codes, and what is known of its first input and its output.
typedef struct {
    const Node *node;
    Address x, y;
    Shape x_shape;
    const Coding *from, *to;
} Site;

// The DSP path reads four weights at once, so up to `padding` more than there are.
static Address add_weights(Compiler *compiler, const Site *site, int padding) {
    NodeId id = site->node->inputs[1];
    const Node *weight = &compiler->graph->nodes[id];
    size_t count = shape_count(weight->shape);
    Blank blank = add_blank(compiler, weight->name, "", ELEMENT_INT8, count + padding);
    for (size_t i = 0; blank.data && i < count; i++)
        ((int8_t *)blank.data)[i] = (int8_t)coding_of_value(&compiler->codings[id], weight, i);
    return blank.at;
}

// Σ w·(q − zero) + b = Σ w·q + (b − zero·Σ w), so the layers need not subtract the zero.
static Address add_bias(Compiler *compiler, const Site *site) {
    const NodeId *ids = site->node->inputs;
    const Node *weight = &compiler->graph->nodes[ids[1]], *bias = &compiler->graph->nodes[ids[2]];
    Blank blank = add_blank(compiler, bias->name, "", ELEMENT_INT32, shape_count(bias->shape));
    int32_t *values = blank.data;
    for (size_t i = 0; values && i < shape_count(bias->shape); i++)
        values[i] = coding_of_value(&compiler->codings[ids[2]], bias, i);
    const Coding *coding = &compiler->codings[ids[1]];
    for (size_t i = 0; values && i < shape_count(weight->shape); i++)
        values[coding_channel(coding, weight->shape, i)] -=
            site->from->zero * coding_of_value(coding, weight, i);
    return blank.at;
}

static Address add_filter_scaling(Compiler *compiler, const Site *site) {
    enum { MOST_SHIFT = 16 };
    NodeId weight = site->node->inputs[1];
    int channels = site->node->shape.dims[1], shift = 0;
    Blank blank = add_blank(compiler, compiler->graph->nodes[weight].name, ".scaling",
                            ELEMENT_INT16, MULTIPLIERS + channels);
    int16_t *values = blank.data;
    if (!values)
        return blank.at;
    const float *scales = compiler->codings[weight].scales;
    double factor = 0x1p32 * site->from->scale / site->to->scale;
    for (int c = 0; c < channels; c++)
        while (shift < MOST_SHIFT && ldexp(factor * scales[c], -shift) > INT16_MAX)
            shift++;
    values[Y_ZERO] = (int16_t)site->to->zero;
    values[X_ZERO] = (int16_t)site->from->zero;
    values[LEFT_SHIFT] = (int16_t)shift;
    for (int c = 0; c < channels; c++)
        values[MULTIPLIERS + c] = (int16_t)nearest(ldexp(factor * scales[c], -shift), INT16_MAX);
    return blank.at;
}

static void compile_dense(Compiler *compiler, const Site *site, Extent e, Filter f) {
    int inputs = site->x_shape.dims[1], outputs = site->node->shape.dims[1];
    size_t terms = shape_count_from(graph_shape(compiler->graph, site->node->inputs[1]), 1);
    Address at[] = {site->y, site->x,
                    add_weights(compiler, site, (int)(round_up(terms, 4) - terms))};
    Address bias = add_bias(compiler, site), scaling = add_filter_scaling(compiler, site);
    Address columns = compiler_scratch(compiler, 4 * round_up(terms, 4) * sizeof(int16_t));
    if (f.size == 1 && e.width >= 4)
        CALL(POINTWISE_INT8, ADDRESSES(at[0], at[1], at[2], bias, scaling, columns),
             NUMBERS(inputs, outputs, e.width));
    else
        CALL(CONV_INT8, ADDRESSES(at[0], at[1], at[2], bias, scaling, columns),
             NUMBERS(inputs, outputs, e.depth, e.height, e.width, e.rank, f.size, f.dilation));
}

static void compile_depthwise(Compiler *compiler, const Site *site, Extent e, Filter f) {
    int channels = site->x_shape.dims[1], dilation = f.size > 1 ? f.dilation : 0;
    Address weight = add_weights(compiler, site, 0), scaling = add_filter_scaling(compiler, site);
    size_t planes = e.rank > 2 ? f.size : 1, rows = e.rank > 1 ? f.size : 1;
    size_t padded = (e.depth + (planes - 1) * dilation) * (e.height + (rows - 1) * dilation) *
                    (e.width + (size_t)(f.size - 1) * dilation);
    size_t bytes = 2 * sizeof(int16_t) * (2 * planes * rows * (f.size / 2 + 1) + padded + 3);
    Statement *statement;
    if (e.rank > 1)
        statement =
            CALL(DEPTHWISE_INT8,
                 ADDRESSES(site->y, site->x, weight, scaling, compiler_scratch(compiler, bytes)),
                 NUMBERS(channels, e.depth, e.height, e.width, e.rank, f.size, dilation));
    else if (f.size == 3)
        statement = CALL(THREE_TAPS_INT8, ADDRESSES(site->y, site->x, weight, scaling),
                         NUMBERS(channels, e.width, dilation));
    else
        statement =
            CALL(DEPTHWISE1D_INT8,
                 ADDRESSES(site->y, site->x, weight, scaling, compiler_scratch(compiler, bytes)),
                 NUMBERS(channels, e.width, f.size, dilation));
    statement->runs_in_place = true;
}

static void compile_conv(Compiler *compiler, const Site *site) {
    const ConvAttributes *attributes = &site->node->attributes.conv;
    Filter filter = attributes->filters[0];
    Extent extent = extent_of(site->x_shape);
    (attributes->depthwise ? compile_depthwise : compile_dense)(
        compiler, site, filter.size == 1 ? extent_flattened(extent) : extent, filter);
}

static Address add_mean_scaling(Compiler *compiler, const Site *site) {
    double window = 1;
    for (int axis = 0; axis < site->x_shape.rank - 2; axis++)
        window *= site->node->attributes.pool.window[axis];
    int32_t values[] = {nearest(-16 * window * site->from->zero, INT32_MAX),
                        nearest(0x1p28 * site->from->scale / site->to->scale / window, INT32_MAX),
                        site->to->zero};
    return add_copy(compiler, "scaling", ELEMENT_INT32, values, COUNT_OF(values));
}

static void compile_pool(Compiler *compiler, const Site *site) {
    bool takes_max = site->node->op == OP_MAX_POOL;
    int channels = site->x_shape.dims[1];
    Address scaling = takes_max ? (Address){0} : add_mean_scaling(compiler, site);
    Extent from, to;
    extents_of_pool(site->x_shape, site->node->shape, &from, &to);
    if (from.rank > 1 || from.width == to.width)
        CALL(POOL_INT8, ADDRESSES(site->y, site->x, scaling),
             NUMBERS(channels, from.depth, from.height, from.width, to.depth, to.height, to.width));
    else if (takes_max)
        CALL(MAX1D_INT8, ADDRESSES(site->y, site->x), NUMBERS(channels, from.width, to.width));
    else
        CALL(MEAN1D_INT8, ADDRESSES(site->y, site->x, scaling),
             NUMBERS(channels, from.width, to.width));
}

static void compile_add(Compiler *compiler, const Site *site) {
    const Coding *a = site->from, *b = &compiler->codings[site->node->inputs[1]];
    Address other = compiler_codes(compiler, site->node->inputs[1]);
    int32_t for_a = nearest(0x1p16 * a->scale / site->to->scale, 0x1p21);
    int32_t for_b = nearest(0x1p16 * b->scale / site->to->scale, 0x1p21);
    int32_t values[] = {for_a, for_b, -for_a * a->zero - for_b * b->zero, site->to->zero};
    Address scaling = add_copy(compiler, "scaling", ELEMENT_INT32, values, COUNT_OF(values));
    CALL(ADD_INT8, ADDRESSES(site->y, site->x, other, scaling),
         NUMBERS((int)shape_count(site->x_shape)))
        ->runs_in_place = true;
}

// Most batch norms have been folded into a filter, but one that follows a pool cannot be.
static void compile_norm(Compiler *compiler, const Site *site) {
    int channels = site->x_shape.dims[1];
    Blank scaling = add_blank(compiler, NULL, "scaling", ELEMENT_INT32, 1 + 2 * (size_t)channels);
    int32_t *values = scaling.data;
    for (int c = 0; values && c < channels; c++) {
        enum { SCALE = 1, SHIFT, MEAN, VARIANCE, INPUTS };
        double own[INPUTS];
        for (int i = SCALE; i < INPUTS; i++)
            own[i] = compiler->graph->nodes[site->node->inputs[i]].initial.values[c];
        double slope = own[SCALE] / sqrt(own[VARIANCE] + NORM_EPSILON),
               unit = 0x1p12 / site->to->scale;
        int32_t factor = nearest(unit * slope * site->from->scale, 0x1p22);
        values[0] = site->to->zero;
        values[1 + 2 * c] = factor;
        values[2 + 2 * c] = nearest(
            unit * (own[SHIFT] - slope * own[MEAN]) - (double)factor * site->from->zero, 0x1p30);
    }
    CALL(NORM_INT8, ADDRESSES(site->y, site->x, scaling.at),
         NUMBERS(channels, (int)shape_positions(site->x_shape)))
        ->runs_in_place = true;
}

static void compile_activation(Compiler *compiler, const Site *site) {
    Blank table = add_blank(compiler, NULL, "table", ELEMENT_INT8, 256);
    for (int code = INT8_MIN; table.data && code <= INT8_MAX; code++) {
        float x = (float)(code - site->from->zero) * site->from->scale;
        float y = routine_activate(site->node->attributes.activation, x);
        ((int8_t *)table.data)[code - INT8_MIN] =
            (int8_t)clamp(nearest(y / site->to->scale, 256) + site->to->zero, INT8_MIN, INT8_MAX);
    }
    CALL(LOOK_UP, ADDRESSES(site->y, site->x, table.at), NUMBERS((int)shape_count(site->x_shape)))
        ->runs_in_place = true;
}

static void compile_linear(Compiler *compiler, const Site *site) {
    int outputs = site->node->shape.dims[1];
    Address weight = add_weights(compiler, site, 0), bias = add_bias(compiler, site);
    Address scales = add_copy(compiler, "scales", ELEMENT_FLOAT,
                              compiler->codings[site->node->inputs[2]].scales, outputs);
    CALL(LINEAR_INT8, ADDRESSES(site->y, site->x, weight, bias, scales),
         NUMBERS(site->x_shape.dims[1], outputs));
}

// A layer without codes of its own writes those of the ReLU that reads it. Their range begins at 0,
// so saturation does the ReLU's work.
static NodeId coded_result(const Compiler *compiler, NodeId id) {
    NodeId reader = id;
    while (!compiler->codings[id].as && (!compiler->graph->nodes[reader].input_count ||
                                         compiler->graph->nodes[reader].inputs[0] != id))
        reader++;
    return reader;
}

void compile_integer_node(Compiler *compiler, NodeId id) {
    const Node *node = &compiler->graph->nodes[id];
    Site site = {.node = node,
                 .x = compiler_codes(compiler, node->inputs[0]),
                 .x_shape = graph_shape(compiler->graph, node->inputs[0]),
                 .from = &compiler->codings[node->inputs[0]]};
    if (node->op == OP_FLATTEN) {
        compiler->codes[id] = site.x;
    } else if (node->op == OP_GEMM) {
        site.y = compiler->floats[id] = compiler_variable(compiler, id, ELEMENT_FLOAT);
        compile_linear(compiler, &site);
    } else {
        NodeId result = coded_result(compiler, id);
        site.to = &compiler->codings[result];
        site.y = compiler->codes[result] = compiler_variable(compiler, id, ELEMENT_INT8);
        (node->op == OP_CONV         ? compile_conv
         : node->op == OP_ADD        ? compile_add
         : node->op == OP_BATCH_NORM ? compile_norm
         : node->op == OP_ACTIVATION ? compile_activation
                                     : compile_pool)(compiler, &site);
    }
}
