// The memory that a run will need, estimated without allocating it.
#pragma once

#include "search/experiment/experiment.h"

// Of one graph, with all its candidates.
typedef struct {
    double weights, macs; // the second for one case
    double bytes;         // to train it
} GraphSize;

GraphSize footprint_of_graph(const Experiment *experiment, int graph);

enum { MAX_STREAMS = 16 }; // that train at once on a card, unless the user asks for more

// The experiment's threads. On a card, `auto` becomes as many streams as its memory holds; the
// host's cores do not matter, since a stream's thread mostly sleeps.
int footprint_threads(const Experiment *experiment);

// Whether a card holds the cases of a source. It holds those for training and validation as long as
// they leave half of its memory free. A test source is read only once, so it is sent in batches.
bool footprint_stays_on_card(const Experiment *experiment, Part part);

// In bytes, on the experiment's device.
typedef struct {
    double data, training; // the second for as many graphs as train at once
    double available;
} Footprint;

Footprint footprint_of_experiment(const Experiment *experiment);

// Fails if that cannot fit, and says what to lower.
bool footprint_check(const Experiment *experiment, Error *error);
