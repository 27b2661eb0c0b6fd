// From a Program to a Graph, for inputs of given shapes. An operation becomes one of the search's
// own ops where that means the same, and general ops elsewhere. Values that decide a shape are
// computed on the way.
#pragma once

#include "nn/backend.h"
#include "nn/onnx/translation.h"
#include "nn/onnx/wiring.h"

typedef struct Translator Translator;

// `inputs` go by the wiring's. They need data only where it decides a shape. Release the
// translation also after a failure.
bool translate(Translation *translation, const Wiring *wiring, const Value *inputs, Mode mode,
               Error *error);

// The same for the needed tensors alone, which takes no shapes.
bool translate_tensors(Translation *translation, const Wiring *wiring, Error *error);

// These two are for the rules of If and Loop. The first makes a subgraph's tensors known until the
// rule returns. The second adds its operations once, and finds a node for each of its outputs.
void translate_subgraph_tensors(Translator *translator, const Subgraph *graph);
void translate_subgraph(Translator *translator, const Subgraph *graph, const NodeId *inputs,
                        NodeId *outputs);
