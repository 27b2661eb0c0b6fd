// Moves an experiment from the CPU to the device that its settings name.
#pragma once

#include "search/experiment/experiment.h"

// For a run: opens every card that the settings name, or under MPI the one for this local rank.
// With `device: auto` and no usable card, the experiment stays on the CPU, and `no_gpu` says why. A
// new run does this before it plans its effort.
bool experiment_choose_devices(Experiment *experiment, Error *error);

// Adds a card that is open, in place of the CPU.
void experiment_add_card(Experiment *experiment, const Backend *backend, int index);

// Once the experiment is complete: sends the data to the chosen cards, and settles their streams.
bool experiment_move_to_devices(Experiment *experiment, Error *error);

// Both steps, for an experiment that is complete.
bool experiment_take_devices(Experiment *experiment, Error *error);

// The same with one card at most.
bool experiment_take_device(Experiment *experiment, Error *error);

// As in "cpu" or "cuda:0,1".
Phrase experiment_name_devices(const Experiment *experiment);
