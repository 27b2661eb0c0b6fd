// A searched network's model, back to a Graph.
#include "base/numbers.h"
#include "nn/onnx/onnx.h"
#include "nn/onnx/translate.h"
#include "nn/onnx/translator.h"

#include <limits.h>
#include <stdlib.h>

static bool read_case(const Wiring *wiring, Value *input, Error *error) {
    if (wiring->input_count != 1 || wiring->output_count != 1 ||
        !wiring->symbols[wiring->inputs[0].symbol].needed)
        return FAIL(error, "only models with one input and one output are supported");
    *input = wiring->inputs[0].declared;
    input->shape.dims[0] = 1;
    return (input->type == TYPE_FLOAT32 && input->shape.rank > 0 && shape_is_valid(input->shape)) ||
           FAIL(error, "the input is not a float32 tensor of known shape");
}

// Replaces a VIEW by the CROP that equals it, if there is one. A view is valid for one batch size
// only, whereas a crop is valid for any.
static void recognise_crop(const Graph *graph, Node *node) {
    View given = node->attributes.general.view;
    Shape x = graph_shape(graph, node->inputs[0]);
    Crop crop = {given.shape.dims[1], given.shape.dims[2]};
    if (node->type != TYPE_FLOAT32 || x.rank != 3 || given.shape.rank != 3)
        return;
    View same = view_whole(x);
    view_slice(&same, 1, 0, crop.channels, 1);
    view_slice(&same, 2, -crop.steps, x.dims[2], 1);
    if (shape_equal(same.shape, given.shape) && same.offset == given.offset &&
        memcmp(same.strides, given.strides, 3 * sizeof(ptrdiff_t)) == 0) {
        node->op = OP_CROP;
        node->attributes = (Attributes){.crop = crop};
    }
}

// The operations that encode.c writes for a spectrogram.
static const char *const spectrogram_types[] = {"Slice", "Reshape", "STFT", "Mul",  "ReduceSum",
                                                "Sub",   "Abs",     "Sub",  "Relu", "MatMul",
                                                NULL,    "Mul",     "Add",  "Log",  "Reshape"};
enum {
    AT_SLICE = 0,
    AT_STFT = 2,
    AT_DISTANCE = 5,
    AT_FRAMES = 10
}; // the last has either of two types

// Its inputs are x, the window, the places, the hop, the samples used and a list of the bands.
static NodeId rule_spectrogram(Translator *t) {
    Integers hop = translator_list(t, 3), used = translator_list(t, 4);
    int64_t size = (int64_t)shape_count(graph_shape(t->graph, t->inputs[SPECTROGRAM_WINDOW]));
    if (hop.count != 1 || used.count != 1 || hop.values[0] < 1 || hop.values[0] > INT_MAX ||
        used.values[0] < size || used.values[0] > INT_MAX)
        return REFUSE(t, "its frames are not as a search writes them");
    Spectrogram s = {.hop = (int)hop.values[0],
                     .frames = (int)((used.values[0] - size) / hop.values[0] + 1),
                     .bands = (int)shape_count(graph_shape(t->graph, t->inputs[5])),
                     .averages = t->schema->variant};
    return graph_add(t->graph, OP_SPECTROGRAM, &(Attributes){.spectrogram = s}, t->inputs, 3);
}

// Each is named after the operation at AT_FRAMES.
static const Operator spectrogram_operators[] = {
    {.type = "Transpose", .types = REALS, .rule = rule_spectrogram, .variant = false},
    {.type = "ReduceMean", .types = REALS, .rule = rule_spectrogram, .variant = true},
    {.type = NULL}};

static bool is_spectrogram(Operation *const *group) {
    for (int i = 0; i < COUNT_OF(spectrogram_types); i++)
        if (!text_equal(group[i]->op_type, spectrogram_types[i] ?: "Transpose") &&
            (i != AT_FRAMES || !text_equal(group[i]->op_type, "ReduceMean")))
            return false;
    return group[AT_STFT]->n_input == 3 && group[AT_STFT]->input[2][0];
}

// Replaces the last operation of each spectrogram by one that does all their work. The others are
// then no longer needed.
static void recognise_spectrograms(Program *program) {
    program->extensions = spectrogram_operators;
    for (size_t end = COUNT_OF(spectrogram_types); end <= program->operation_count; end++) {
        Operation **group = program->operations + end - COUNT_OF(spectrogram_types);
        if (!is_spectrogram(group))
            continue;
        char **slice = group[AT_SLICE]->input, **stft = group[AT_STFT]->input;
        char **distance = group[AT_DISTANCE]->input;
        Operation *whole = program_add_operation(
            program, group[AT_FRAMES]->op_type,
            (const char *[]){slice[0], stft[2], distance[0], stft[1], slice[2], distance[1], NULL},
            (const char *[]){program->operations[end - 1]->output[0], NULL});
        whole->domain = EXTENSION_DOMAIN;
        program->operations[end - 1] = whole;
        program->operation_count--;
    }
}

// Keeps what the output needs, which must be the search's own ops.
static bool take_searched(Graph *searched, Translation *translation, Error *error) {
    Graph *graph = &translation->graph;
    int *uses = graph_count_uses_of(graph, translation->outputs, translation->output_count);
    bool ok = uses[0] || FAIL(error, "the output does not depend on the input");
    for (NodeId id = 0; ok && id < graph->count; id++) {
        Node *node = &graph->nodes[id];
        if (node->op == OP_VIEW)
            recognise_crop(graph, node);
        if (uses[id] && op_is_general(node->op))
            ok = FAIL(error, "%s is not as a search writes it; `nas run` takes any model",
                      or_empty(node->name));
    }
    free(uses);
    if (ok)
        graph_copy_needed(searched, graph, translation->outputs[0]);
    return ok && graph_check(searched, error);
}

bool onnx_decode(Graph *graph, Program *program, Error *error) {
    Wiring wiring = {0};
    Translation translation = {0};
    Value input;
    *graph = (Graph){0};
    recognise_spectrograms(program);
    bool ok = wiring_create(&wiring, program, NULL, error) && read_case(&wiring, &input, error) &&
              translate(&translation, &wiring, &input, MODE_EVALUATE, error) &&
              take_searched(graph, &translation, error);
    translation_free(&translation);
    wiring_free(&wiring);
    return ok;
}
