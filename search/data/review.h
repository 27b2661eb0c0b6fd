// Looks through the loaded data for whatever can change what a score means.
#pragma once

#include "base/warnings.h"
#include "search/data/partition.h"

// Adds all the warnings about the data, including those that arose while it was read.
void review_data(const Dataset *dataset, const Partition *partition, Warnings *warnings);
