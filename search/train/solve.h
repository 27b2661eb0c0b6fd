// Fits a ridge graph without any gradient step. Its filters are drawn at random, much as in
// MiniRocket (Dempster, Schmidt and Webb 2021), and its linear layers are a ridge regression.
#pragma once

#include "search/train/trainer.h"

// Sets all the parameters of the trainer's ridge head. Its training loss is that of the cases when
// each is left out.
bool solve_ridge(Trainer *trainer, Error *error);
