// Trains one Arch: the logits take a step on a validation batch, then the weights on a training
// batch. A derived Arch has no logits, so this is also plain training.
#pragma once

#include "search/experiment/experiment.h"
#include "search/model/evaluate.h"
#include "search/space/lower.h"
#include "search/train/batch.h"

// What learns in one half of a step.
typedef struct {
    Plan *plan; // NULL if there is nothing to learn
    Batcher batcher;
    Feeder feeder;
} Learner;

// What darts2 adds; see second_order.c.
typedef struct {
    Plan *plan;                // differentiates weights and logits; NULL for other methods
    float *weights, *gradient; // on the device: a copy of the first, and the logits' second
    float *factors;
} SecondOrder;

// It holds pointers into itself, so it must not be moved.
typedef struct {
    const Backend *backend; // a queue of its own
    DevicePool memory;
    Network network;
    Store store;
    Learner learners[GROUP_LOGITS + 1]; // by ParameterGroup
    SecondOrder second_order;
    Recording *weights_step, *whole_step;
    float *loss_sum; // on the device
    Evaluator evaluator;
    Rng rng;
    double warmup;
    int steps; // the schedules follow it, and it may change between steps
    int steps_per_epoch, threads;
} Trainer;

// `graph` and `phase` key the random numbers. Release the trainer also after a failure.
bool trainer_create(Trainer *trainer, const Experiment *experiment, const Arch *arch, int graph,
                    Phase phase, int threads, Error *error);

// From now on, the training cases are distorted.
void trainer_augment(Trainer *trainer, AugmentSet augment);

// Pulls a regression's outputs towards the mean by this share. The loss is taken before that.
void trainer_damp(Trainer *trainer, const Dataset *dataset, float damping);

// Both halves of a step. It does not wait for a device to finish them.
void trainer_step(Trainer *trainer, int step);

// One half alone, of first order. Returns the loss before the update.
float trainer_update(Trainer *trainer, ParameterGroup group, int step);

// The sum of the steps' training losses, which is not finite after a divergence.
float trainer_loss_sum(const Trainer *trainer);
void trainer_set_loss_sum(Trainer *trainer, float sum);

void trainer_free(Trainer *trainer);

// For second_order.c: both passes of a plan, on the batch that was sent for a group.
void trainer_differentiate(Trainer *trainer, Plan *plan, ParameterGroup batch);

bool second_order_create(Trainer *trainer, Error *error);

// Sends the device the weights' learning rate.
void second_order_send(Trainer *trainer, float rate);

// Leaves the logits' gradient where their update reads it, and the weights as they were.
void second_order_differentiate(Trainer *trainer);
