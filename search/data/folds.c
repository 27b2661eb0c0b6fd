#include "search/data/folds.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <stdlib.h>

// A fold of overlapping windows needs a stretch that is several windows long, or the overlaps at
// its ends would cost more cases than it holds.
int folds_possible(const Partition *partition, const DataSettings *settings) {
    const Split *train = &partition->splits[PART_TRAIN];
    const ReadOptions *options = &settings->options;
    int pieces = train->count;
    if (train->cases->group_ids)
        pieces = split_count_groups(train);
    else if (train->cases->starts)
        pieces /= 2 * divide_up(options->window, options_stride(options));
    return 1 + pieces;
}

static int compare_truths(const void *left, const void *right, void *split) {
    Truth a = split_truth(split, *(const int *)left), b = split_truth(split, *(const int *)right);
    return a.targets ? (a.targets[0] > b.targets[0]) - (a.targets[0] < b.targets[0])
                     : a.label - b.label;
}

// Deals the cases out like cards, sorted by class or target, so that every fold gets its share of
// each.
static void deal_cases(const Split *split, int folds, Rng rng, int *fold_of) {
    int *order = NEW(int, split->count);
    for (int n = 0; n < split->count; n++)
        order[n] = n;
    rng_shuffle(&rng, order, split->count);
    qsort_r(order, split->count, sizeof(int), compare_truths, (void *)split);
    for (int i = 0; i < split->count; i++)
        fold_of[order[i]] = i % folds;
    free(order);
}

// Cuts each class's windows into consecutive stretches, one for each fold.
static void deal_stretches(const Split *split, int folds, int *fold_of) {
    int classes, *sizes = split_class_sizes(split, &classes), *seen = NEW(int, classes);
    for (int n = 0; n < split->count; n++) {
        int k = split_class(split, n);
        fold_of[n] = (int)((long)seen[k]++ * folds / sizes[k]);
    }
    free(sizes);
    free(seen);
}

// Takes the groups in random order, and gives each to the fold that has the least of its classes so
// far. The first groups go to different folds, so that none stays empty.
static void deal_groups(const Split *split, int folds, Rng rng, int *fold_of) {
    int classes, *sizes = split_class_sizes(split, &classes);
    int groups = split->cases->reader.groups.count, dealt = 0;
    int *first = NEW(int, groups), *next = NEW(int, split->count), *order = NEW(int, groups);
    double *held = NEW(double, (size_t)folds *classes); // each fold's share of each class
    for (int group = 0; group < groups; group++) {
        first[group] = -1;
        order[group] = group;
    }
    for (int n = 0; n < split->count; n++) {
        next[n] = first[split_group(split, n)];
        first[split_group(split, n)] = n;
    }
    rng_shuffle(&rng, order, groups);
    for (int i = 0; i < groups; i++) {
        double crowding[MAX_FOLDS] = {0};
        for (int n = first[order[i]]; n >= 0; n = next[n])
            for (int fold = 0, k = split_class(split, n); fold < folds; fold++)
                crowding[fold] += held[fold * classes + k] / sizes[k];
        int chosen = dealt % folds;
        for (int fold = 0; dealt >= folds && fold < folds; fold++)
            chosen = crowding[fold] < crowding[chosen] ? fold : chosen;
        for (int n = first[order[i]]; n >= 0; n = next[n]) {
            fold_of[n] = chosen;
            held[chosen * classes + split_class(split, n)] += 1.0 / sizes[split_class(split, n)];
        }
        dealt += first[order[i]] >= 0;
    }
    void *blocks[] = {sizes, first, next, order, held};
    for (int i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

void folds_draw(Folds *folds, const Partition *partition, const DataSettings *settings) {
    const Split *train = &partition->splits[PART_TRAIN];
    bool has_overlaps = train->cases->starts && !train->cases->group_ids;
    int *fold_of = NEW(int, train->count), others = settings->folds - 1;
    Rng rng = rng_fork(rng_seed(settings->seed), "folds", 0);
    if (others && train->cases->group_ids)
        deal_groups(train, others, rng, fold_of);
    else if (others && has_overlaps)
        deal_stretches(train, others, fold_of);
    else if (others)
        deal_cases(train, others, rng, fold_of);

    *folds = (Folds){.count = 1};
    folds->items[0] = (Fold){split_copy(train), split_copy(&partition->splits[PART_VALID])};
    bool *chosen = NEW(bool, train->count);
    for (int other = 0; other < others; other++) {
        for (int n = 0; n < train->count; n++)
            chosen[n] = fold_of[n] == other;
        Fold fold = {.train = split_copy(train)};
        fold.valid = split_move(&fold.train, chosen);
        if (has_overlaps)
            split_drop_overlaps(&fold.train, &fold.valid, settings->options.window);
        if (fold.valid.count) {
            folds->items[folds->count++] = fold;
        } else { // every class has fewer windows than there are folds
            split_free(&fold.train);
            split_free(&fold.valid);
        }
    }
    for (int i = 0; i < folds->count; i++)
        folds->items[i].scored = split_copy(&folds->items[i].valid);
    free(chosen);
    free(fold_of);
}

void folds_sample(Folds *folds, int most) {
    for (Fold *fold = folds->items; fold < folds->items + folds->count; fold++) {
        split_free(&fold->scored);
        fold->scored = split_sample(&fold->valid, most);
    }
}

void folds_free(Folds *folds) {
    for (Fold *fold = folds->items; fold < folds->items + folds->count; fold++) {
        split_free(&fold->train);
        split_free(&fold->valid);
        split_free(&fold->scored);
    }
    folds->count = 0;
}
