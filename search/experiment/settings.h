// Everything that a config decides.
#pragma once

#include "nn/cpu/cpu.h"
#include "nn/cuda/cuda.h"
#include "nn/store.h"
#include "search/data/augment.h"
#include "search/data/dataset.h"
#include "search/space/cost.h"
#include "search/space/space.h"
#include "search/task/score.h"

// The rounds of a run, in order. Any but retraining may be left out.
typedef enum {
    PHASE_AUGMENT, // the plain network, with each augmentation and with none
    PHASE_SEARCH,  // every graph
    PHASE_REFINE,  // the better graphs, for longer and without their hopeless candidates
    PHASE_RETRAIN, // the best graphs, derived
    PHASE_FINAL,   // the exported networks, on the training and validation cases together
    PHASE_COUNT
} Phase;
extern const char *const phase_names[PHASE_COUNT + 1]; // ends in NULL

// How weights are trained in one phase.
typedef struct {
    double epochs; // or AUTO
    int batch_size;
    double label_smoothing;
    Optimizer weights;
} Recipe;

typedef struct {
    enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } kind;
    uint64_t cards; // a bit for each that is named; 0 for all
} Device;

typedef enum {
    METHOD_AUTO,
    METHOD_DARTS,
    METHOD_DARTS2,
    METHOD_GUMBEL,
    METHOD_DIRICHLET,
    METHOD_RANDOM, // this and the next choose candidates without logits
    METHOD_LARGEST
} Method;

typedef enum { CLASS_WEIGHTS_AUTO, CLASS_WEIGHTS_NONE, CLASS_WEIGHTS_BALANCED } ClassWeights;

enum { MAX_ENSEMBLE = 16 };

typedef struct {
    int seed;
    Device device;
    int threads; // or AUTO
    Kernels kernels;
    bool tf32;
    DataSettings data;
    AugmentSet augment; // or AUTO, which the run settles
    ClassWeights class_weights;
    Space space;
    Budget budget;
    Method method;
    Metric metric;
    int graphs;        // drawn and searched, or AUTO
    bool halving;      // search in two rounds
    double drop;       // between them, candidates below this share of the best one's probability
    bool plain;        // also retrain the plain network of `blocks`
    double warmup;     // the share of a search in which only the weights learn
    double time_limit; // seconds, or 0
    Optimizer logits;
    int finalists; // searched graphs that are retrained, or AUTO
    int ensemble;  // retrained networks that are averaged, or AUTO, which the run settles
    bool final_fit;
    double final_epochs;         // or AUTO
    Recipe recipes[PHASE_COUNT]; // only search and retraining have their own; see settings_recipe
    double checkpoint_seconds;   // 0: after every epoch
} Settings;

// Replaces what is AUTO by what suits the data, but for the machine and the effort.
bool settings_resolve(Settings *settings, const Dataset *dataset, Error *error);

const Recipe *settings_recipe(const Settings *settings, Phase phase);

bool settings_learns_logits(const Settings *settings);

// What each network may cost.
Budget settings_network_budget(const Settings *settings);
