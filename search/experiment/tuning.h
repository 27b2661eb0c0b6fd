// How a pretrained model shapes the settings and the data of a run that goes on from it.
#pragma once

#include "search/data/folds.h"
#include "search/experiment/pretrained.h"
#include "search/experiment/settings.h"

// Before the data is read: takes the pretrained model's networks, and its way of reading.
void tuning_adopt(Settings *settings, const Pretrained *pretrained);

// Once the data is split: checks that it fits the networks, and gives it their scaling.
bool tuning_fit_data(const Pretrained *pretrained, Dataset *dataset, Partition *partition,
                     Error *error);

// Adds the pretrained model's rehearsed cases to those that every fold trains on.
bool tuning_rehearse(const Pretrained *pretrained, Dataset *dataset, Partition *partition,
                     Folds *folds, Error *error);

// Sets the epochs that are AUTO, which are far fewer than training from scratch takes.
void tuning_plan(Settings *settings, const Partition *partition);

// Says for each of the pretrained model's classes whether the split lacks it, and gives their
// number. Release the flags with free().
bool *tuning_find_lacking(const Pretrained *pretrained, const Split *split, int *count);

// Draws cases of every class from those that the original has trained on.
Rehearsal tuning_draw_rehearsal(const Partition *original, int classes, int new_cases);
