// Sets validation and test cases aside from the training data, so that no group and no row of a log
// lies on two sides.
#include "base/numbers.h"
#include "search/data/dataset.h"
#include "search/data/reader/groups.h"

#include <math.h>
#include <stdlib.h>

// By case of the training split.
static int *groups_left(const Dataset *dataset) {
    int count = dataset->splits[PART_TRAIN].count, *groups = NEW(int, count);
    for (int n = 0; n < count; n++)
        groups[n] = dataset->files[PART_TRAIN].group_ids[dataset_place(dataset, PART_TRAIN, n)];
    return groups;
}

static bool take_listed(Dataset *dataset, Names names, Part part, Error *error) {
    const Reader *reader = &dataset->files[PART_TRAIN].reader;
    Split *train = &dataset->splits[PART_TRAIN];
    int *groups = groups_left(dataset);
    bool *listed = NEW(bool, reader->groups.count), *chosen = NEW(bool, train->count);
    for (int i = 0; i < names.count; i++)
        listed[group_find(reader, names.items[i], "")] = true;
    for (int n = 0; n < train->count; n++)
        chosen[n] = listed[groups[n]];
    for (int n = 0; n < train->count; n++)
        listed[groups[n]] = false;
    int taken = 0;
    while (taken < names.count && !listed[group_find(reader, names.items[taken], "")])
        taken++;
    dataset->splits[part] = split_move(train, chosen);
    free(groups);
    free(listed);
    free(chosen);
    if (taken < names.count)
        return FAIL(error, "data.valid and data.test both list the group %s", names.items[taken]);
    return train->count || FAIL(error, "data.%s leaves no group to train on", part_names[part]);
}

// Both splits are in the order of the rows.
static void drop_overlaps(Dataset *dataset, Part part, int window) {
    Split *train = &dataset->splits[PART_TRAIN];
    const long *starts = dataset->files[PART_TRAIN].starts;
    bool *overlaps = NEW(bool, train->count);
    for (int n = 0, other = 0, count = dataset->splits[part].count; n < train->count; n++) {
        long start = starts[dataset_place(dataset, PART_TRAIN, n)];
        while (other < count && starts[dataset_place(dataset, part, other)] + window <= start)
            other++;
        overlaps[n] = other < count && starts[dataset_place(dataset, part, other)] < start + window;
    }
    Split dropped = split_move(train, overlaps);
    dataset->overlaps += dropped.count;
    split_free(&dropped);
    free(overlaps);
}

static Split take_by_first_target(Dataset *dataset, int wanted, Rng rng) {
    Split *train = &dataset->splits[PART_TRAIN];
    float *targets = NEW(float, train->count);
    for (int n = 0; n < train->count; n++)
        targets[n] = dataset_targets(dataset, PART_TRAIN, n)[0];
    Split taken = split_take_spread(train, targets, wanted, rng);
    free(targets);
    return taken;
}

static bool take_fraction(Dataset *dataset, const DataSettings *settings, Part part, Error *error) {
    const Cases *cases = &dataset->files[PART_TRAIN];
    const ReadOptions *options = &settings->options;
    Split *train = &dataset->splits[PART_TRAIN], *split = &dataset->splits[part];
    int wanted = (int)fmax(1, round(settings->sources[part].fraction * cases->count));
    int classes = MAX(dataset->class_count, 1);
    Rng rng = rng_fork(rng_seed(settings->seed), "split", part);
    if (cases->group_ids) {
        int *groups = groups_left(dataset), count = cases->reader.groups.count;
        *split = split_take_groups(train, classes, groups, count, wanted, rng);
        free(groups);
        return split->count ||
               FAIL(error,
                    "data.%s: of %d group%s, none can be set aside without taking %s the training "
                    "data; list groups in data.%s, or remove data.group",
                    part_names[part], count, count == 1 ? "" : "s",
                    dataset->target_count ? "all of" : "a whole class from", part_names[part]);
    }
    if (cases->starts) {
        int reach = divide_up(options->window, options->stride);
        *split = split_take_stretches(train, classes, wanted, reach, rng);
        drop_overlaps(dataset, part, options->window);
    } else if (dataset->target_count) {
        *split = take_by_first_target(dataset, wanted, rng);
    } else {
        *split = split_take(train, classes, wanted, rng);
    }
    return (split->count && train->count) ||
           FAIL(error, "data.%s: %d %s%s are too few to set any aside", part_names[part],
                cases->count, cases->starts ? "overlapping windows" : "cases",
                dataset->target_count ? "" : phrase_format(" in %d classes", classes).text);
}

// Listed groups go first, and then the test cases, so that they do not depend on data.valid's size.
bool dataset_divide(Dataset *dataset, const DataSettings *settings, Error *error) {
    for (Part part = PART_TEST; part > PART_TRAIN; part--)
        if (settings->sources[part].groups.count &&
            !take_listed(dataset, settings->sources[part].groups, part, error))
            return false;
    for (Part part = PART_TEST; part > PART_TRAIN; part--)
        if (settings->sources[part].fraction > 0 && !take_fraction(dataset, settings, part, error))
            return false;
    return true;
}
