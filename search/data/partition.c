#include "search/data/partition.h"

#include "base/numbers.h"
#include "search/data/reader/groups.h"
#include "search/data/settle.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

static bool take_listed(Partition *partition, Names names, Part part, Error *error) {
    Split *train = &partition->splits[PART_TRAIN];
    const Reader *reader = &train->cases->reader;
    bool *listed = NEW(bool, reader->groups.count), *chosen = NEW(bool, train->count);
    for (int i = 0; i < names.count; i++)
        listed[group_find(reader, names.items[i], "")] = true;
    for (int n = 0; n < train->count; n++)
        chosen[n] = listed[split_group(train, n)];
    // A group that is still listed after this has gone to another part already.
    for (int n = 0; n < train->count; n++)
        listed[split_group(train, n)] = false;
    int taken = 0;
    while (taken < names.count && !listed[group_find(reader, names.items[taken], "")])
        taken++;
    partition->splits[part] = split_move(train, chosen);
    free(listed);
    free(chosen);
    if (taken < names.count)
        return FAIL(error, "data.valid and data.test both list the group %s", names.items[taken]);
    return train->count || FAIL(error, "data.%s leaves no group to train on", part_names[part]);
}

static bool take_fraction(Partition *partition, const Dataset *dataset,
                          const DataSettings *settings, Part part, Error *error) {
    const ReadOptions *options = &settings->options;
    Split *train = &partition->splits[PART_TRAIN], *split = &partition->splits[part];
    const Cases *cases = train->cases;
    bool has_targets = dataset->task->has_targets;
    int wanted = (int)fmax(1, round(settings->sources[part].fraction * cases->count));
    Strata classes = {cases->classes, has_targets ? 1 : dataset->outputs.count};
    Rng rng = rng_fork(rng_seed(settings->seed), "split", part);
    if (cases->group_ids) {
        int count = cases->reader.groups.count;
        *split = split_take_groups(train, classes, wanted, rng);
        return split->count ||
               FAIL(error,
                    "data.%s: of %d group%s, none can be set aside without taking %s the training "
                    "data; list groups in data.%s, or set data.group: none",
                    part_names[part], count, count == 1 ? "" : "s",
                    has_targets ? "all of" : "a whole class from", part_names[part]);
    }
    if (cases->starts) {
        int reach = divide_up(options->window, options_stride(options));
        *split = split_take_stretches(train, classes, wanted, reach, rng);
        partition->overlaps += split_drop_overlaps(train, split, options->window);
    } else {
        *split = has_targets ? split_take_spread(train, wanted, rng)
                             : split_take(train, classes, wanted, rng);
    }
    return (split->count && train->count) ||
           FAIL(error, "data.%s: %d %s%s are too few to set any aside", part_names[part],
                cases->count, cases->starts ? "overlapping windows" : "cases",
                has_targets ? "" : phrase_format(" in %d classes", classes.count).text);
}

static void take_whole_sources(Partition *partition, const Dataset *dataset) {
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        if (dataset->sources[part].count && !partition->splits[part].cases)
            partition->splits[part] = split_of_all(&dataset->sources[part]);
}

// Listed groups are set aside first. The test fraction comes next, so that the test cases do not
// depend on the size of data.valid.
bool partition_draw(Partition *partition, const Dataset *dataset, const DataSettings *settings,
                    Error *error) {
    const Source *sources = settings->sources;
    *partition = (Partition){0};
    take_whole_sources(partition, dataset);
    for (Part part = PART_TEST; part > PART_TRAIN; part--)
        if (sources[part].groups.count && !dataset_withholds(dataset, part) &&
            !take_listed(partition, sources[part].groups, part, error))
            return false;
    for (Part part = PART_TEST; part > PART_TRAIN; part--)
        if (sources[part].fraction > 0 && !take_fraction(partition, dataset, settings, part, error))
            return false;
    const Split *train = &partition->splits[PART_TRAIN];
    scaling_fit_inputs(&partition->scaling, train);
    return !dataset->task->has_targets || scaling_fit_targets(&partition->scaling, train, error) ||
           FAIL_IN(error, "%s", dataset_source_name(settings, PART_TRAIN));
}

// New data for a model may lack the column of groups, or come from too few to set any aside, as
// from one person. It is then split like data without groups.
static bool draw_for_model(Partition *partition, Dataset *dataset, const DataSettings *settings,
                           Error *error) {
    Cases *train = &dataset->sources[PART_TRAIN];
    bool has_groups = train->group_ids != NULL;
    for (int n = 0; has_groups && n < train->count; n++)
        has_groups = train->group_ids[n] != NO_GROUP;
    if (has_groups && partition_draw(partition, dataset, settings, error))
        return true;
    if (settings->sources[PART_VALID].groups.count)
        return has_groups ? false
                          : FAIL(error, "data.valid lists groups, but some cases have none");
    partition_free(partition);
    free(train->group_ids);
    train->group_ids = NULL;
    return partition_draw(partition, dataset, settings, error);
}

bool partition_load(Partition *partition, Dataset *dataset, DataSettings *settings, Error *error) {
    *partition = (Partition){0};
    if (!dataset_read_training(dataset, settings, error) ||
        !(settings->model ? draw_for_model(partition, dataset, settings, error)
                          : partition_draw(partition, dataset, settings, error)) ||
        !settle_training_source(dataset, settings, partition->splits, &partition->scaling, error) ||
        !dataset_read_held_out(
            dataset, settings,
            settings->model ? settings->model->channel_means : partition->scaling.mean, error))
        return false;
    take_whole_sources(partition, dataset);
    return true;
}

// Stored runs carry this hash, so neither what it covers nor the order may change.
static uint64_t hash_split(const Split *split, const Dataset *dataset, uint64_t hash) {
    int *classes = NEW(int, split->count);
    for (int n = 0; n < split->count; n++)
        classes[n] = split_class(split, n);
    hash = XXH64(classes, split->count * sizeof(int), hash);
    free(classes);
    for (int n = 0; n < split->count; n++)
        hash = XXH64(split_values(split, n), shape_count(dataset->shape) * sizeof(float), hash);
    for (int n = 0; dataset->task->has_targets && n < split->count; n++)
        hash = XXH64(split_truth(split, n).targets, dataset->outputs.count * sizeof(float), hash);
    return hash;
}

uint64_t partition_hash(const Partition *partition, const Dataset *dataset) {
    const Labels *classes = &dataset->preprocessing.classes;
    uint64_t hash = XXH64(dataset->shape.dims, dataset->shape.rank * sizeof(int), 0);
    for (int i = 0; i < classes->count; i++)
        hash = XXH64(classes->names[i], strlen(classes->names[i]), hash);
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        hash = hash_split(&partition->splits[part], dataset, hash);
    return hash;
}

void partition_free(Partition *partition) {
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        split_free(&partition->splits[part]);
    scaling_free(&partition->scaling);
    *partition = (Partition){0};
}
