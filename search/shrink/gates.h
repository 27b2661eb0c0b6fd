// The gates of a network: the parts that could be closed to make it smaller.
//
// Closing a gate changes some weights w by −Δ. With the gate's value g between 0 and 1, those are
// w − (1 − g)·Δ, so ∂loss/∂g = Δ·∂loss/∂w. The network therefore needs no nodes for its gates.
// A trained network's gradient averages to nothing, but the mean of its square over batches
// estimates the curvature, and with that how much the loss would rise if the gate were closed.
#pragma once

#include "search/shrink/pruned.h"

typedef enum {
    GATE_CHANNEL,   // one channel of a width
    GATE_CANDIDATE, // what a layer has over a cheaper candidate: outer taps, every second, or bins
    GATE_CHAIN      // a cell's right chain
} GateKind;

typedef struct {
    size_t offset; // in the planes of the weights
    float amount;  // Δ
} Change;

typedef struct {
    GateKind kind;
    int width, channel, channels; // GATE_CHANNEL: which width, which channel, and of how many
    const Layer *layer;           // GATE_CANDIDATE and GATE_CHAIN
    Candidate cheaper;            // GATE_CANDIDATE
    Change *changes;
    int change_count;
    double saliency; // the sum of (∂loss/∂g)² over the batches that it has seen
} Gate;

typedef struct {
    Gate *items; // the gates of one width lie together
    int count;
} Gates;

// Lists the gates of a network that has not been cut yet. They refer to its layers.
Gates gates_of(const Pruned *pruned, const Store *store);

// Adds the gradient that the store now holds to the saliencies.
void gates_observe(Gates *gates, const Store *store);

// Closes a gate in the pruned network's Arch, or in a copy of that. Returns false, and changes
// nothing, if other cuts have left no room for this one.
bool gate_close(const Gate *gate, const Pruned *pruned, Arch *arch);

void gates_free(Gates *gates);
