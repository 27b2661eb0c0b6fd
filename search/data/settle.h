// Settles all that a model takes from the training source as a whole, once it is known which of
// its cases are for testing. Those must have no say in it.
#pragma once

#include "search/data/dataset.h"
#include "search/data/scaling.h"

// Settles the shape of a case, mends wild values, closes gaps, and notes the ranges of the values.
// `splits` has one for each part, which is empty if the part has its own source. The scaling is
// that of the training split, and is fitted again if any value changes.
bool settle_training_source(Dataset *dataset, const DataSettings *settings, const Split *splits,
                            Scaling *scaling, Error *error);
