// Folds for cross-validation. The first is the partition's own validation split, and the others
// divide its training split. All share the partition's scaling.
#pragma once

#include "search/data/partition.h"

typedef struct {
    Split train;  // every fold but the first also trains on the first one's `valid`
    Split valid;  // no group and no row of a log lies in both this and `train`
    Split scored; // `valid`, or a sample of it if time is short
} Fold;

// A zeroed one is empty.
typedef struct {
    Fold items[MAX_FOLDS];
    int count;
} Folds;

// The most folds that the partition has enough groups, windows or cases for.
int folds_possible(const Partition *partition, const DataSettings *settings);

// Draws `settings->folds` folds, which must be possible.
void folds_draw(Folds *folds, const Partition *partition, const DataSettings *settings);

// Has each fold score only about `most` of its validation cases.
void folds_sample(Folds *folds, int most);

void folds_free(Folds *folds);
