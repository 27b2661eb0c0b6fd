// Computes the logits' gradient for second-order DARTS.
#pragma once

#include "search/train/trainer.h"

// Sends the device the weights' learning rate at this step.
void second_order_send(Trainer *trainer, int step);

// Leaves the logits' gradient where their update reads it, and the weights as they were.
void second_order_differentiate(Trainer *trainer);
