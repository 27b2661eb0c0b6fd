// What a run works on: its settings, its data, its graphs and its devices. None of it changes once
// the run has begun.
#pragma once

#include "base/warnings.h"
#include "nn/cuda/cards.h"
#include "search/data/folds.h"
#include "search/experiment/device.h"
#include "search/experiment/pretrained.h"
#include "search/experiment/settings.h"
#include "search/folder/hashes.h"

// It holds pointers into itself, so it must not be moved.
typedef struct {
    Settings settings;
    Pretrained *pretrained;       // the run that a tuned one goes on from; else NULL
    Pretrained loaded_pretrained; // holds that, if it was read from its folder
    Dataset dataset;
    Partition partition;
    Folds folds;
    Hash config_hash, data_hash; // which every checkpoint carries
    double opened_at;
    Warnings warnings; // about the data and the settings

    Arch *graphs; // by id: the plain one, which has no cells if it is left out, the drawn ones, and
                  // any ridge graphs
    int graph_count;
    bool has_plain;
    // Sample graphs for planning the effort. The real ones come later, since the plan sets their
    // number.
    struct {
        Arch plain;   // the plain network, which also tries the augmentations
        Arch whole;   // a drawn graph with all its candidates
        Arch derived; // that graph with one random candidate in each ensemble
        Arch teacher; // the same, except that a lean one is not scaled to the budget
    } typical;

    const Backend *host;       // the CPU, for work that only rearranges parameters
    Device devices[MAX_CARDS]; // where jobs train: the CPU alone, or each GPU
    int device_count;
    int threads;      // for each device
    double speed;     // the work per second of a CPU thread, if that has been measured; else 0
    uint64_t cards;   // a bit for each card that the process has taken
    int card_sharers; // the ranks that take turns on this process's card, if they are several
    Phrase no_gpu;    // why `device: auto` took the CPU
    Error card_fault; // how a card that `auto` left out failed its first check
} Experiment;

// Loads the data, resolves all settings but those of the effort, and draws the typical graphs.
// Release the experiment also after a failure.
bool experiment_load(Experiment *experiment, const Settings *settings, Error *error);

// The same, with a pretrained model that is in memory and must outlive the experiment.
bool experiment_load_tuning(Experiment *experiment, const Settings *settings,
                            Pretrained *pretrained, Error *error);

// Makes room for the graphs, once the effort has settled their number.
void experiment_reserve_graphs(Experiment *experiment);

// The ridge graphs, if there are any, have the ids from this one on.
static inline int experiment_first_ridge(const Experiment *experiment) {
    return 1 + experiment->settings.graphs;
}

// Draws the graphs, and checks that each can be built.
bool experiment_draw_graphs(Experiment *experiment, Fault *fault);

// Sets the hashes, which only a run needs.
void experiment_identify(Experiment *experiment, Hash config_hash);

// These two save and restore the graphs and hashes, so that a resumed run need not draw again.
cJSON *experiment_to_json(const Experiment *experiment);
bool experiment_restore_graphs(Experiment *experiment, const cJSON *json, Error *error);

// The augmentations that `data.augment: auto` tries.
AugmentSet experiment_augment_options(const Experiment *experiment);

// An Arch with the experiment's input and classes, and no cells.
Arch experiment_empty_arch(const Experiment *experiment);

void experiment_free(Experiment *experiment);
