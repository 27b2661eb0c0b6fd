#include "search/data/split.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_STRETCHES = 10 };

Split split_of_all(const Cases *cases) {
    Split split = {.cases = cases, .count = cases->count, .places = NEW(int, cases->count)};
    for (int n = 0; n < split.count; n++)
        split.places[n] = n;
    return split;
}

const float *split_values(const Split *split, int n) {
    return split->cases->values + split->places[n] * shape_count(split->cases->shape);
}

int split_class(const Split *split, int n) {
    return split->cases->classes[split->places[n]];
}

Truth split_truth(const Split *split, int n) {
    const Cases *cases = split->cases;
    size_t offset = (size_t)split->places[n] * cases->reader.targets.count;
    return (Truth){split_class(split, n), cases->targets ? cases->targets + offset : NULL};
}

int split_group(const Split *split, int n) {
    return split->cases->group_ids ? split->cases->group_ids[split->places[n]] : NO_GROUP;
}

int split_recording(const Split *split, int n) {
    return split->cases->recordings ? split->cases->recordings[split->places[n]] : NO_RECORDING;
}

static int stratum_of(const Split *split, Strata strata, int n) {
    return strata.of[split->places[n]];
}

static int *sizes_of(const Split *split, Strata strata) {
    int *sizes = NEW(int, strata.count);
    for (int n = 0; n < split->count; n++)
        sizes[stratum_of(split, strata, n)]++;
    return sizes;
}

// Returns how many cases to take from each stratum. Rounding errors carry over to the next stratum.
static int *quotas_of(const Split *from, Strata strata, int wanted) {
    int *quotas = sizes_of(from, strata);
    long seen = 0, given = 0;
    for (int k = 0; k < strata.count; k++) {
        seen += quotas[k];
        long due = (seen * wanted + from->count / 2) / from->count - given;
        quotas[k] = clamp((int)due, 0, MAX(quotas[k] - 1, 0));
        given += quotas[k];
    }
    return quotas;
}

static int *shuffled(int count, Rng rng) {
    int *order = NEW(int, count);
    for (int n = 0; n < count; n++)
        order[n] = n;
    rng_shuffle(&rng, order, count);
    return order;
}

Split split_move(Split *from, const bool *chosen) {
    int count = from->count, moving = 0;
    for (int n = 0; n < count; n++)
        moving += chosen[n];
    Split taken = {.cases = from->cases, .places = NEW(int, moving)};
    from->count = 0;
    for (int n = 0; n < count; n++) {
        Split *to = chosen[n] ? &taken : from;
        to->places[to->count++] = from->places[n];
    }
    return taken;
}

Split split_take(Split *from, Strata strata, int wanted, Rng rng) {
    int *order = shuffled(from->count, rng), *quotas = quotas_of(from, strata, wanted);
    bool *chosen = NEW(bool, from->count);
    for (int i = 0; i < from->count; i++)
        chosen[order[i]] = quotas[stratum_of(from, strata, order[i])]-- > 0;
    free(order);
    free(quotas);
    Split taken = split_move(from, chosen);
    free(chosen);
    return taken;
}

static float first_target(const Split *split, int n) {
    return split->cases->targets[(size_t)split->places[n] * split->cases->reader.targets.count];
}

static int compare_first_targets(const void *left, const void *right, void *split) {
    int m = *(const int *)left, n = *(const int *)right;
    float a = first_target(split, m), b = first_target(split, n);
    return a != b ? (a > b) - (a < b) : m - n;
}

// Sorts the cases by their first target, and cuts them into strata so small that each gives up or
// keeps about one case.
Split split_take_spread(Split *from, int wanted, Rng rng) {
    int count = from->count, strata = MAX(1, MIN(wanted, count - wanted));
    int *order = NEW(int, count), *stratum = NEW(int, from->cases->count);
    for (int n = 0; n < count; n++)
        order[n] = n;
    qsort_r(order, count, sizeof(int), compare_first_targets, from);
    for (int i = 0; i < count; i++)
        stratum[from->places[order[i]]] = (int)((long)i * strata / count);
    Split taken = split_take(from, (Strata){stratum, strata}, wanted, rng);
    free(order);
    free(stratum);
    return taken;
}

// Takes few, long stretches, since the windows that overlap each end of one are lost. Every class
// uses the same relative position, so that classes which alternate give up the same rows.
Split split_take_stretches(Split *from, Strata strata, int wanted, int reach, Rng rng) {
    int *sizes = sizes_of(from, strata), *quotas = quotas_of(from, strata, wanted);
    int *seen = NEW(int, strata.count);
    bool *chosen = NEW(bool, from->count);
    int most = clamp(wanted / strata.count / 4 / reach, 1, MAX_STRETCHES);
    double place = rng_uniform(&rng);
    for (int n = 0; n < from->count; n++) {
        int k = stratum_of(from, strata, n);
        long stretches = clamp(quotas[k], 1, most);
        long phase = seen[k]++ * stretches % sizes[k];
        long first = lround(place * (sizes[k] - quotas[k]));
        chosen[n] = phase >= first && phase < first + quotas[k];
    }
    Split taken = split_move(from, chosen);
    free(sizes);
    free(quotas);
    free(seen);
    free(chosen);
    return taken;
}

// The cases of each group, and how far the classes are from their quotas.
typedef struct {
    const Split *split;
    Strata strata;
    int *first, *next; // a linked list of cases for each group, ended by -1
    int *left, *owed;  // for each class: the cases that remain, and those still to take
} GroupQuotas;

// Takes a group, or with a sign of −1 puts it back. Returns the growth of Σ|owed|, which is
// infinite if a class runs out.
static double move_group(GroupQuotas *quotas, int group, int sign) {
    double growth = 0;
    for (int n = quotas->first[group]; n >= 0; n = quotas->next[n]) {
        int k = stratum_of(quotas->split, quotas->strata, n), before = abs(quotas->owed[k]);
        quotas->owed[k] -= sign;
        quotas->left[k] -= sign;
        growth += quotas->left[k] ? (double)(abs(quotas->owed[k]) - before) : INFINITY;
    }
    return quotas->first[group] < 0 ? INFINITY : growth;
}

Split split_take_groups(Split *from, Strata strata, int wanted, Rng rng) {
    int group_count = from->cases->reader.groups.count;
    GroupQuotas quotas = {.split = from,
                          .strata = strata,
                          .first = NEW(int, group_count),
                          .next = NEW(int, from->count),
                          .left = sizes_of(from, strata),
                          .owed = quotas_of(from, strata, wanted)};
    for (int group = 0; group < group_count; group++)
        quotas.first[group] = -1;
    for (int n = 0; n < from->count; n++) {
        quotas.next[n] = quotas.first[split_group(from, n)];
        quotas.first[split_group(from, n)] = n;
    }
    int *order = shuffled(group_count, rng), *served = NEW(int, strata.count);
    bool *is_taken = NEW(bool, group_count), *chosen = NEW(bool, from->count);
    // The first pass takes the groups that bring the classes nearer their quotas. The second takes
    // a group for each class that has none yet.
    for (int turn = 0; turn < 2 * group_count; turn++) {
        int group = order[turn % group_count];
        if (is_taken[group])
            continue;
        bool is_needed = false;
        for (int n = quotas.first[group]; turn >= group_count && n >= 0; n = quotas.next[n])
            is_needed |= !served[stratum_of(from, strata, n)] &&
                         quotas.owed[stratum_of(from, strata, n)] > 0;
        double growth = move_group(&quotas, group, 1);
        is_taken[group] = growth < 0 || (is_needed && isfinite(growth));
        if (!is_taken[group])
            move_group(&quotas, group, -1);
        for (int n = quotas.first[group]; is_taken[group] && n >= 0; n = quotas.next[n])
            served[stratum_of(from, strata, n)] = chosen[n] = true;
    }
    Split taken = split_move(from, chosen);
    void *blocks[] = {quotas.first, quotas.next, quotas.left, quotas.owed,
                      order,        served,      is_taken,    chosen};
    for (int i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    return taken;
}

// Both splits are in the order of the rows, so one pass over each finds the overlaps.
int split_drop_overlaps(Split *from, const Split *held_out, int window) {
    const long *starts = from->cases->starts;
    bool *overlaps = NEW(bool, from->count);
    for (int n = 0, other = 0; n < from->count; n++) {
        long start = starts[from->places[n]];
        while (other < held_out->count && starts[held_out->places[other]] + window <= start)
            other++;
        overlaps[n] = other < held_out->count && starts[held_out->places[other]] < start + window;
    }
    Split dropped = split_move(from, overlaps);
    int count = dropped.count;
    split_free(&dropped);
    free(overlaps);
    return count;
}

void split_extend(Split *split, int first) {
    int *places = NEW(int, split->count + split->cases->count - first);
    memcpy(places, split->places, split->count * sizeof(int));
    for (int place = first; place < split->cases->count; place++)
        places[split->count++] = place;
    free(split->places);
    split->places = places;
}

Split split_copy(const Split *split) {
    Split copy = {.cases = split->cases, .count = split->count, .places = NEW(int, split->count)};
    for (int n = 0; n < copy.count; n++)
        copy.places[n] = split->places[n];
    return copy;
}

// This is selection sampling: each case is taken with the chance (still wanted) / (still to come).
// Cases of unknown classes form one more class.
Split split_sample(const Split *split, int most) {
    int classes, *sizes = split_class_sizes(split, &classes);
    int *to_come = NEW(int, classes + 1), *wanted = NEW(int, classes + 1);
    for (int k = 0; k <= classes; k++) {
        to_come[k] = k < classes ? sizes[k] : split_count_unknown(split);
        wanted[k] =
            (int)fmax(ceil((double)most * to_come[k] / split->count), 0.1 * most / (classes + 1));
    }
    Split sample = {.cases = split->cases, .places = NEW(int, split->count)};
    Rng rng = rng_seed(0);
    for (int n = 0; n < split->count; n++) {
        int k = split_class(split, n) == UNKNOWN_CLASS ? classes : split_class(split, n);
        if (rng_between(&rng, 1, to_come[k]--) <= wanted[k]) {
            wanted[k]--;
            sample.places[sample.count++] = split->places[n];
        }
    }
    free(sizes);
    free(to_come);
    free(wanted);
    return sample;
}

int *split_class_sizes(const Split *split, int *classes) {
    *classes = 0;
    for (int n = 0; n < split->count; n++)
        *classes = MAX(*classes, split_class(split, n) + 1);
    int *sizes = NEW(int, *classes);
    for (int n = 0; n < split->count; n++)
        if (split_class(split, n) != UNKNOWN_CLASS)
            sizes[split_class(split, n)]++;
    return sizes;
}

int split_count_groups(const Split *split) {
    bool *is_seen = NEW(bool, split->cases->reader.groups.count);
    int count = 0;
    for (int n = 0; n < split->count; n++) {
        int group = split_group(split, n);
        if (group != NO_GROUP && !is_seen[group]) {
            is_seen[group] = true;
            count++;
        }
    }
    free(is_seen);
    return count;
}

int split_count_unknown(const Split *split) {
    int unknown = 0;
    for (int n = 0; n < split->count; n++)
        unknown += split_class(split, n) == UNKNOWN_CLASS;
    return unknown;
}

void split_free(Split *split) {
    free(split->places);
    *split = (Split){0};
}
