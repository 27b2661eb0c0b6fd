// What a run works on: its settings, its data and its graphs. None of it changes during the run.
#pragma once

#include "search/experiment/settings.h"
#include "search/folder/hashes.h"

typedef struct Experiment {
    Settings settings;
    Dataset dataset;
    Arch *graphs; // by id; the plain graph has no cells if it is left out
    int graph_count;
    bool has_plain;
    struct {
        Arch plain, whole, derived; // the second is drawn, and the third derived from it at random
    } typical;              // by which effort is planned; the first also tries the augmentations
    const Backend *backend; // trains and evaluates
    const Backend *host;    // the CPU, for what only rearranges parameters
    DevicePool resident;    // the data, on a device that is not the host
    Phrase no_gpu;          // why `device: auto` took the CPU
    Error card_fault;       // how a card that it left out failed the first check
    int card_sharers;       // the ranks that take turns on this process's card, if they are several
    uint64_t cards;         // a bit for each that the process has taken
    struct Experiment *twins; // for each card after the first, a shallow copy that trains there
    int twin_count;
    int threads; // for each device
    double opened_at;
    Hash config_hash, data_hash; // which every checkpoint carries
} Experiment;

// Loads the data, and resolves the settings but for the effort. Release the experiment also after a
// failure.
bool experiment_load(Experiment *experiment, const Settings *settings, Error *error);

// Resolves the effort: for a card if the experiment has chosen one or must have one, else for the
// CPU.
bool experiment_plan(Experiment *experiment, Error *error);

// Both.
bool experiment_open(Experiment *experiment, const Settings *settings, Error *error);

// Draws the graphs, and checks that each can be built.
bool experiment_draw_graphs(Experiment *experiment, Fault *fault);

// Sets the hashes, which only a run needs.
void experiment_identify(Experiment *experiment, Hash config_hash);

// The graphs and the hashes, which a resumed run takes up in place of drawing again.
cJSON *experiment_to_json(const Experiment *experiment);
bool experiment_restore_graphs(Experiment *experiment, const cJSON *json, Error *error);

// An Arch with the experiment's input and classes, and no cells.
Arch experiment_empty_arch(const Experiment *experiment);

void experiment_free(Experiment *experiment);
