// Recurrent layers and dropout. A layer is ONNX's RNN, GRU or LSTM, so it is saved as that. The
// library's own operators add only what ONNX lacks: parameters whose shapes follow the input's, and
// masks that are drawn in training.
#include "lib/handles.h"
#include "nn/onnx/rules.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_LAYERS = 256, MAX_WIDTH = 65536, PARAMETER_COUNT = 4 };

static const char *const cell_names[] = {
    [UNIT_TANH] = "rnn", [UNIT_RELU] = "rnn_relu", [UNIT_GRU] = "gru", [UNIT_LSTM] = "lstm", NULL};
static const char *const cell_operators[] = {
    [UNIT_TANH] = "RNN", [UNIT_RELU] = "RNN", [UNIT_GRU] = "GRU", [UNIT_LSTM] = "LSTM"};

// Its outputs are the parameters of one direction, in the order of add_parameters.
NodeId rule_recurrent_parameters(Translator *t) {
    Unit unit = (Unit)attribute_integer(t, "cell", 0);
    int width = (int)attribute_integer(t, "hidden_size", 0), rows = UNIT_GATES(unit) * width;
    int in = t->x.shape.dims[2];
    int64_t wanted = attribute_integer(t, "residual_size", in);
    if (t->x.shape.rank != 3)
        return REFUSE(t, "a sequence has 3 axes and a step 2, which its input does not");
    if (wanted != in)
        return REFUSE(t, "a residual layer needs as many inputs as outputs, not %d and %d", in,
                      (int)wanted);
    float *bias = POOL_NEW(&t->pool, float, rows);
    recurrence_first_bias(unit, width, attribute_real(t, "forget_bias", 0), bias);
    Initial weight = {.spread = 1 / sqrtf((float)width)}; // as in PyTorch
    const Initial initials[PARAMETER_COUNT] = {weight, weight, {.values = bias}, {0}};
    const Shape shapes[] = {SHAPE(rows, in), SHAPE(rows, width), SHAPE(rows), SHAPE(rows)};
    for (int i = 0; i < PARAMETER_COUNT; i++)
        t->outputs[i] = graph_parameter(t->graph, t->operation->output[i], shapes[i], GROUP_WEIGHTS,
                                        initials[i]);
    return t->outputs[0];
}

NodeId rule_dropout(Translator *t) {
    NodeId mask = dropout_mask(t, attribute_real(t, "ratio", 0));
    return mask == NO_NODE ? t->inputs[0]
                           : graph_binary(t->graph, FUNCTION_MUL, t->inputs[0], mask);
}

// After a failure it adds nothing, so only `ok` needs a check.
typedef struct {
    Program *program;
    const char *prefix;
    NasRecurrent layer;
    Unit unit;
    int directions;
    Operation *last;
    bool ok;
    Error *error;
} Builder;

#define TEXT(builder, ...) \
    ((const char *)pool_adopt(&(builder)->program->pool, text_format(__VA_ARGS__)))

static void add_named(Builder *b, const char *domain, const char *type, const char *const *inputs,
                      const char *const *outputs, const char *attributes) {
    b->ok = b->ok &&
            program_add_described(b->program, domain, type, inputs, outputs, attributes, b->error);
    if (b->ok)
        b->last = b->program->operations[b->program->operation_count - 1];
}

static const char *new_name(Builder *b, const char *stem) {
    return TEXT(b, "%s/%s_%zu", b->prefix, stem, b->program->operation_count);
}

// Returns the name of its output.
static const char *add(Builder *b, const char *type, const char *const *inputs,
                       const char *attributes) {
    const char *name = new_name(b, type);
    add_named(b, NULL, type, inputs, NAS_NAMES(name), attributes);
    return name;
}

static const char *integers(Builder *b, const char *list) {
    return add(b, "Constant", NULL, TEXT(b, "value_ints=%s", list));
}

// Not as text, which would follow the locale.
static void add_real(Builder *b, const char *name, double value) {
    if (b->ok)
        program_add_attribute(b->program, b->last, name, ATTRIBUTE_TYPE(FLOAT))->f = (float)value;
}

static void add_dropout(Builder *b, const char *name, const char *input, double rate) {
    add_named(b, EXTENSION_DOMAIN, "Dropout", NAS_NAMES(input), NAS_NAMES(name), NULL);
    add_real(b, "ratio", rate);
}

static bool check_rate(double rate, const char *what, Error *error) {
    return (rate >= 0 && (float)rate < 1) ||
           FAIL(error, "the %s must be at least 0 and below 1, not %g", what, rate);
}

static bool yields(const Program *program, const char *name) {
    for (size_t i = 0; i < program->operation_count; i++)
        if (text_equal(program->operations[i]->op_type, RECURRENT_PARAMETERS) &&
            text_equal(program->operations[i]->output[0], name))
            return true;
    return false;
}

// Gives one direction's W, R and B. An earlier layer of the same prefix may have made the
// parameters.
static void add_parameters(Builder *b, const char *x, int level, int direction,
                           const char *tensors[3]) {
    static const char *const fields[] = {"i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias"};
    const char *names[PARAMETER_COUNT + 1] = {0};
    for (int i = 0; i < PARAMETER_COUNT; i++)
        names[i] = TEXT(b, "%s.%d.%s%s", b->prefix, level, direction ? "reverse." : "", fields[i]);
    if (!yields(b->program, names[0])) {
        Phrase attributes = phrase_format("cell=%d hidden_size=%d", b->unit, b->layer.width);
        if (b->layer.residual)
            phrase_append(&attributes, " residual_size=%d", b->directions * b->layer.width);
        add_named(b, EXTENSION_DOMAIN, RECURRENT_PARAMETERS, NAS_NAMES(x), names, attributes.text);
        add_real(b, "forget_bias", b->layer.forget_bias);
    }
    names[2] = add(b, "Concat", NAS_NAMES(names[2], names[3]), "axis=0");
    const char *first_axis = integers(b, "0");
    for (int i = 0; i < 3; i++)
        tensors[i] = add(b, "Unsqueeze", NAS_NAMES(names[i], first_axis), NULL);
}

// A level's part of a state; "" for a state that is not given.
static const char *start_of(Builder *b, const char *state, int level) {
    if (!state || !state[0] || b->layer.layers == 1)
        return or_empty(state);
    // The last level takes all the rest, so that a state with too many levels is refused.
    int end = level == b->layer.layers - 1 ? INT32_MAX : (level + 1) * b->directions;
    const char *starts = integers(b, text_of_number(level * b->directions).text);
    const char *ends = integers(b, text_of_number(end).text);
    return add(b, "Slice", NAS_NAMES(state, starts, ends), NULL);
}

// From x to y, both with steps first. `finals` gets the level's last states.
static const char *add_level(Builder *b, const char *x, int level, const char *const starts[2],
                             const char *finals[2]) {
    const char *tensors[2][3], *inputs[8] = {x, [4] = ""}, *outputs[4] = {0};
    for (int direction = 0; direction < b->directions; direction++)
        add_parameters(b, x, level, direction, tensors[direction]);
    for (int i = 0; i < 3; i++)
        inputs[1 + i] = b->directions == 1
                            ? tensors[0][i]
                            : add(b, "Concat", NAS_NAMES(tensors[0][i], tensors[1][i]), "axis=0");
    for (int i = 0; i < UNIT_STATES(b->unit); i++) {
        inputs[5 + i] = start_of(b, starts[i], level);
        finals[i] = outputs[1 + i] = new_name(b, i ? "c" : "h");
    }
    outputs[0] = new_name(b, "y");
    Phrase attributes = phrase_format("hidden_size=%d direction=%s", b->layer.width,
                                      b->directions == 2 ? "bidirectional" : "forward");
    if (b->unit == UNIT_GRU)
        phrase_append(&attributes, " linear_before_reset=1");
    if (b->unit == UNIT_RELU)
        phrase_append(&attributes, " activations=Relu%s", b->directions == 2 ? ",Relu" : "");
    add_named(b, NULL, cell_operators[b->unit], inputs, outputs, attributes.text);
    if (b->ok && b->layer.zoneout) { // it comes last, where saving takes it off again
        b->last->domain = EXTENSION_DOMAIN;
        add_real(b, "zoneout", b->layer.zoneout);
    }
    // By way of cases first, which the fused layer yields.
    const char *y = add(b, "Transpose", NAS_NAMES(outputs[0]), "perm=2,0,1,3");
    const char *shape = integers(b, TEXT(b, "0,0,%d", b->directions * b->layer.width));
    y = add(b, "Transpose", NAS_NAMES(add(b, "Reshape", NAS_NAMES(y, shape), NULL)), "perm=1,0,2");
    return b->layer.residual ? add(b, "Add", NAS_NAMES(x, y), NULL) : y;
}

// Copies a list that may be short or NULL.
static bool read_names(const char *const *given, const char **names, int most, const char *what,
                       Error *error) {
    for (int i = 0; given && given[i]; i++) {
        if (i == most)
            return FAIL(error, "this cell has only %d %s", most, what);
        names[i] = given[i];
    }
    return true;
}

static bool open_builder(Builder *b, bool is_step) {
    NasRecurrent *layer = &b->layer;
    int unit = text_find(cell_names, or_empty(layer->cell));
    if (unit < 0)
        return FAIL(b->error, "it needs one of the cells %s", phrase_of_words(cell_names).text);
    b->unit = unit;
    b->directions = layer->bidirectional ? 2 : 1;
    layer->layers += layer->layers == 0;
    if (layer->width < 1 || layer->width > MAX_WIDTH)
        return FAIL(b->error, "the width must be from 1 to %d, not %d", MAX_WIDTH, layer->width);
    if (layer->layers < 1 || layer->layers > MAX_LAYERS)
        return FAIL(b->error, "it can have 1 to %d layers, not %d", MAX_LAYERS, layer->layers);
    if (!isfinite((float)layer->forget_bias) || (layer->forget_bias && unit != UNIT_LSTM))
        return FAIL(b->error, "only an lstm has a forget_bias, which must be finite");
    if (is_step && layer->bidirectional)
        return FAIL(b->error, "a single step cannot be bidirectional");
    if (b->program->opset < 13)
        return FAIL(b->error, "it needs opset 13 or later, not %d", b->program->opset);
    return check_rate(layer->dropout, "dropout", b->error) &&
           check_rate(layer->zoneout, "zoneout", b->error);
}

static bool add_stack(Builder *b, bool is_step, const char *input, const char *const *states,
                      const char *const *outputs) {
    const char *starts[2] = {0}, *names[3] = {0}, *finals[2][MAX_LAYERS + 1] = {0};
    if (!open_builder(b, is_step) || !import_text(input, "input", b->error) ||
        !read_names(states, starts, UNIT_STATES(b->unit), "state(s)", b->error) ||
        !read_names(outputs, names, 1 + UNIT_STATES(b->unit), "outputs", b->error) ||
        !import_text(names[0], "output", b->error))
        return false;
    const char *order = b->layer.time_first ? "perm=0,1,2" : "perm=1,0,2";
    const char *x = is_step ? add(b, "Unsqueeze", NAS_NAMES(input, integers(b, "0")), NULL)
                            : add(b, "Transpose", NAS_NAMES(input), order);
    for (int level = 0; level < b->layer.layers; level++) {
        const char *last[2] = {0}, *kept = x;
        if (level > 0 && b->layer.dropout)
            add_dropout(b, kept = new_name(b, "Dropout"), x, b->layer.dropout);
        x = add_level(b, kept, level, starts, last);
        finals[0][level] = last[0], finals[1][level] = last[1];
    }
    if (is_step)
        add_named(b, NULL, "Squeeze", NAS_NAMES(x, integers(b, "0")), NAS_NAMES(names[0]), NULL);
    else
        add_named(b, NULL, "Transpose", NAS_NAMES(x), NAS_NAMES(names[0]), order);
    for (int i = 0; i < 2; i++)
        if (or_empty(names[1 + i])[0])
            add_named(b, NULL, "Concat", finals[i], NAS_NAMES(names[1 + i]), "axis=0");
    return b->ok;
}

static bool add_recurrent(NasGraph *graph, const char *prefix, NasRecurrent layer, bool is_step,
                          const char *input, const char *const *states,
                          const char *const *outputs) {
    if (!graph_is_sound(graph))
        return false;
    Builder builder = {.program = &graph->program,
                       .prefix = prefix,
                       .layer = layer,
                       .ok = true,
                       .error = ERROR_OF(graph)};
    return graph_conclude(graph, import_text(prefix, "recurrent layer's prefix", builder.error) &&
                                     (add_stack(&builder, is_step, input, states, outputs) ||
                                      FAIL_IN(builder.error, "the layer '%.200s'", prefix)));
}

bool nas_graph_recurrent(NasGraph *graph, const char *prefix, NasRecurrent layer, const char *input,
                         const char *const *states, const char *const *outputs) {
    return add_recurrent(graph, prefix, layer, false, input, states, outputs);
}

bool nas_graph_recurrent_step(NasGraph *graph, const char *prefix, NasRecurrent layer,
                              const char *input, const char *const *states,
                              const char *const *outputs) {
    return add_recurrent(graph, prefix, layer, true, input, states, outputs);
}

bool nas_graph_dropout(NasGraph *graph, const char *name, const char *input, double rate) {
    if (!graph_is_sound(graph))
        return false;
    Builder builder = {.program = &graph->program, .error = ERROR_OF(graph)};
    builder.ok = check_rate(rate, "dropout", builder.error);
    add_dropout(&builder, name, input, rate);
    return graph_conclude(graph, builder.ok);
}
