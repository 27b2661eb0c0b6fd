// A task is a kind of prediction, such as a class or some numbers. Its row holds all that the rest
// of the program needs to know of it: the labels, the network's end, the scores and the words.
#pragma once

#include "base/json.h"
#include "nn/graph.h"
#include "search/task/score.h"

enum { UNKNOWN_CLASS = -1 }; // of a case whose label does not occur in the training data

// The right answer for one case.
typedef struct {
    int label;            // its class, or UNKNOWN_CLASS
    const float *targets; // its numbers, if the task has targets
} Truth;

// Each target's mean and standard deviation in the training split. A constant target has the
// deviation 0.
typedef struct {
    float *mean, *deviation;
} TargetScaling;

// The parameters in which a network keeps its TargetScaling.
#define TASK_OUTPUT_MEAN "output.mean"
#define TASK_OUTPUT_DEVIATION "output.deviation"

// How a Truth becomes the values that the loss compares a network's scores with.
typedef struct {
    int width;       // the network's outputs
    float smoothing; // the share of a label that is spread over all classes
    TargetScaling scaling;
} Encoding;

// Running sums over cases, from which a Score is computed.
typedef struct {
    const Task *task;
    int width;        // the network's outputs
    int count, known; // cases, and those whose truth the model could have given
    double loss;      // summed over the known cases, if the task has a loss per case
    void *columns;    // the task's own sums for each output
    int *confusion;   // [truth][prediction], if the task keeps that
    int *reaching;    // [class][is it the truth][level]: cases by the threshold that they reach

    // For the caller to set before the first case.
    bool keeps_details;      // `confusion` and `reaching` are wanted
    const float *thresholds; // as for Task.decide
} Tally;

struct Task {
    const char *name; // in data.task

    // The labels.
    bool has_targets;       // a case's label is a list of numbers, and not the name of a class
    const char *label_noun; // what messages call it

    // The network. Its last layer yields scores, one for each output.
    Op loss; // the op that compares the scores with the encoded truths
    void (*encode)(const Encoding *encoding, Truth truth, float *values);
    // Turns the scores into the model's outputs. `scaling` is NULL for a network without any.
    NodeId (*add_output)(Graph *graph, NodeId scores, const TargetScaling *scaling);
    // Optional: the share by which a final fit's outputs are pulled towards the mean.
    float (*damping)(Score valid);
    // Optional: true if a mean training loss is so low that more steps have little left to teach.
    bool (*has_converged)(const Encoding *encoding, double loss);

    // The scores.
    unsigned metrics;   // a bit for each Metric that applies
    Metric headline;    // the one that people are shown
    Metric ranking;     // the one that ranks graphs by default
    size_t column_size; // the bytes of the tally's sums for one output
    void (*tally_case)(Tally *tally, const float *outputs, Truth truth);
    void (*merge_columns)(Tally *into, const Tally *from, int sign); // as for tally_merge
    Score (*score)(const Tally *tally);
    Score (*score_trivial)(const Tally *tally); // of the best answer that ignores the input
    // Optional: the number of cases that would make a plain share as certain as a balanced one is.
    double (*balanced_count)(const Tally *tally);
    void (*write_score)(Score score, cJSON *json); // all but its loss and its count
    bool (*read_score)(Score *score, const cJSON *json);
    void (*write_details)(const Tally *tally, const char *const *output_names, cJSON *json);
    double (*details_bytes)(int width); // optional: the memory that saving them takes
    // Optional: some cases' outputs [count][width] beside their truths, for the report to plot.
    cJSON *(*examples)(const float *outputs, const Truth *truths, int count, int width);

    // A row of `nas predict`. Its first column is the decision, or without one the first output.
    // Optional: the class that the outputs choose. `thresholds` may be NULL. Otherwise it has for
    // each class the probability from which that is chosen, or 0 if it has no threshold.
    int (*decide)(const float *outputs, int width, const float *thresholds);
    const char *column_prefix; // before an output's name
    int digits;

    // Words.
    const char *output_noun, *outputs_noun; // the plural is also the key of their names in files
    const char *output_name;                // in ONNX
    const char *output_meaning;             // in exported source code
    const char *trivial_model;              // what the trivial model does
    const char *mistakes_title;             // in the report
};

// X(name) for each task, which name.c defines as task_name. The first is the default.
#define LEARNING_TASKS(X) X(classification) X(regression)

#define X(name) extern const Task task_##name;
LEARNING_TASKS(X)
#undef X
