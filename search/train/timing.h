// Measures how fast this machine trains.
#pragma once

#include "search/train/recipe.h"

// Trains a recipe for about that long on each of the experiment's threads at once, since threads
// that share a core or a cache slow each other down. Returns the seconds that a step takes one of
// them, or 0 if the recipe cannot be trained.
double timing_of_step(const Experiment *experiment, const Recipe *recipe, double seconds);
