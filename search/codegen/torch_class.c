#include "search/codegen/torch_class.h"

#include "search/codegen/torch_layers.h"

#include <stdlib.h>

// How tightly an expression binds in Python, from the loosest to the tightest.
typedef enum { BINDS_AS_SUM, BINDS_AS_PRODUCT, BINDS_AS_NAME } Binding;

typedef struct TorchTerm {
    const char *code; // NULL until the node is written
    Binding binding;
} Term;

// The ops that are written as Python's operators. The sign is 0 for all others.
static const struct {
    char sign;
    Binding binding;
    const char *neutral; // the function that fills an operand so that it changes nothing
} operators[OP_COUNT] = {
    [OP_ADD] = {.sign = '+', .binding = BINDS_AS_SUM, .neutral = "zeros"},
    [OP_SUB] = {.sign = '-', .binding = BINDS_AS_SUM, .neutral = "zeros"},
    [OP_MUL] = {.sign = '*', .binding = BINDS_AS_PRODUCT, .neutral = "ones"},
};

#define FORMAT(class, ...) ((const char *)pool_adopt(&(class)->pool, text_format(__VA_ARGS__)))

static const Node *node_at(const TorchClass *class, NodeId id) {
    return &class->network->graph.nodes[id];
}

static bool is_operator(const TorchClass *class, NodeId id) {
    return operators[node_at(class, id)->op].sign != 0;
}

// The next node after `id` that `forward` has to compute, or NO_NODE if the span has no more.
static NodeId next_step(const TorchClass *class, NodeId id, Span span) {
    while (++id <= span.to)
        if (op_info(node_at(class, id)->op) && !torch_is_weight(&class->network->graph, id))
            return id;
    return NO_NODE;
}

// Reserves a name. If it is in use already, the node's id is added to it.
static const char *take_name(TorchClass *class, Labels *taken, const char *name, NodeId id) {
    while (labels_find(taken, name) >= 0)
        name = FORMAT(class, "%s_%d", name, id);
    labels_intern(taken, name);
    return name;
}

void torch_class_begin(TorchClass *class, const char *name) {
    int count = class->network->graph.count;
    class->terms = POOL_NEW(&class->pool, Term, count);
    class->readers = POOL_NEW(&class->pool, int, count);
    // Nodes that the output does not need count too, since the state_dict has their weights.
    for (NodeId id = 0; id <= class->network->output; id++)
        for (int i = 0; i < node_at(class, id)->input_count; i++)
            class->readers[node_at(class, id)->inputs[i]]++;
    listing_open(&class->forward);
    fprintf(class->file,
            "class %s(nn.Module):\n"
            "    def __init__(self):\n"
            "        super().__init__()\n",
            name);
}

void torch_class_set_value(TorchClass *class, NodeId id, const char *code) {
    class->terms[id] = (Term){.code = FORMAT(class, "%s", code), .binding = BINDS_AS_NAME};
}

const char *torch_class_value(const TorchClass *class, NodeId id) {
    return class->terms[id].code;
}

// A node's expression, in brackets unless it binds at least as tightly as `least`.
static const char *bracket(TorchClass *class, NodeId id, Binding least) {
    Term term = class->terms[id];
    return term.binding >= least ? term.code : FORMAT(class, "(%s)", term.code);
}

const char *torch_class_receiver(TorchClass *class, NodeId id) {
    return bracket(class, id, BINDS_AS_NAME);
}

// Returns the values of a parameter in all the stores, one after another, or NULL on failure.
static float *read_stacked(TorchClass *class, const Node *parameter, const Store *stores, int count,
                           Error *error) {
    size_t each = shape_count(parameter->shape);
    float *values = POOL_NEW(&class->pool, float, each *count);
    for (int i = 0; i < count; i++) {
        const Tensor *tensor = store_expect(&stores[i], parameter, error);
        if (!tensor)
            return NULL;
        float *part = store_read(&stores[i], tensor, PLANE_VALUE);
        memcpy(values + i * each, part, each * sizeof(float));
        free(part);
    }
    return values;
}

// Replaces the first of `count` rows by their mean. The sum is in double precision, so that the
// mean of equal values is exactly that value.
static void average_rows(float *values, int count, size_t length) {
    for (size_t i = 0; i < length; i++) {
        double sum = values[i];
        for (int row = 1; row < count; row++)
            sum += values[row * length + i];
        values[i] = (float)(sum / count);
    }
}

// Registers a parameter that the operator `reader` reads. Its attribute is named after the scope
// and the last part of its own name, so that "input.mean" becomes input_mean.
static void register_operand(TorchClass *class, NodeId reader, NodeId id, Shape shape,
                             const float *values) {
    const Node *parameter = node_at(class, id);
    const char *dot = strrchr(parameter->name, '.');
    const char *name = FORMAT(class, "%s_%s", network_scope(class->network, reader)->name,
                              dot ? dot + 1 : parameter->name);
    name = take_name(class, &class->attributes, name, id);
    Phrase sizes = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        phrase_list(&sizes, phrase_format("%d", shape.dims[axis]).text);
    const char *tensor =
        FORMAT(class, "torch.%s(%s)", operators[node_at(class, reader)->op].neutral,
               shape.rank ? sizes.text : "()");
    if (parameter->group == GROUP_STATISTICS)
        fprintf(class->file, "        self.register_buffer(\"%s\", %s)\n", name, tensor);
    else
        fprintf(class->file, "        self.%s = nn.Parameter(%s)\n", name, tensor);
    npz_add_floats(class->weights, FORMAT(class, "%s%s", class->key_prefix, name), shape, values);
    torch_class_set_value(class, id, FORMAT(class, "self.%s", name));
}

// The shape [count, 1..., shape...], which has one axis more than `rank`.
static Shape stack_shape(Shape shape, int count, int rank) {
    Shape front = SHAPE(count);
    while (front.rank + shape.rank <= rank)
        front.dims[front.rank++] = 1;
    return shape_join(front, shape);
}

bool torch_class_add_operands(TorchClass *class, Span span, const Store *stores, int count,
                              Merge merge, Error *error) {
    for (NodeId id = span.from + 1; id <= span.to; id++) {
        const Node *node = node_at(class, id);
        for (int i = 0; is_operator(class, id) && i < node->input_count; i++) {
            const Node *input = node_at(class, node->inputs[i]);
            if (input->op != OP_PARAMETER || class->terms[node->inputs[i]].code)
                continue;
            float *values = read_stacked(class, input, stores, count, error);
            if (!values)
                return false;
            Shape shape = input->shape;
            if (merge == MERGE_STACK)
                shape = stack_shape(shape, count, node->shape.rank);
            else
                average_rows(values, count, shape_count(shape));
            register_operand(class, id, node->inputs[i], shape, values);
        }
    }
    return true;
}

// True if anything else reads the weight, or the parameter that it is a transpose of.
static bool is_shared(const TorchClass *class, NodeId id) {
    const Node *node = node_at(class, id);
    return class->readers[id] > 1 ||
           (node->op == OP_TRANSPOSE && is_shared(class, node->inputs[0]));
}

// Why `forward` cannot give a node its inputs, or NULL if it can. The graph is built for one case
// and the module runs on many, so the cases must stay alone on the first axis of every value.
static const char *find_obstacle(const TorchClass *class, NodeId id, Span span) {
    const Node *node = node_at(class, id);
    bool reads_cases = false;
    for (int i = 0; i < node->input_count; i++) {
        NodeId from = node->inputs[i];
        const Node *input = node_at(class, from);
        if (torch_is_weight(&class->network->graph, from)) {
            if (is_operator(class, id) && input->op != OP_PARAMETER)
                return "it reads a transposed parameter";
            if (!is_operator(class, id) && i == 0)
                return "its first input is a parameter";
            if (!is_operator(class, id) && is_shared(class, from))
                return "it shares a weight with another node";
        } else if (from < span.from || (from > span.from && !op_info(input->op))) {
            return "it reads a constant, a second input, or a value from an earlier stage";
        } else if (is_operator(class, id) && input->shape.rank < node->shape.rank) {
            return "it broadcasts the axis of cases";
        } else {
            reads_cases = true;
        }
    }
    if (!reads_cases)
        return "it reads only parameters";
    return node->shape.dims[0] == 1 ? NULL : "it broadcasts the axis of cases";
}

static bool check_inputs(const TorchClass *class, NodeId id, Span span, Error *error) {
    const char *obstacle = find_obstacle(class, id, span);
    return !obstacle || torch_refuse(node_at(class, id), obstacle, error);
}

// Python groups equal operators from the left, so only a right operand needs brackets among them.
static void write_operator(TorchClass *class, NodeId id) {
    const Node *node = node_at(class, id);
    Binding binding = operators[node->op].binding;
    const char *left = bracket(class, node->inputs[0], binding);
    const char *right = bracket(class, node->inputs[1], binding + 1);
    class->terms[id] =
        (Term){.code = FORMAT(class, "%s %c %s", left, operators[node->op].sign, right),
               .binding = binding};
}

// Returns the last node of the run that begins at `id`. An operator is never part of a longer run.
static NodeId end_of_run(const TorchClass *class, NodeId id, Span span) {
    for (NodeId next; (next = next_step(class, id, span)) != NO_NODE; id = next)
        if (is_operator(class, id) || is_operator(class, next) ||
            node_at(class, next)->inputs[0] != id || class->readers[id] > 1 ||
            network_scope(class->network, next) != network_scope(class->network, id))
            break;
    return id;
}

// Writes the line of __init__ for one layer, or for an nn.Sequential of several.
static void write_attribute(FILE *file, const char *name, const TorchLayer *layers, int count) {
    size_t columns = fprintf(file, "        self.%s = ", name);
    for (int i = 0; i < count; i++)
        columns += strlen(layers[i].code) + (i ? strlen(", ") : strlen("nn.Sequential()"));
    if (count == 1) {
        fprintf(file, "%s\n", layers[0].code);
    } else if (columns <= LISTING_COLUMNS) {
        for (int i = 0; i < count; i++)
            fprintf(file, "%s%s", i ? ", " : "nn.Sequential(", layers[i].code);
        fputs(")\n", file);
    } else {
        fputs("nn.Sequential(\n", file);
        for (int i = 0; i < count; i++)
            fprintf(file, "            %s,\n", layers[i].code);
        fputs("        )\n", file);
    }
}

// Within an nn.Sequential, a key includes the layer's position, as in "c1_left.0.weight".
static void save_attribute(TorchClass *class, const char *name, const TorchLayer *layers,
                           int count) {
    for (int i = 0; i < count; i++) {
        const char *path = count > 1 ? FORMAT(class, "%s.%d", name, i) : name;
        const TorchTensor *tensors = layers[i].tensors;
        for (const TorchTensor *t = tensors; t < tensors + layers[i].tensor_count; t++)
            npz_add_floats(class->weights,
                           FORMAT(class, "%s%s.%s", class->key_prefix, path, t->key), t->shape,
                           t->values);
    }
}

// Makes the layers from `first` to `last` an attribute, and a call of it the value of `last`.
static bool write_run(TorchClass *class, NodeId first, NodeId last, Span span, const char *name,
                      Error *error) {
    Pool pool = {0};
    TorchLayer *layers = POOL_NEW(&pool, TorchLayer, last - first + 1);
    int count = 0;
    bool ok = true;
    for (NodeId id = first; ok && id != NO_NODE && id <= last; id = next_step(class, id, span))
        ok = torch_layer_make(&layers[count++], &class->network->graph, id, class->store, &pool,
                              error) &&
             check_inputs(class, id, span, error);
    if (ok) {
        name = take_name(class, &class->attributes, name, last);
        write_attribute(class->file, name, layers, count);
        save_attribute(class, name, layers, count);
        const char *argument = torch_class_value(class, node_at(class, first)->inputs[0]);
        torch_class_set_value(class, last, FORMAT(class, "self.%s(%s)", name, argument));
    }
    pool_free(&pool);
    return ok;
}

// Writes a statement that keeps a node's value in a variable, with the shape of one case beside it.
static void assign(TorchClass *class, NodeId id, const char *name) {
    name = take_name(class, &class->variables, name, id);
    fprintf(class->forward.file, "        %s = %s  # %s\n", name, torch_class_value(class, id),
            shape_phrase(shape_tail(node_at(class, id)->shape, 1)).text);
    torch_class_set_value(class, id, name);
}

// A value that is read once is written where it is read, and others get a variable. So does the
// result of a scope that is more than one run, which gives each cell a line of its own.
bool torch_class_add_nodes(TorchClass *class, Span span, Error *error) {
    int number = 0; // of the current run or operator within its scope
    for (NodeId first = next_step(class, span.from, span); first != NO_NODE;) {
        const Scope *scope = network_scope(class->network, first);
        NodeId last = end_of_run(class, first, span), next = next_step(class, last, span);
        bool ends_scope = next == NO_NODE || network_scope(class->network, next) != scope;
        bool is_one_run = number == 0 && ends_scope && !is_operator(class, first);
        const char *name = is_one_run ? scope->name : FORMAT(class, "%s_%d", scope->name, number);
        if (is_operator(class, first) ? !check_inputs(class, first, span, error)
                                      : !write_run(class, first, last, span, name, error))
            return FAIL_IN(error, "%s", scope->name);
        if (is_operator(class, first))
            write_operator(class, first);
        if (last != span.to && (class->readers[last] != 1 || (ends_scope && !is_one_run)))
            assign(class, last, ends_scope ? scope->name : name);
        number = ends_scope ? 0 : number + 1;
        first = next;
    }
    return true;
}

bool torch_class_end(TorchClass *class, const char *docstring, const char *result, Error *error) {
    bool ok = listing_close(&class->forward, error) && result;
    if (ok) {
        fputs("\n    def forward(self, x):\n", class->file);
        if (docstring)
            fprintf(class->file, "        \"\"\"%s\"\"\"\n", docstring);
        fprintf(class->file, "%s        return %s\n", class->forward.bytes.data, result);
    }
    free(class->forward.bytes.data);
    labels_free(&class->attributes);
    labels_free(&class->variables);
    pool_free(&class->pool);
    return ok;
}
