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
    const Scaling *scaling; // of the inputs, for AUGMENT_ON_HOST
    Encoding encoding;      // how targets are encoded
    bool mixes;             // half of the cases are blended with one of any class
    float withheld;         // the share of each target that is left for a teacher to add
    bool balances;          // every class is drawn equally often
} BatchOptions;

typedef struct {
    const Task *task;
    BatchOptions options;
    Rng rng;
    int *cases; // those whose class is known, numbered through both splits
    int count;
    int *order; // the permutation for `pass`
    long pass;

    // If it balances or blends, `cases` is sorted by class, and class k has those from starts[k] to
    // starts[k + 1].
    int *starts;
    int *classes, class_count; // those that occur

    float *made;          // a batch of cases that were changed on the host
    float *noise;         // for AUGMENT_NOISE
    float *other_targets; // of the second case in a blend
} Batcher;

Batcher batcher_create(const Task *task, BatchOptions options, Rng rng);

// Returns the split that holds case `n`, and changes `n` to its index there.
const Split *batcher_split(const Batcher *batcher, int *n);

// The case at one place of a step's batch.
int batcher_case(Batcher *batcher, int step, int place);

// Gives a feeder the step's cases, their distortions and their targets.
void batcher_load(Batcher *batcher, int step, Feeder *feeder);

void batcher_free(Batcher *batcher);
