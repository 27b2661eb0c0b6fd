// Gives a network of a tuned run the weights of its original.
#pragma once

#include "search/train/trainer.h"

// Changes a recipe from that of a search's job to that of a tuned run's.
void transfer_adapt(Recipe *recipe, const Pretrained *pretrained);

// Afterwards the network scores the old outputs as the original did. The outputs of new classes
// keep their random weights.
bool transfer_weights(Trainer *trainer, const Pretrained *pretrained, Error *error);
