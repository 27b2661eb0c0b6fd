// What a recipe needs on a device: its network, parameters, plans and batches. train.c uses it.
#pragma once

#include "search/model/evaluate.h"
#include "search/shrink/pruned.h"
#include "search/space/lower.h"
#include "search/train/batch.h"
#include "search/train/teachers.h"

// One half of a step: some groups of parameters, and the batches that they learn from.
typedef struct {
    GroupSet groups;
    Plan *plan; // NULL if there is nothing to learn
    Batcher batcher;
    Feeder feeder;
} Learner;

enum { SECOND_ORDER_FACTORS = 6 };

// The memory that darts2 adds, on the device; see second_order.c.
typedef struct {
    Plan *plan;      // differentiates both weights and logits; NULL for other methods
    float *weights;  // a copy of the weights
    float *gradient; // the logits' gradient, while it is summed
    float *factors;
} SecondOrder;

// It holds pointers into itself, so it must not be moved.
typedef struct {
    Recipe recipe;
    const Fold *fold;
    const Scaling *scaling;
    const Backend *backend;       // a queue of its own
    int offered_threads, threads; // a small network uses fewer than it is offered
    const Mirror *mirrors;
    DevicePool memory;
    Network network;
    Store store;
    Learner weights; // learns on training batches
    Learner logits;  // learns on validation batches
    SecondOrder second_order;
    Teachers teachers;
    Plan *other_plan; // an int8 model's weights have a plain plan and one that rounds, in turn
    bool rounds;
    Recording *weights_step, *whole_step;
    float *loss_sum; // on the device
    Evaluator evaluator;
    Tally tally;
    double warmup; // the share of the steps in which only the weights learn
    int steps;     // the length of the learning-rate schedule; may change between steps
} Trainer;

// Release the trainer also after a failure.
bool trainer_create(Trainer *trainer, const Experiment *experiment, const Recipe *recipe,
                    const Device *device, int threads, Error *error);

// Goes on with a smaller version of the network, which takes over its weights. The Arch of the
// result is `arch`, which must equal the pruned one and outlive the trainer.
bool trainer_shrink(Trainer *trainer, const Experiment *experiment, const Pruned *pruned,
                    const Arch *arch, Error *error);

// From now on, the weights of an int8 model learn with its rounding.
void trainer_begin_rounding(Trainer *trainer);

// A parameter's values on the device, or NULL if there is none of that name.
float *trainer_parameter(const Trainer *trainer, const char *name);

// Sends the device a learner's batch for a step, with its targets.
void trainer_send_cases(Trainer *trainer, Learner *learner, int step);

// Runs a plan forward and backward, on the batch that a learner has last sent.
void trainer_differentiate(Trainer *trainer, Plan *plan, const Learner *batch);

// Scores the network on its fold's validation cases.
Score trainer_validate(Trainer *trainer);

// The sum of the steps' training losses, which is not finite after a divergence.
float trainer_loss_sum(const Trainer *trainer);
void trainer_set_loss_sum(Trainer *trainer, float sum);

void trainer_free(Trainer *trainer);
