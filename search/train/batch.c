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

// Weights each class inversely to its frequency if `balances` is set, so that the mean weight of a
// case is 1.
static void weigh_classes(Batcher *batcher) {
    int classes = batcher->options.encoding.width, present = 0;
    float *weights = batcher->weights = NEW(float, classes);
    batcher->options.encoding.class_weights = weights;
    for (int i = 0; batcher->options.balances && i < batcher->count; i++)
        present += weights[class_of(batcher, batcher->cases[i])]++ == 0;
    for (int k = 0; k < classes; k++)
        weights[k] = weights[k] > 0 ? (float)batcher->count / (float)present / weights[k] : 1;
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
    weigh_classes(&batcher);
    return batcher;
}

int batcher_case(Batcher *batcher, int step, int place) {
    long position = (long)step * batcher->options.size + place, pass = position / batcher->count;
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
    free(batcher->weights);
}
