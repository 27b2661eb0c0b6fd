// Lowering turns an Arch, which is cells of ensembles, into a Graph of ops. Training and every
// export start from such a graph.
#pragma once

#include "search/data/scaling.h"
#include "search/space/budget.h"

// All of these give parameters of the same names and shapes, so one Store serves any of them.
typedef enum {
    // For training: an ensemble's candidates are merged into the engine's own ops.
    LOWER_FUSED,
    // For the exports, and as the tests' reference: each candidate runs alone, in ONNX's ops.
    LOWER_PLAIN,
    // As LOWER_PLAIN, but a side whose steps do nothing, such as a lone `skip`, gets an identity
    // node. The PyTorch module can then show it as a layer that a user may replace.
    LOWER_PLAIN_WITH_SKIPS
} Lowering;

// A named part of a network. A graph only grows at its end, so a scope holds the nodes from
// `first` up to the next scope's first. In order, the scopes are:
//
//     input                   the scaling of the input
//     c1_left, c1_right, c1   for each cell, its sides and then their join, if it has two
//     head                    from the last cell to the scores
//     output                  from the scores to the output, and then the loss
//
// The names are identifiers, and begin the keys of the PyTorch export's state_dict. Changing one
// therefore breaks the weights that users have saved.
typedef struct {
    const char *name;
    NodeId first;
} Scope;

typedef struct {
    Graph graph;
    NodeId input;    // raw values [cases, channels, size...]
    NodeId scaled;   // the input after its scaling, which is all that later nodes see of it
    NodeId features; // the last cell's output
    NodeId scores;   // [cases, outputs]: the head's output, which the loss reads
    NodeId output;   // [cases, outputs]: probabilities, or targets in their own units
    NodeId targets;  // [cases, outputs]: the truths, as the task encodes them
    NodeId loss;
    NodeId objective;    // the loss, plus the penalty for going over a budget
    const Scope *scopes; // released with the graph
    int scope_count;
} Network;

// With a NULL `scaling`, the network scales neither its input nor its output. Release the graph
// also after a failure.
bool lower(Network *network, const Arch *arch, const Scaling *scaling, Lowering lowering,
           Error *error);

// The scope that a node belongs to.
const Scope *network_scope(const Network *network, NodeId id);

// What a search adds to a network in order to train the logits of its ensembles.
typedef struct {
    Noise noise;   // perturbs the logits before their softmax
    Budget budget; // adds a penalty on the expected cost to the objective
} Relaxation;

// A fused lowering for a search. The noise and the penalty have parameters of their own, which the
// graphs of `lower` lack.
bool lower_relaxed(Network *network, const Arch *arch, const Scaling *scaling,
                   Relaxation relaxation, Error *error);

// Names of parameters.
#define LOWER_INPUT_MEAN "input.mean"
#define LOWER_INPUT_FACTOR "input.factor"
#define LOWER_CHANCE "chance" // PERTURB's second input

// Adds one ensemble to the site's graph: its only candidate, or a mixture of several with logits.
NodeId lower_ensemble(const Site *site, const Ensemble *ensemble);

// The name of the parameter that holds an ensemble's logits.
Phrase lower_logits_name(const char *ensemble_name);
