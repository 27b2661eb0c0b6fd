#include "search/train/batch.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

// Cases are numbered through both splits. Returns the split that holds case `n`, and changes `n` to
// its index there.
static const Split *split_of(const Batcher *batcher, int *n) {
    const Split *first = batcher->options.splits[0];
    if (*n < first->count)
        return first;
    *n -= first->count;
    return batcher->options.splits[1];
}

static int class_of(const Batcher *batcher, int n) {
    const Split *split = split_of(batcher, &n);
    return split_class(split, n);
}

static int compare_classes(const void *left, const void *right, void *batcher) {
    int m = *(const int *)left, n = *(const int *)right;
    return class_of(batcher, m) - class_of(batcher, n) ?: m - n;
}

static void sort_by_class(Batcher *batcher) {
    int *cases = batcher->cases;
    qsort_r(cases, batcher->count, sizeof(int), compare_classes, batcher);
    batcher->starts = NEW(int, batcher->options.encoding.width + 1);
    for (int i = 0; i < batcher->count; i++)
        if (i == 0 || class_of(batcher, cases[i]) != class_of(batcher, cases[i - 1]))
            batcher->starts[batcher->classes++] = i;
    batcher->starts[batcher->classes] = batcher->count;
}

// The classes take turns, each with a random one of its cases. Weighting the loss instead would
// leave most batches without a rare class, and let one case dominate the others.
static int draw_balanced(const Batcher *batcher, long position) {
    const int *start = batcher->starts + position % batcher->classes;
    Rng rng = rng_fork(batcher->rng, "balanced", position);
    return batcher->cases[rng_between(&rng, start[0], start[1] - 1)];
}

Batcher batcher_create(const Task *task, BatchOptions options, Rng rng) {
    int all = options.splits[0]->count + (options.splits[1] ? options.splits[1]->count : 0);
    Batcher batcher = {.task = task,
                       .options = options,
                       .rng = rng,
                       .cases = NEW(int, all),
                       .order = NEW(int, all),
                       .pass = -1};
    for (int n = 0; n < all; n++)
        if (class_of(&batcher, n) != UNKNOWN_CLASS)
            batcher.cases[batcher.count++] = n;
    if (options.most && options.most < batcher.count) {
        Rng chooser = rng_fork(rng, "choice", 0);
        rng_shuffle(&chooser, batcher.cases, batcher.count);
        batcher.count = options.most;
    }
    if (options.balances)
        sort_by_class(&batcher);
    return batcher;
}

int batcher_case(Batcher *batcher, int step, int place) {
    long position = (long)step * batcher->options.size + place, pass = position / batcher->count;
    if (batcher->options.balances)
        return draw_balanced(batcher, position);
    if (pass != batcher->pass) {
        Rng rng = rng_fork(batcher->rng, "pass", pass);
        memcpy(batcher->order, batcher->cases, batcher->count * sizeof(int));
        rng_shuffle(&rng, batcher->order, batcher->count);
        batcher->pass = pass;
    }
    return batcher->order[position % batcher->count];
}

void batcher_load(Batcher *batcher, int step, Feeder *feeder) {
    const BatchOptions *options = &batcher->options;
    Rng rng = rng_fork(batcher->rng, "distortions", step);
    for (int place = 0; place < options->size; place++) {
        int n = batcher_case(batcher, step, place);
        const Split *split = split_of(batcher, &n);
        Pick *pick = feeder_pick(feeder, place, split_values(split, n));
        pick->is_distorted = options->augment != 0;
        if (pick->is_distorted)
            pick->distortion = augment_draw(options->augment, split->cases->shape, &rng);
        batcher->task->encode(&options->encoding, split_truth(split, n),
                              feeder_target(feeder, place));
    }
}

void batcher_free(Batcher *batcher) {
    free(batcher->cases);
    free(batcher->order);
    free(batcher->starts);
}
