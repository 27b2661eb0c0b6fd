// Carries what a graph has learned from one phase into the next.
#pragma once

#include "search/train/trainer.h"

// Gives a new trainer the weights in its recipe's parent checkpoint, whose network must have all
// the candidates that this one has. The candidates' probabilities carry over too.
bool inherit_weights(Trainer *trainer, Error *error);
