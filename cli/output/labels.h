// What `nas search` and `nas check` say about a dataset's classes or targets.
#pragma once

#include "search/data/partition.h"

#include <stdio.h>

// As in "10 classes" or "regression of 2 targets".
Phrase labels_describe(const Dataset *dataset);

// Says what to try if there are so many classes that they may be something else.
void labels_print_hints(FILE *stream, const Dataset *dataset);

// Prints the number of cases of each class in each part, or the range of each target.
void labels_print_table(const Dataset *dataset, const Partition *partition);
