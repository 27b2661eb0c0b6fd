// An int8 model's ONNX file. Other runtimes run its operators. nas instead builds the graph again
// from the networks in its metadata, and takes the codes and the scales from its tensors.
#pragma once

#include "nn/coding.h"
#include "nn/onnx/program.h"
#include "search/space/arch.h"

#define QUANTIZED_KEY "int8_networks" // of the metadata

// The text for that key. Release it with free().
char *quantized_describe(const Arch *const *archs, int count);

// `metadata` has an entry for each key. The codings lie in the graph's pool. Release the graph also
// after a failure.
bool quantized_decode(Graph *graph, Coding **codings, const Program *program, const cJSON *metadata,
                      Error *error);
