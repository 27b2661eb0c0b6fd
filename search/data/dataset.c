#include "search/data/dataset.h"

#include "base/file.h"
#include "search/data/reader/gaps.h"
#include "search/data/reader/groups.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define DEFAULT_FRACTION 0.2

// Resolves `auto` in data.valid and data.test. Built-in and synthetic data get a test set, so that
// a first run ends in a fair score. A part that the training archive contains stays AUTO, so that
// it follows the archive if that moves.
static void resolve_fractions(DataSettings *settings) {
    Names train = settings->sources[PART_TRAIN].paths;
    for (Part part = PART_VALID; part < PART_COUNT; part++) {
        Source *source = &settings->sources[part];
        double usual = part == PART_VALID && settings->folds > 1 ? 1.0 / settings->folds
                       : part == PART_VALID || !train.count      ? DEFAULT_FRACTION
                                                                 : 0;
        if (source->fraction == AUTO && !reader_offers(train, part))
            source->fraction = usual;
    }
}

const char *dataset_source_name(const DataSettings *settings, Part part) {
    const Source *source = &settings->sources[part];
    Names paths = source->fraction == AUTO ? settings->sources[PART_TRAIN].paths : source->paths;
    return paths.count ? paths.items[0] : "data";
}

static bool read_train(Cases *cases, const DataSettings *settings, Error *error) {
    const Source *source = &settings->sources[PART_TRAIN];
    Request request =
        cases_request(cases, (Request){.paths = source->paths,
                                       .label_paths = source->label_paths,
                                       .part = PART_TRAIN,
                                       .options = settings->options,
                                       .task = task_named(task_names[settings->task])});
    bool ok = source->paths.count ? reader_run(&cases->reader, &request, error)
              : settings->builtin == BUILTIN_DIGITS
                  ? reader_run_digits(&cases->reader, &request, error)
                  : reader_run_synthetic(&cases->reader, &request, settings->synthetic,
                                         settings->seed, error);
    return ok && (cases_finish(cases, error) ||
                  FAIL_IN(error, "%s", dataset_source_name(settings, PART_TRAIN)));
}

// Reads the training source. If the reader finds that the labels are for another task than the
// default, it stops early, and the source is read again for that task.
static bool read_train_for_any_task(Dataset *dataset, DataSettings *settings, Error *error) {
    Cases *train = &dataset->sources[PART_TRAIN];
    bool ok = read_train(train, settings, error);
    const Task *inferred = train->reader.inferred_task;
    dataset->task = inferred ?: train->reader.task;
    settings->task = text_find(task_names, dataset->task->name);
    if (!inferred)
        return ok;
    dataset->task_reason = train->reader.task_reason;
    cases_free(train);
    Error cause;
    return read_train(train, settings, &cause) ||
           FAIL(error, "%s (data.task is taken to be %s, since %s)", cause.message, inferred->name,
                dataset->task_reason.text);
}

static bool check_classes(const Cases *train, Error *error) {
    const Reader *reader = &train->reader;
    const Labels *labels = &reader->labels;
    if (reader->task->has_targets)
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

// Fills in the preprocessing, except for the channel means, which depend on the partition.
static void settle_preprocessing(Dataset *dataset) {
    const Cases *train = &dataset->sources[PART_TRAIN];
    Preprocessing *preprocessing = &dataset->preprocessing;
    *preprocessing = (Preprocessing){.task = dataset->task,
                                     .options = train->reader.learnt,
                                     .shape = train->shape,
                                     .any_length = train->any_length};
    int *order = labels_order(&train->reader.labels);
    for (int i = 0; i < train->reader.labels.count; i++)
        labels_intern(&preprocessing->classes, train->reader.labels.names[order[i]]);
    free(order);
    preprocessing->targets = train->reader.targets;
    dataset->shape = train->shape;
    dataset->outputs = preprocessing_output_names(preprocessing);
}

// Words that all name groups of the training data are groups, and any others are paths.
static bool tell_groups_from_paths(Dataset *dataset, Source *source, Part part, Error *error) {
    const Reader *reader = &dataset->sources[PART_TRAIN].reader;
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

// Hashes the cases' values. The result does not depend on the order of the cases.
static uint64_t hash_cases(const Cases *cases) {
    size_t length = shape_count(cases->shape);
    uint64_t sum = 0;
    for (int n = 0; n < cases->count; n++)
        sum += XXH64(cases->values + n * length, length * sizeof(float), 0);
    return sum;
}

// Fails if two parts share their cases, a group or a file. Cases are compared by content, since a
// copy, a link or an archive can hold the same data under another name.
static bool check_distinct(const Dataset *dataset, Part part, Part earlier, Error *error) {
    const Cases *cases = &dataset->sources[part], *other = &dataset->sources[earlier];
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

// Fills `classes`, and gives the number of cases that the model could get right.
static int number_classes(Cases *cases, const Labels *known) {
    const Labels *labels = &cases->reader.labels;
    int *classes = NEW(int, labels->count), count = 0;
    for (int id = 0; id < labels->count; id++)
        classes[id] = labels_find(known, labels->names[id]);
    cases->classes = NEW(int, cases->count);
    for (int n = 0; n < cases->count; n++) {
        cases->classes[n] = cases->targets ? 0 : classes[cases->label_ids[n]];
        count += cases->classes[n] != UNKNOWN_CLASS;
    }
    free(classes);
    return count;
}

static bool read_part(Dataset *dataset, const DataSettings *settings, Part part, Error *error) {
    const Source *source = &settings->sources[part];
    Cases *cases = &dataset->sources[part];
    Request request = cases_request(
        cases,
        (Request){.paths = settings->sources[source->fraction == AUTO ? PART_TRAIN : part].paths,
                  .label_paths = source->label_paths,
                  .part = part,
                  .options = dataset->preprocessing.options,
                  .model = &dataset->preprocessing,
                  .label_end = dataset->sources[PART_TRAIN].reader.label_end});
    if (!reader_run(&cases->reader, &request, error))
        return false;
    for (Part earlier = PART_TRAIN; earlier < part; earlier++)
        if (!check_distinct(dataset, part, earlier, error))
            return FAIL_IN(error, "%s", dataset_source_name(settings, part));
    return number_classes(cases, &dataset->preprocessing.classes) ||
           FAIL(error, "%s: none of its labels, such as %s, occurs in the training data",
                dataset_source_name(settings, part), cases->reader.labels.names[0]);
}

// Interpolates gaps if `means` is NULL. Otherwise it fills the channels that have no value at all.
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

bool dataset_read_training(Dataset *dataset, DataSettings *settings, Error *error) {
    *dataset = (Dataset){0};
    Cases *train = &dataset->sources[PART_TRAIN];
    resolve_fractions(settings);
    if (settings->sources[PART_VALID].fraction + settings->sources[PART_TEST].fraction >= 1)
        return FAIL(error, "data.valid and data.test leave nothing to train on");
    if (!read_train_for_any_task(dataset, settings, error))
        return false;
    if (!check_classes(train, error))
        return FAIL_IN(error, "%s", dataset_source_name(settings, PART_TRAIN));
    close_gaps(train, NULL);
    settle_preprocessing(dataset);
    number_classes(train, &dataset->preprocessing.classes);
    for (Part part = PART_VALID; part < PART_COUNT; part++)
        if (!tell_groups_from_paths(dataset, &settings->sources[part], part, error))
            return false;
    return true;
}

bool dataset_read_held_out(Dataset *dataset, const DataSettings *settings,
                           const float *channel_means, Error *error) {
    int channels = dataset->shape.dims[0];
    dataset->preprocessing.channel_means =
        memcpy(POOL_NEW(&dataset->pool, float, channels), channel_means, channels * sizeof(float));
    close_gaps(&dataset->sources[PART_TRAIN], channel_means);
    for (Part part = PART_VALID; part < PART_COUNT; part++) {
        const Source *source = &settings->sources[part];
        if ((source->paths.count || source->fraction == AUTO) &&
            !read_part(dataset, settings, part, error))
            return false;
    }
    return true;
}

void dataset_free(Dataset *dataset) {
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        cases_free(&dataset->sources[part]);
    preprocessing_free(&dataset->preprocessing);
    pool_free(&dataset->pool);
    *dataset = (Dataset){0};
}
