// A subset of the cases of one source. It holds their indices, and no copy of them.
#pragma once

#include "nn/rng.h"
#include "search/data/cases.h"

// A zeroed one is empty.
typedef struct {
    const Cases *cases;
    int count;
    int *places; // indices into the cases, in rising order
} Split;

Split split_of_all(const Cases *cases);

// These describe the split's nth case. The values are unscaled, [channels, size...].
const float *split_values(const Split *split, int n);
int split_class(const Split *split, int n);
Truth split_truth(const Split *split, int n);
int split_group(const Split *split, int n);     // or NO_GROUP
int split_recording(const Split *split, int n); // or NO_RECORDING

// Kinds of cases, such as their classes, which a split should have in their usual proportions.
typedef struct {
    const int *of; // the stratum of each case of the source
    int count;
} Strata;

// Moves about `wanted` random cases out of `from`, from each stratum in proportion. Every stratum
// keeps at least one case there.
Split split_take(Split *from, Strata strata, int wanted, Rng rng);

// Like split_take, but spreads the cases evenly over the range of the first target.
Split split_take_spread(Split *from, int wanted, Rng rng);

// Like split_take, but takes a few stretches of consecutive windows from each stratum. A window
// overlaps fewer than `reach` others on either side.
Split split_take_stretches(Split *from, Strata strata, int wanted, int reach, Rng rng);

// Like split_take, but takes whole groups. It takes none if each group holds a whole stratum.
Split split_take_groups(Split *from, Strata strata, int wanted, Rng rng);

// Moves out the cases for which `chosen` is set. Both splits keep their order.
Split split_move(Split *from, const bool *chosen);

// Removes the windows that share rows with one of `held_out`, and returns their number.
int split_drop_overlaps(Split *from, const Split *held_out, int window);

// Adds the source's cases from `first` on.
void split_extend(Split *split, int first);

Split split_copy(const Split *split);

// Copies about `most` cases, which are always the same ones. The classes keep their proportions,
// except that a rare one gets enough cases to be judged by.
Split split_sample(const Split *split, int most);

// Returns the number of cases in each class, up to the last that occurs. Release it with free().
int *split_class_sizes(const Split *split, int *classes);

// Returns 0 if the cases have no groups.
int split_count_groups(const Split *split);

int split_count_unknown(const Split *split);

void split_free(Split *split);
