// Shrinks a network as it trains. At each of several stages, a few batches measure its gates, the
// least useful ones are closed, and training goes on with the smaller network that is left.
#pragma once

#include "search/train/job.h"
#include "search/train/trainer.h"

// The number of stages that a job should have done by its present step.
int shrinking_stages_due(const Job *job);

// Chooses a cut for the stage that is due. Either it closes enough gates, or it pools more, and
// then the stage needs another cut. Release the result also after a failure.
bool shrinking_choose(Pruned *pruned, bool *is_enough, Trainer *trainer, const Job *job,
                      const Experiment *experiment, Error *error);
