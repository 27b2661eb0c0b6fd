// Which of a dataset's cases train, validate and test, and the scaling that follows from that.
// A partition holds only the places of cases, so a dataset can have many at little cost.
#pragma once

#include "search/data/dataset.h"
#include "search/data/scaling.h"

#include <stdint.h>

typedef struct {
    Split splits[PART_COUNT];
    int overlaps; // windows that are left out, since they share rows with another part's
    Scaling scaling;
} Partition;

// Sets cases of the training source aside for the parts that have no source of their own, so that
// no group and no row of a log lies on two sides. Release the partition also after a failure.
bool partition_draw(Partition *partition, const Dataset *dataset, const DataSettings *settings,
                    Error *error);

// Reads a dataset and draws its first partition. The two go together, since the gaps of all cases
// are filled with the training split's means. Release both also after a failure.
bool partition_load(Partition *partition, Dataset *dataset, DataSettings *settings, Error *error);

// Returns a hash that changes with any value, label or split.
uint64_t partition_hash(const Partition *partition, const Dataset *dataset);

void partition_free(Partition *partition);
