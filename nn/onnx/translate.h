// From a Program to a Graph, for inputs of given shapes. An operation becomes one of the search's
// own ops where that means the same, and general ops elsewhere. Values that decide a shape are
// computed on the way.
#pragma once

#include "nn/backend.h"
#include "nn/onnx/wiring.h"

// See translator_mask.
typedef struct {
    NodeId node;
    size_t count;
    float rate, kept;
} RandomMask;

typedef struct {
    Graph graph;
    NodeId *nodes; // by symbol; NO_NODE where it is not needed
    // The wiring's outputs, each a node of its own. Then come checks: one bool each, which is true
    // if the data were at fault, as by an index out of range.
    NodeId *outputs;
    const char **complaints; // by check
    int output_count, check_count;
    RandomMask *masks; // none in MODE_EVALUATE
    int mask_count;
    bool *decisive;    // by input: its values, not only its shape, went into the graph
    bool lacks_values; // it failed since such an input came without data
} Translation;

// `inputs` go by the wiring's. They need data only where it decides a shape. Release the
// translation also after a failure.
bool translate(Translation *translation, const Wiring *wiring, const Value *inputs, Mode mode,
               Error *error);

// The same for the needed tensors alone, which takes no shapes.
bool translate_tensors(Translation *translation, const Wiring *wiring, Error *error);

void translation_free(Translation *translation);
