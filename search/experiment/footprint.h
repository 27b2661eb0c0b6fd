// The memory that a run will need, estimated without allocating it.
#pragma once

#include "search/experiment/experiment.h"

// The size of one graph, with all its candidates.
typedef struct {
    double weights, macs; // multiply-adds are for one case
    double bytes;         // the memory needed to train it
} GraphSize;

GraphSize footprint_of_graph(const Experiment *experiment, int graph);

enum { MAX_STREAMS = 16 }; // jobs that train at once on a GPU, unless the user asks for more

// The experiment's threads. On a card, `auto` becomes as many streams as its memory holds; the
// host's cores do not matter, since a stream's thread mostly sleeps.
int footprint_threads(const Experiment *experiment);

// Whether a card holds the cases of a source. It holds those for training and validation as long as
// they leave half of its memory free. A test source is read only once, so it is sent in batches.
bool footprint_stays_on_card(const Experiment *experiment, Part part);

// The memory that a run needs and has on its device, in bytes.
typedef struct {
    double data, training; // `training` covers all the graphs that train at once
    double results;        // for saving the scores; 0 on a card, since the host does that
    double available;
} Footprint;

Footprint footprint_of_experiment(const Experiment *experiment);

// Fails if the run cannot fit in memory, and says which settings to lower.
bool footprint_check(const Experiment *experiment, Error *error);
