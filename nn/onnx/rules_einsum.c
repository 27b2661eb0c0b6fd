// Einsum, as a chain of batched matrix products, from left to right.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

// Labels are numbered in the order of an output that the equation leaves implicit: the axes of the
// ellipsis, then A to Z, then a to z.
enum { LETTERS = 26, LABELS = MAX_RANK + 2 * LETTERS };

typedef uint64_t LabelSet;
#define LABEL_BIT(label) ((LabelSet)1 << (label))

// One side of the equation's arrow, or one term of it.
typedef struct {
    int count, labels[MAX_RANK];
    LabelSet set;
} Subscripts;

// A tensor whose axes are known by their labels. A label that is repeated has the sum of its axes'
// strides, which selects the diagonal, and one that is broadcast has the stride 0.
typedef struct {
    NodeId node;
    LabelSet set;
    ptrdiff_t strides[LABELS];
} Factor;

typedef struct {
    Translator *t;
    const char *text; // what is left to read of the equation
    int sizes[LABELS], uses[LABELS];
    int ellipsis; // the most axes that it stands for
} Equation;

static void add_label(Translator *t, Subscripts *subscripts, int label) {
    if (subscripts->count == MAX_RANK)
        REFUSE(t, "a result has more than %d axes", MAX_RANK);
    else
        subscripts->labels[subscripts->count++] = label;
    subscripts->set |= LABEL_BIT(label);
}

static int label_of(char letter) {
    return letter >= 'A' && letter <= 'Z'   ? MAX_RANK + letter - 'A'
           : letter >= 'a' && letter <= 'z' ? MAX_RANK + LETTERS + letter - 'a'
                                            : -1;
}

// Reads a term. An input's ellipsis stands for the axes that its letters leave over; ANY_RANK means
// the output.
static Subscripts read_term(Equation *e, int rank) {
    size_t length = strcspn(e->text, ",-");
    const char *end = e->text + length, *dots = memmem(e->text, length, "...", 3);
    int64_t hidden = rank == ANY_RANK ? e->ellipsis : rank - ((int64_t)length - 3);
    Subscripts term = {0};
    for (; e->text < end; e->text += e->text == dots ? 3 : 1) {
        int label = label_of(*e->text);
        if (label >= 0)
            add_label(e->t, &term, label);
        else if (e->text != dots)
            REFUSE(e->t, "its equation may hold only letters, commas, '...' and '->'");
        for (int axis = 0; e->text == dots && axis < MAX_RANK; axis++)
            if (axis >= MAX_RANK - hidden)
                add_label(e->t, &term, axis);
    }
    if (rank != ANY_RANK && term.count != rank)
        REFUSE(e->t, "a term of its equation does not suit an input with %d axes", rank);
    else if (dots)
        e->ellipsis = MAX(e->ellipsis, (int)hidden);
    return term;
}

static Factor label_axes(const Graph *graph, NodeId node, Subscripts subscripts) {
    Factor factor = {node, subscripts.set};
    View whole = view_whole(graph_shape(graph, node));
    for (int axis = 0; axis < whole.shape.rank; axis++)
        if (whole.shape.dims[axis] != 1)
            factor.strides[subscripts.labels[axis]] += whole.strides[axis];
    return factor;
}

static Factor read_input(Equation *e, NodeId node) {
    Shape shape = graph_shape(e->t->graph, node);
    Subscripts term = read_term(e, shape.rank);
    for (int axis = 0; axis < shape.rank && !e->t->graph->failed; axis++) {
        int label = term.labels[axis], size = shape.dims[axis];
        if (!e->uses[label]++ || e->sizes[label] == 1)
            e->sizes[label] = size;
        else if (size != 1 && size != e->sizes[label])
            REFUSE(e->t, "one label has the sizes %d and %d", e->sizes[label], size);
    }
    return label_axes(e->t->graph, node, term);
}

static Subscripts read_output(Equation *e) {
    Subscripts output = {0};
    if (strncmp(e->text, "->", 2) == 0) {
        e->text += 2;
        output = read_term(e, ANY_RANK);
    } else {
        for (int label = 0; label < LABELS; label++)
            if (label < MAX_RANK ? e->uses[label] > 0 : e->uses[label] == 1)
                add_label(e->t, &output, label);
    }
    if (*e->text)
        REFUSE(e->t, "its equation does not have one term for each input");
    for (int axis = 0; axis < output.count; axis++)
        if (!e->uses[output.labels[axis]] || __builtin_popcountll(output.set) != output.count)
            REFUSE(e->t, "each label of its output must be in an input, and be given once");
    return output;
}

// The labels of three sets, one set after another.
static Subscripts in_order(Translator *t, LabelSet first, LabelSet second, LabelSet third) {
    Subscripts order = {0};
    for (int i = 0; i < 3; i++)
        for (int label = 0; label < LABELS; label++)
            if ((LabelSet[]){first, second, third}[i] & LABEL_BIT(label))
                add_label(t, &order, label);
    return order;
}

static View view_of(const Equation *e, const Factor *factor, Subscripts order) {
    View view = {{order.count}};
    for (int axis = 0; axis < order.count; axis++) {
        view.shape.dims[axis] = e->sizes[order.labels[axis]];
        view.strides[axis] = factor->strides[order.labels[axis]];
    }
    return view;
}

// Arranges a factor as [batches, rows, columns], where each axis merges a set of labels.
static NodeId as_matrices(const Equation *e, const Factor *factor, LabelSet batches, LabelSet rows,
                          LabelSet columns) {
    Subscripts order = in_order(e->t, batches, rows, columns);
    NodeId y = graph_view(e->t->graph, factor->node, view_of(e, factor, order));
    Shape shape = SHAPE(1, 1, 1);
    for (int axis = 0; y != NO_NODE && axis < order.count; axis++) {
        LabelSet bit = LABEL_BIT(order.labels[axis]);
        shape.dims[bit & batches ? 0 : bit & rows ? 1 : 2] *= e->sizes[order.labels[axis]];
    }
    return graph_reshape(e->t->graph, y, shape);
}

// The reverse of as_matrices.
static Factor from_matrices(const Equation *e, NodeId node, LabelSet batches, LabelSet rows,
                            LabelSet columns) {
    Subscripts order = in_order(e->t, batches, rows, columns);
    Shape shape = view_of(e, &(Factor){0}, order).shape;
    return label_axes(e->t->graph, graph_reshape(e->t->graph, node, shape), order);
}

// Sums over the labels that are not `needed`.
static Factor sum_out(const Equation *e, Factor factor, LabelSet needed) {
    if (!(factor.set & ~needed))
        return factor;
    NodeId y = as_matrices(e, &factor, 0, factor.set & needed, factor.set & ~needed);
    y = graph_reduce_from(e->t->graph, REDUCE_SUM, y, 2);
    return from_matrices(e, y, 0, factor.set & needed, 0);
}

// `needed` holds the labels of the output and of the later inputs.
static Factor contract(const Equation *e, Factor a, Factor b, LabelSet needed) {
    a = sum_out(e, a, needed | b.set);
    b = sum_out(e, b, needed | a.set);
    LabelSet batches = a.set & b.set & needed, inner = a.set & b.set & ~needed;
    LabelSet rows = a.set & ~b.set, columns = b.set & ~a.set;
    NodeId left = as_matrices(e, &a, batches, rows, inner);
    NodeId right = as_matrices(e, &b, batches, inner, columns);
    return from_matrices(e, GRAPH_ADD(e->t->graph, OP_MATMUL, NULL, left, right), batches, rows,
                         columns);
}

// Without its spaces.
static const char *equation_text(Translator *t, ProtobufCBinaryData given) {
    char *text = POOL_NEW(&t->pool, char, given.len + 1);
    for (size_t i = 0, length = 0; i < given.len; i++)
        if (given.data[i] != ' ')
            text[length++] = (char)given.data[i];
    return text;
}

NodeId rule_einsum(Translator *t) {
    const Attribute *given = operation_attribute(t->operation, "equation");
    if (!given || t->input_count > MAX_INPUTS)
        return REFUSE(t, "needs an equation, and at most %d inputs", MAX_INPUTS);
    Equation e = {t, equation_text(t, given->s)};
    Factor *factors = POOL_NEW(&t->pool, Factor, t->input_count);
    for (int i = 0; i < t->input_count; i++) {
        if (i > 0 && *e.text != ',')
            return REFUSE(t, "its equation does not have one term for each input");
        e.text += i > 0;
        factors[i] = read_input(&e, t->inputs[i]);
    }
    Subscripts output = read_output(&e);
    Factor product = factors[0];
    for (int i = 1; i < t->input_count; i++) {
        LabelSet needed = output.set;
        for (int later = i + 1; later < t->input_count; later++)
            needed |= factors[later].set;
        product = contract(&e, product, factors[i], needed);
    }
    product = sum_out(&e, product, output.set);
    return graph_view(t->graph, product.node, view_of(&e, &product, output));
}
