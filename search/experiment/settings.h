// Everything that a config decides.
#pragma once

#include "base/warnings.h"
#include "nn/cpu/cpu.h"
#include "nn/cuda/cuda.h"
#include "nn/store.h"
#include "search/data/augment.h"
#include "search/data/folds.h"
#include "search/space/cost.h"
#include "search/space/space.h"

// The keys that the config has twice: for the search, and for retraining.
typedef struct {
    double epochs;  // or AUTO
    int batch_size; // or AUTO
    double label_smoothing;
    Optimizer weights;
} Training;

typedef struct {
    enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } kind;
    uint64_t cards; // a bit for each GPU that is named; 0 for all
} DeviceChoice;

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

enum { MAX_SIZES = 16 };
enum { USUAL_PARAMS = 20000 }; // what a network is shrunk to if there is no budget

typedef struct {
    int seed;
    DeviceChoice device;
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
    int graphs;   // how many are drawn and searched, or AUTO
    int sizes;    // how many models the run delivers, each smaller than the one before
    bool halving; // search in two rounds
    double drop;  // round two drops candidates below this share of the top probability
    bool plain;   // also retrain the plain network of `blocks`
    enum { RIDGE_AUTO, RIDGE_YES, RIDGE_NO } ridge; // also solve the ridge graphs
    double warmup;     // the share of a search in which only the weights learn
    double time_limit; // seconds, or 0
    Optimizer logits;
    int finalists;          // searched graphs that are retrained, or AUTO
    int ensemble;           // retrained networks that are averaged, or AUTO, which the run settles
    const char *pretrained; // the folder of the trained networks that are tuned, or NULL
    bool final_fit;
    bool warm_start;     // the final fit goes on from the retrained weights
    double final_epochs; // or AUTO
    enum { SHORTENS_AUTO, SHORTENS_YES, SHORTENS_NO } shortens; // a converged network's final fit
    enum { PILOT_AUTO, PILOT_YES, PILOT_NO } pilot;             // tries whether long training harms
    Training search, retrain;
    bool teaches;              // networks that shrink learn from teachers, and from blends of cases
    bool has_old_schedule;     // a stored run from before retrain.warm_start
    double checkpoint_seconds; // 0: after every epoch
} Settings;

// Replaces each AUTO with what suits the data, except those of the machine and of the effort.
bool settings_resolve(Settings *settings, const Dataset *dataset, const Partition *partition,
                      Warnings *warnings, Error *error);

bool settings_learns_logits(const Settings *settings);

// True if the trials of augmentations allow for rare classes, which the first release's did not.
bool settings_judges_balanced(const Settings *settings);

// True if the run may change the sizes of its graphs, as it may not those of space.cells.
bool settings_can_shrink(const Settings *settings);

// True if training chooses the sizes of the graphs. The baselines scale theirs to the budget.
bool settings_learns_sizes(const Settings *settings);
