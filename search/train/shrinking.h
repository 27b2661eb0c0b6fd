// Shrinks a network as it trains. At each of several stages, a few batches measure its gates, the
// least useful ones are closed, and training goes on with the smaller network that is left.
#pragma once

#include "search/train/job.h"
#include "search/train/trainer.h"

// The number of stages that a job should have done by its present step.
int shrinking_stages_due(const Job *job);

// The fewest steps that a time limit may leave a job that still has to shrink, so that it recovers.
int shrinking_fewest_steps(const Job *job);

// After CUT_POOLING, the stage needs another cut.
typedef enum { CUT_NONE, CUT_GATES, CUT_POOLING } Cut;

// Chooses a cut for the stage that is due. Release the result also after a failure.
bool shrinking_choose(Pruned *pruned, Cut *cut, Trainer *trainer, const Job *job,
                      const Experiment *experiment, Error *error);
