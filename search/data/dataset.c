#include "search/data/dataset.h"

#include "base/file.h"
#include "search/data/reader/gaps.h"
#include "search/data/reader/groups.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define DEFAULT_FRACTION 0.2

// Data that needs no file gets a test set, so that a first run ends in a fair score. A part that
// the training archive brings stays AUTO, so that it follows the archive if that moves.
static void resolve_fractions(DataSettings *settings) {
    Names train = settings->sources[PART_TRAIN].paths;
    for (Part part = PART_VALID; part < PART_COUNT; part++) {
        Source *source = &settings->sources[part];
        if (source->fraction == AUTO && !reader_offers(train, part))
            source->fraction = part == PART_VALID || !train.count ? DEFAULT_FRACTION : 0;
    }
}

static const char *name_of(const DataSettings *settings, Part part) {
    const Source *source = &settings->sources[part];
    Names paths = source->fraction == AUTO ? settings->sources[PART_TRAIN].paths : source->paths;
    return paths.count ? paths.items[0] : "data";
}

static bool read_train(Cases *cases, const DataSettings *settings, Error *error) {
    const Source *source = &settings->sources[PART_TRAIN];
    Request request = cases_request(cases, (Request){source->paths, source->label_paths, PART_TRAIN,
                                                     settings->options, .task = settings->task});
    bool ok = source->paths.count ? reader_run(&cases->reader, &request, error)
              : settings->builtin == BUILTIN_DIGITS
                  ? reader_run_digits(&cases->reader, &request, error)
                  : reader_run_synthetic(&cases->reader, &request, settings->synthetic,
                                         settings->seed, error);
    return ok &&
           (cases_finish(cases, error) || FAIL_IN(error, "%s", name_of(settings, PART_TRAIN)));
}

// The reader gives up at the first sign of regression, which is seldom far into the data.
static bool read_train_for_any_task(Dataset *dataset, DataSettings *settings, Error *error) {
    Cases *train = &dataset->files[PART_TRAIN];
    bool ok = read_train(train, settings, error);
    dataset->sign = train->reader.sign;
    if (settings->task == TASK_AUTO)
        settings->task = dataset->sign.text[0] ? TASK_REGRESSION : TASK_CLASSIFICATION;
    if (!dataset->sign.text[0])
        return ok;
    cases_free(train);
    Error cause;
    return read_train(train, settings, &cause) ||
           FAIL(error, "%s (data.task is taken to be regression, since %s)", cause.message,
                dataset->sign.text);
}

static bool check_classes(const Cases *train, Error *error) {
    const Reader *reader = &train->reader;
    const Labels *labels = &reader->labels;
    if (reader->regresses)
        return true;
    if (labels->count < 2)
        error_set(error, "every case has the label %s, and a search needs two classes",
                  labels->names[0]);
    else if (labels->count > MANY_CLASSES && labels->count > 0.9 * train->count)
        error_set(
            error,
            "%d cases have %d different labels; if they are quantities, set data.task: regression",
            train->count, labels->count);
    else
        return true;
    return reader_fail_with_hint(reader, error);
}

// All but the channels' means, which wait for the split.
static void settle_preprocessing(Dataset *dataset) {
    const Cases *train = &dataset->files[PART_TRAIN];
    Preprocessing *preprocessing = &dataset->preprocessing;
    *preprocessing = (Preprocessing){train->reader.learnt, train->shape, train->any_length};
    int *order = labels_order(&train->reader.labels);
    for (int i = 0; i < train->reader.labels.count; i++)
        labels_intern(&preprocessing->classes, train->reader.labels.names[order[i]]);
    free(order);
    preprocessing->targets = train->reader.targets;
    dataset->target_count = preprocessing->targets.count;
    dataset->shape = train->shape;
    dataset->class_count = preprocessing->classes.count;
    dataset->class_names = (const char **)preprocessing->classes.names;
}

// Words that all name groups of the training data are groups, and any others are paths.
static bool tell_groups_from_paths(Dataset *dataset, Source *source, Part part, Error *error) {
    const Reader *reader = &dataset->files[PART_TRAIN].reader;
    Names words = source->groups, found = {POOL_NEW(&dataset->pool, const char *, words.count)};
    source->groups = (Names){0};
    for (int i = 0; reader->groups.count && i < words.count; i++) {
        int id = group_find(reader, words.items[i], source->paths.items[i]);
        if (id != NO_GROUP)
            found.items[found.count++] = group_name(reader, id);
        else if (!file_exists(source->paths.items[i]) && !strpbrk(words.items[i], "*?["))
            return FAIL(error, "data.%s: '%s' is neither a file nor a group, such as %s",
                        part_names[part], words.items[i], group_name(reader, 0));
    }
    if (found.count && found.count < words.count)
        return FAIL(error, "data.%s lists both groups of the training data, such as %s, and files",
                    part_names[part], found.items[0]);
    if (found.count)
        *source = (Source){.groups = found};
    return true;
}

// The same for the same values, whatever the order of the cases.
static uint64_t hash_cases(const Cases *cases) {
    size_t length = shape_count(cases->shape);
    uint64_t sum = 0;
    for (int n = 0; n < cases->count; n++)
        sum += XXH64(cases->values + n * length, length * sizeof(float), 0);
    return sum;
}

// Goes by content, since a copy, a link and an archive's x and y all hide behind other names.
static bool check_distinct(const Dataset *dataset, Part part, Part earlier, Error *error) {
    const Cases *cases = &dataset->files[part], *other = &dataset->files[earlier];
    if (other->count == cases->count && hash_cases(other) == hash_cases(cases))
        return FAIL(error,
                    "data.%s has the same cases as data.%s, so its score would mislead; give other "
                    "cases, or a fraction such as 0.2",
                    part_names[part], part_names[earlier]);
    const Labels *groups = &cases->reader.groups;
    for (int id = 0; id < groups->count; id++)
        if (!cases->reader.has_parts && labels_find(&other->reader.groups, groups->names[id]) >= 0)
            return FAIL(error,
                        "the group %s is in both data.%s and data.%s; data.group keeps each on one "
                        "side",
                        groups->names[id], part_names[earlier], part_names[part]);
    const char *shared = files_find_shared(&cases->reader.files, &other->reader.files);
    return !shared || cases->reader.has_parts ||
           FAIL(error, "%s is in both data.%s and data.%s, so the score would mislead", shared,
                part_names[earlier], part_names[part]);
}

static Split whole_file(const Cases *file, const Labels *known) {
    const Labels *labels = &file->reader.labels;
    Split split = {file->count, NEW(const float *, file->count), NEW(int, file->count)};
    int *classes = NEW(int, labels->count);
    for (int id = 0; id < labels->count; id++)
        classes[id] = labels_find(known, labels->names[id]);
    for (int n = 0; n < file->count; n++) {
        split.values[n] = file->values + n * shape_count(file->shape);
        split.classes[n] = file->targets ? 0 : classes[file->label_ids[n]];
    }
    free(classes);
    return split;
}

// As new cases will be read for the finished model.
static bool read_part(Dataset *dataset, const DataSettings *settings, Part part, Error *error) {
    const Source *source = &settings->sources[part];
    Cases *cases = &dataset->files[part];
    Request request = cases_request(
        cases, (Request){settings->sources[source->fraction == AUTO ? PART_TRAIN : part].paths,
                         source->label_paths, part, dataset->preprocessing.options,
                         &dataset->preprocessing, dataset->files[PART_TRAIN].reader.label_end});
    if (!reader_run(&cases->reader, &request, error))
        return false;
    for (Part earlier = PART_TRAIN; earlier < part; earlier++)
        if (!check_distinct(dataset, part, earlier, error))
            return FAIL_IN(error, "%s", name_of(settings, part));
    dataset->splits[part] = whole_file(cases, &dataset->preprocessing.classes);
    return split_count_unknown(&dataset->splits[part]) < cases->count ||
           FAIL(error, "%s: none of its labels, such as %s, occurs in the training data",
                name_of(settings, part), cases->reader.labels.names[0]);
}

static void point_to_targets(Dataset *dataset, Part part) {
    Split *split = &dataset->splits[part];
    split->targets = NEW(const float *, split->count);
    for (int n = 0; n < split->count; n++)
        split->targets[n] = dataset_targets(dataset, part, n);
}

static bool fit_targets(Dataset *dataset, Error *error) {
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        point_to_targets(dataset, part);
    return scaling_fit_targets(&dataset->scaling, &dataset->splits[PART_TRAIN],
                               dataset->target_count, error);
}

// Interpolates before the scaling is known, and fills what is left after.
static void close_gaps(Cases *cases, const float *means) {
    const Repairs *repairs = &cases->reader.repairs;
    size_t length = shape_count(cases->shape);
    if (!repairs->missing_values && !repairs->short_cases)
        return;
    for (float *values = cases->values; values < cases->values + cases->count * length;
         values += length)
        if (means)
            gaps_fill(values, cases->shape, means);
        else
            gaps_interpolate(values, cases->shape);
}

bool dataset_load(Dataset *dataset, DataSettings *settings, Error *error) {
    *dataset = (Dataset){0};
    Cases *train = &dataset->files[PART_TRAIN];
    resolve_fractions(settings);
    if (settings->sources[PART_VALID].fraction + settings->sources[PART_TEST].fraction >= 1)
        return FAIL(error, "data.valid and data.test leave nothing to train on");
    if (!read_train_for_any_task(dataset, settings, error))
        return false;
    if (!check_classes(train, error))
        return FAIL_IN(error, "%s", name_of(settings, PART_TRAIN));
    close_gaps(train, NULL);
    settle_preprocessing(dataset);
    dataset->splits[PART_TRAIN] = whole_file(train, &dataset->preprocessing.classes);
    for (Part part = PART_VALID; part < PART_COUNT; part++)
        if (!tell_groups_from_paths(dataset, &settings->sources[part], part, error))
            return false;
    if (!dataset_divide(dataset, settings, error))
        return false;
    scaling_fit_inputs(&dataset->scaling, &dataset->splits[PART_TRAIN], dataset->shape);
    dataset->preprocessing.channel_means = dataset->scaling.mean;
    close_gaps(train, dataset->scaling.mean);
    for (Part part = PART_VALID; part < PART_COUNT; part++)
        if (!dataset->splits[part].count &&
            (settings->sources[part].paths.count || settings->sources[part].fraction == AUTO) &&
            !read_part(dataset, settings, part, error))
            return false;
    return !dataset->target_count || fit_targets(dataset, error) ||
           FAIL_IN(error, "%s", name_of(settings, PART_TRAIN));
}

const Cases *dataset_origin(const Dataset *dataset, Part part) {
    return &dataset->files[dataset->files[part].count ? part : PART_TRAIN];
}

int dataset_place(const Dataset *dataset, Part part, int n) {
    size_t offset = dataset->splits[part].values[n] - dataset_origin(dataset, part)->values;
    return (int)(offset / shape_count(dataset->shape));
}

const float *dataset_targets(const Dataset *dataset, Part part, int n) {
    return dataset_origin(dataset, part)->targets +
           (size_t)dataset_place(dataset, part, n) * dataset->target_count;
}

uint64_t dataset_hash(const Dataset *dataset) {
    uint64_t hash = XXH64(dataset->shape.dims, dataset->shape.rank * sizeof(int), 0);
    for (int i = 0; i < dataset->class_count; i++)
        hash = XXH64(dataset->class_names[i], strlen(dataset->class_names[i]), hash);
    for (Part part = PART_TRAIN; part < PART_COUNT; part++) {
        const Split *split = &dataset->splits[part];
        hash = XXH64(split->classes, split->count * sizeof(int), hash);
        for (int n = 0; n < split->count; n++)
            hash = XXH64(split->values[n], shape_count(dataset->shape) * sizeof(float), hash);
        for (int n = 0; split->targets && n < split->count; n++)
            hash = XXH64(split->targets[n], dataset->target_count * sizeof(float), hash);
    }
    return hash;
}

void dataset_free(Dataset *dataset) {
    for (Part part = PART_TRAIN; part < PART_COUNT; part++) {
        split_free(&dataset->splits[part]);
        cases_free(&dataset->files[part]);
    }
    preprocessing_free(&dataset->preprocessing);
    pool_free(&dataset->pool);
    scaling_free(&dataset->scaling);
    *dataset = (Dataset){0};
}
