#include "search/train/batch.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

const Split *batcher_split(const Batcher *batcher, int *n) {
    const Split *first = batcher->options.splits[0];
    if (*n < first->count)
        return first;
    *n -= first->count;
    return batcher->options.splits[1];
}

static int class_of(const Batcher *batcher, int n) {
    const Split *split = batcher_split(batcher, &n);
    return split_class(split, n);
}

static int compare_classes(const void *left, const void *right, void *batcher) {
    int m = *(const int *)left, n = *(const int *)right;
    return class_of(batcher, m) - class_of(batcher, n) ?: m - n;
}

static void sort_by_class(Batcher *batcher) {
    int width = batcher->options.encoding.width;
    qsort_r(batcher->cases, batcher->count, sizeof(int), compare_classes, batcher);
    batcher->starts = NEW(int, width + 1);
    batcher->classes = NEW(int, width);
    for (int i = 0; i < batcher->count; i++)
        batcher->starts[class_of(batcher, batcher->cases[i]) + 1]++;
    for (int k = 0; k < width; k++) {
        if (batcher->starts[k + 1])
            batcher->classes[batcher->class_count++] = k;
        batcher->starts[k + 1] += batcher->starts[k];
    }
}

static int draw_of_class(const Batcher *batcher, int k, Rng *rng) {
    return batcher->cases[rng_between(rng, batcher->starts[k], batcher->starts[k + 1] - 1)];
}

// The classes take turns, each with a random one of its cases. Weighting the loss instead would
// leave most batches without a rare class, and let one case dominate the others.
static int draw_balanced(const Batcher *batcher, long position) {
    Rng rng = rng_fork(batcher->rng, "balanced", position);
    return draw_of_class(batcher, batcher->classes[position % batcher->class_count], &rng);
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
    if (options.balances || options.augment & 1 << AUGMENT_BLEND)
        sort_by_class(&batcher);
    if (options.augment & 1 << AUGMENT_NOISE)
        batcher.noise =
            augment_draw_noise(options.splits[0]->cases->shape, rng_fork(rng, "noise", 0));
    if (options.augment & AUGMENT_ON_HOST || options.mixes) {
        batcher.made = NEW(float, options.size *shape_count(options.splits[0]->cases->shape));
        batcher.other_targets = NEW(float, options.encoding.width);
    }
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

// Blends a case with case `n`, and their targets likewise.
static void blend(Batcher *batcher, int n, float *values, float *targets, Rng *rng) {
    const Encoding *encoding = &batcher->options.encoding;
    const Split *split = batcher_split(batcher, &n);
    float share = augment_blend_share(rng);
    batcher->task->encode(encoding, split_truth(split, n), batcher->other_targets);
    augment_blend(values, split_values(split, n), shape_count(split->cases->shape), share);
    augment_blend(targets, batcher->other_targets, encoding->width, share);
}

void batcher_load(Batcher *batcher, int step, Feeder *feeder) {
    const BatchOptions *options = &batcher->options;
    Rng rng = rng_fork(batcher->rng, "distortions", step);
    for (int place = 0; place < options->size; place++) {
        int n = batcher_case(batcher, step, place);
        const Split *split = batcher_split(batcher, &n);
        Shape shape = split->cases->shape;
        const float *values = split_values(split, n);
        float *targets = feeder_target(feeder, place);
        batcher->task->encode(&options->encoding, split_truth(split, n), targets);
        if (batcher->made) {
            size_t length = shape_count(shape);
            float *made = memcpy(batcher->made + place * length, values, length * sizeof(float));
            if (options->augment & 1 << AUGMENT_BLEND) // in regression, all are of one class
                blend(batcher, draw_of_class(batcher, split_class(split, n), &rng), made, targets,
                      &rng);
            if (options->mixes && place % 2)
                blend(batcher, batcher->cases[rng_between(&rng, 0, batcher->count - 1)], made,
                      targets, &rng);
            augment_values(options->augment, made, shape, options->scaling, batcher->noise, &rng);
            values = made;
        }
        for (int k = 0; options->withheld > 0 && k < options->encoding.width; k++)
            targets[k] *= 1 - options->withheld;
        Pick *pick = feeder_pick(feeder, place, values);
        pick->is_distorted = (options->augment & ~AUGMENT_ON_HOST) != 0;
        if (pick->is_distorted)
            pick->distortion = augment_draw(options->augment, shape, &rng);
    }
}

void batcher_free(Batcher *batcher) {
    free(batcher->cases);
    free(batcher->order);
    free(batcher->starts);
    free(batcher->classes);
    free(batcher->made);
    free(batcher->noise);
    free(batcher->other_targets);
}
