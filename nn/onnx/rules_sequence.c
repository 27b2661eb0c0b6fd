// Sequences of tensors. They exist only during the translation, as lists of nodes, so they cannot
// be a model's inputs or outputs.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <inttypes.h>

enum { MAX_LENGTH = 1 << 12 }; // each change copies the list

// The caller fills in the items.
static Sequence *new_sequence(Translator *t, int64_t count) {
    if (count > MAX_LENGTH)
        REFUSE(t, "a sequence can hold at most %d tensors", MAX_LENGTH);
    Sequence sequence = {graph_scalar(t->graph, TYPE_BOOL, false)};
    sequence.count = t->graph->failed ? 0 : (int)count;
    sequence.items = POOL_NEW(&t->pool, NodeId, sequence.count);
    APPEND(t->sequences, t->sequence_count, sequence);
    return &t->sequences[t->sequence_count - 1];
}

// The first input. It is empty after a failure.
static Sequence given_sequence(Translator *t) {
    const Sequence *sequence = translator_sequence(t, t->inputs[0]);
    if (!sequence)
        REFUSE(t, "its first input must be a sequence");
    return sequence ? *sequence : (Sequence){NO_NODE};
}

// A negative position counts from the end, and `last` is both the highest and the default.
static int given_position(Translator *t, int input, int count, int last) {
    double position = translator_number(t, translator_input(t, input), last);
    if (position >= -count && position <= last && last >= 0)
        return (int)(position < 0 ? position + count : position);
    REFUSE(t, "a sequence of %d has no position %g", count, position);
    return 0;
}

// SequenceEmpty is the same without inputs.
NodeId rule_sequence_construct(Translator *t) {
    Sequence *y = new_sequence(t, t->input_count);
    for (int i = 0; i < y->count; i++)
        y->items[i] = t->inputs[i];
    return y->handle;
}

NodeId rule_sequence_length(Translator *t) {
    return graph_scalar(t->graph, TYPE_INT64, given_sequence(t).count);
}

NodeId rule_sequence_at(Translator *t) {
    Sequence x = given_sequence(t);
    int at = given_position(t, 1, x.count, x.count - 1);
    return at < x.count ? x.items[at] : NO_NODE;
}

NodeId rule_sequence_insert(Translator *t) {
    Sequence x = given_sequence(t);
    int at = given_position(t, 2, x.count, x.count);
    Sequence *y = new_sequence(t, x.count + 1);
    for (int i = 0, from = 0; i < y->count; i++)
        y->items[i] = i == at || from == x.count ? t->inputs[1] : x.items[from++];
    return y->handle;
}

// The second input is a list of lengths, or one length for all parts but a shorter last one.
NodeId rule_split_to_sequence(Translator *t) {
    Integers lengths = translator_list(t, 1);
    int axis;
    if (!translator_axis(t, attribute_integer(t, "axis", 0), t->x.shape.rank, &axis))
        return NO_NODE;
    bool is_list = graph_shape(t->graph, translator_input(t, 1)).rank == 1;
    int64_t size = t->x.shape.dims[axis], start = 0;
    int64_t each = lengths.count && !is_list ? MIN(lengths.values[0], INT_MAX) : 1;
    if (each < 1)
        return REFUSE(t, "its split must be positive");
    Sequence *y = new_sequence(t, is_list ? (int64_t)lengths.count : (size + each - 1) / each);
    bool reduced[MAX_RANK] = {0};
    reduced[axis] = true;
    for (int i = 0; i < y->count; i++) {
        int64_t length = is_list ? lengths.values[i] : MIN(each, size - start);
        if (length < 0 || length > size - start)
            return REFUSE(t, "its parts do not fit the size %" PRId64, size);
        NodeId part = graph_slice(t->graph, t->inputs[0], axis, start, start + length, 1);
        y->items[i] = lengths.values ? part : drop_reduced_axes(t, part, reduced);
        start += length;
    }
    return start == size ? y->handle : REFUSE(t, "its parts do not fill the size %" PRId64, size);
}

NodeId rule_concat_from_sequence(Translator *t) {
    Sequence x = given_sequence(t);
    if (!x.count || !operation_attribute(t->operation, "axis"))
        return REFUSE(t, "needs at least one tensor, and the attribute 'axis'");
    Value first = graph_value(t->graph, x.items[0]);
    bool stacks = attribute_integer(t, "new_axis", 0);
    int axis;
    if (!translator_axis(t, attribute_integer(t, "axis", 0), first.shape.rank + stacks, &axis))
        return NO_NODE;
    if (stacks)
        return graph_move_axis(t->graph, stack_nodes(t, x.items, x.count, 1), 0, axis);
    NodeId *parts = POOL_NEW(&t->pool, NodeId, x.count);
    for (int i = 0; i < x.count; i++)
        if (graph_value(t->graph, parts[i] = x.items[i]).type != first.type)
            return REFUSE(t, "its tensors differ in type");
    return graph_concat(t->graph, axis, parts, x.count);
}
