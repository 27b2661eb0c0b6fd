// Moves an experiment from the CPU to the device that its settings name.
#pragma once

#include "search/experiment/experiment.h"

// For a run: opens every card that the settings name, or under MPI the one for this local rank.
// With `device: auto` and no usable card, the experiment stays on the CPU, and `no_gpu` says why. A
// new run does this before it plans its effort.
bool experiment_choose_devices(Experiment *experiment, Error *error);

// Adds a card that is open, in place of the CPU.
void experiment_add_card(Experiment *experiment, const Backend *backend, int index);

// Sends the data to the chosen GPUs, and sets their number of streams. Call it once the graphs are
// drawn.
bool experiment_move_to_devices(Experiment *experiment, Error *error);

// Calls experiment_choose_devices, and then experiment_move_to_devices.
bool experiment_take_devices(Experiment *experiment, Error *error);

// Like experiment_take_devices, but opens at most one GPU.
bool experiment_take_device(Experiment *experiment, Error *error);

// As in "cpu" or "cuda:0,1".
Phrase experiment_name_devices(const Experiment *experiment);
