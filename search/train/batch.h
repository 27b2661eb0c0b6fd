// Training batches. They are always full: the cases cycle through seeded permutations, so a batch
// depends on its step alone.
#pragma once

#include "search/data/augment.h"
#include "search/data/split.h"
#include "search/model/feeder.h"

// Which cases a batcher takes, and what it makes of them.
typedef struct {
    const Split *splits[2]; // the second may be NULL
    int most;               // use only this many cases, chosen at random; 0 for all
    int size;
    AugmentSet augment;
    Encoding encoding; // how targets are encoded; the batcher sets the class weights
    bool balances;     // every class weighs the same in the loss
} BatchOptions;

typedef struct {
    const Task *task;
    BatchOptions options;
    Rng rng;
    int *cases; // those whose class is known, numbered through both splits
    int count;
    int *order; // the permutation for `pass`
    long pass;
    float *weights; // by class
} Batcher;

Batcher batcher_create(const Task *task, BatchOptions options, Rng rng);

// The case at one place of a step's batch.
int batcher_case(Batcher *batcher, int step, int place);

// Gives a feeder the step's cases, their distortions and their targets.
void batcher_load(Batcher *batcher, int step, Feeder *feeder);

void batcher_free(Batcher *batcher);
