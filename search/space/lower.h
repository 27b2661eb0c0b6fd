// From an Arch to a Graph.
#pragma once

#include "search/data/scaling.h"
#include "search/space/budget.h"

// Both have the same parameters, by name and shape, so one Store serves either.
typedef enum {
    LOWER_FUSED, // for training
    LOWER_PLAIN  // every candidate on its own, in ONNX's ops: the tests' reference, and the export
} Lowering;

typedef struct {
    Graph graph;
    NodeId input;    // raw values [cases, channels, size...]
    NodeId targets;  // [cases, outputs]: the truths, as the task encodes them
    NodeId features; // the last cell's output
    NodeId output;   // [cases, outputs]: probabilities, or targets in their own units
    NodeId loss;
    NodeId objective; // the loss, and the cost of going over a budget
} Network;

// `scaling` may be NULL, for none. Release the graph also after a failure.
bool lower(Network *network, const Arch *arch, const Scaling *scaling, Lowering lowering,
           Error *error);

// How a search treats its logits.
typedef struct {
    Noise noise;
    Budget budget;
} Relaxation;

// A fused lowering, with parameters beyond those of the others.
bool lower_relaxed(Network *network, const Arch *arch, const Scaling *scaling,
                   Relaxation relaxation, Error *error);

#define LOWER_INPUT_MEAN "input.mean"
#define LOWER_INPUT_FACTOR "input.factor"
#define LOWER_CHANCE "chance" // PERTURB's second input

// One ensemble: its candidate, or the mixture of several with their logits.
NodeId lower_ensemble(const Site *site, const Ensemble *ensemble);

// The parameter that holds an ensemble's logits.
Phrase lower_logits_name(const char *ensemble_name);
