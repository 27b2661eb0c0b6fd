#include "search/data/dataset.h"

#include "base/file.h"
#include "search/data/reader/groups.h"
#include "search/data/wild.h"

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
    bool is_in_training_files = source->fraction == AUTO || source->groups.count;
    Names paths = is_in_training_files ? settings->sources[PART_TRAIN].paths : source->paths;
    return paths.count ? paths.items[0] : "data";
}

// `case_shape` is of rank 0 unless the images or clips must take it.
static bool read_train(Dataset *dataset, const DataSettings *settings, Shape case_shape,
                       Error *error) {
    Cases *cases = &dataset->sources[PART_TRAIN];
    ReadOptions options = settings->options;
    if (case_shape.rank && cases->reader.sound_rate > 0) // so that no second survey must find it
        options.rate = cases->reader.sound_rate;
    cases_free(cases);
    const Source *source = &settings->sources[PART_TRAIN];
    Request request = cases_request(
        cases, (Request){.paths = source->paths,
                         .label_paths = source->label_paths,
                         .part = PART_TRAIN,
                         .options = options,
                         .model = settings->model,
                         .task = task_named(task_names[settings->task]),
                         .withheld = dataset->withheld.count ? &dataset->withheld : NULL,
                         .case_shape = case_shape});
    bool ok = source->paths.count ? reader_run(&cases->reader, &request, error)
              : settings->builtin == BUILTIN_DIGITS
                  ? reader_run_digits(&cases->reader, &request, error)
                  : reader_run_synthetic(&cases->reader, &request, settings->synthetic,
                                         settings->seed, error);
    if (ok && request.withheld)
        cases_drop_unused_names(cases);
    return ok && (cases_finish(cases, error) ||
                  FAIL_IN(error, "%s", dataset_source_name(settings, PART_TRAIN)));
}

// Reads the training source. If the reader finds that the labels are for another task than the
// default, it stops early, and the source is read again for that task.
static bool read_train_for_any_task(Dataset *dataset, DataSettings *settings, Error *error) {
    Cases *train = &dataset->sources[PART_TRAIN];
    bool ok = read_train(dataset, settings, (Shape){0}, error);
    const Task *inferred = train->reader.inferred_task;
    dataset->task = inferred ?: train->reader.task;
    settings->task = text_find(task_names, dataset->task->name);
    if (!inferred)
        return ok;
    dataset->task_reason = train->reader.task_reason;
    Error cause;
    return read_train(dataset, settings, (Shape){0}, &cause) ||
           FAIL(error, "%s (data.task is taken to be %s, since %s)", cause.message, inferred->name,
                dataset->task_reason.text);
}

static bool check_classes(const Cases *train, const Preprocessing *model, Error *error) {
    const Reader *reader = &train->reader;
    const Labels *labels = &reader->labels;
    if (reader->task->has_targets)
        return true;
    if (labels->count < 2 && !model)
        error_set(error, "every case has the label %s, and a search needs two classes",
                  labels->names[0]);
    else if (labels->count > MANY_CLASSES && labels->count > 0.9 * train->count &&
             (!model || labels_first_unknown(labels, &model->classes)))
        error_set(
            error,
            "%d cases have %d different labels; if they are quantities, set data.task: regression",
            train->count, labels->count);
    else
        return true;
    return reader_fail_with_hint(reader, error);
}

// Fills in the preprocessing, except for the channel means, which depend on the partition.
static void settle_preprocessing(Dataset *dataset, const DataSettings *settings) {
    const Cases *train = &dataset->sources[PART_TRAIN];
    const Preprocessing *model = settings->model;
    Preprocessing *preprocessing = &dataset->preprocessing;
    *preprocessing = (Preprocessing){.task = dataset->task,
                                     .options = model ? settings->options : train->reader.learnt,
                                     .shape = train->shape,
                                     .any_length = model ? model->any_length : train->any_length};
    for (int k = 0; model && k < model->classes.count; k++)
        labels_intern(&preprocessing->classes, model->classes.names[k]);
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
            found.items[found.count++] =
                pool_adopt(&dataset->pool, text_format("%s", group_name(reader, id)));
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

// Reads the training source again without the groups that data.test lists, so that they have no say
// in its classes, its shape, the order of its channels or the draw of the validation cases.
static bool withhold_test_groups(Dataset *dataset, const DataSettings *settings, Error *error) {
    const Reader *reader = &dataset->sources[PART_TRAIN].reader;
    Names test = settings->sources[PART_TEST].groups, valid = settings->sources[PART_VALID].groups;
    if (!test.count || settings->follows_first_release)
        return true;
    for (int i = 0; i < test.count; i++)
        labels_intern(&dataset->withheld,
                      reader->groups.names[group_find(reader, test.items[i], "")]);
    for (int i = 0; i < valid.count; i++)
        if (labels_find(&dataset->withheld,
                        reader->groups.names[group_find(reader, valid.items[i], "")]) >= 0)
            return FAIL(error, "data.valid and data.test both list the group %s", valid.items[i]);
    if (dataset->withheld.count == reader->groups.count)
        return FAIL(error, "data.test leaves no group to train on");
    return read_train(dataset, settings, (Shape){0}, error) &&
           (dataset->sources[PART_TRAIN].count ||
            FAIL(error, "data.test leaves no case to train on"));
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
// copy, a link or an archive can hold the same data under another name. A model that is tuned to
// one person is rightly scored on that person, so the parts may then share a group.
static bool check_distinct(const Dataset *dataset, Part part, Part earlier, bool may_share_groups,
                           Error *error) {
    const Cases *cases = &dataset->sources[part], *other = &dataset->sources[earlier];
    if (other->count == cases->count && hash_cases(other) == hash_cases(cases))
        return FAIL(error,
                    "data.%s has the same cases as data.%s, so its score would mislead; give other "
                    "cases, or a fraction such as 0.2",
                    part_names[part], part_names[earlier]);
    const Labels *groups = &cases->reader.groups;
    for (int id = 0; !may_share_groups && id < groups->count; id++)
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

// Makes the request read the withheld groups from the training files. Their signals are fitted to
// the model's length even if all others have the same, since the files as a whole allow that.
static void request_withheld(Request *request, Dataset *dataset, const DataSettings *settings) {
    const Reader *train = &dataset->sources[PART_TRAIN].reader;
    Preprocessing *model = POOL_NEW(&dataset->pool, Preprocessing, 1);
    *model = dataset->preprocessing;
    model->any_length |= train->has_any_lengths && !request->options.window &&
                         !request->options.shape.rank && model->shape.rank == 2;
    request->model = model;
    request->paths = settings->sources[PART_TRAIN].paths;
    request->label_paths = settings->sources[PART_TRAIN].label_paths;
    request->part = PART_TRAIN;
    request->withheld = &dataset->withheld;
    request->takes_withheld = true;
}

static bool remove_wild_targets(Cases *cases, Mending mending, Error *error) {
    int first = mending.warnings->count;
    wild_remove_targets(cases, mending);
    return cases->count ||
           FAIL(error, "every case has a wild target: %s", mending.warnings->items[first]);
}

// Validation cases choose the model and join its last training, so they are mended like the
// training cases. Test cases stay as they are, since the model will not mend new cases either.
static bool mend_validation(Dataset *dataset, Error *error) {
    Cases *cases = &dataset->sources[PART_VALID];
    Mending mending = {.trained = &dataset->preprocessing, .warnings = &dataset->warnings};
    if (!remove_wild_targets(cases, mending, error))
        return false;
    Split all = split_of_all(cases);
    if (!dataset->preprocessing.options.is_sound)
        wild_clear_values(cases, &all, &all, mending);
    split_free(&all);
    cases_close_gaps(cases, NULL);
    cases_close_gaps(cases, dataset->preprocessing.channel_means);
    return true;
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
    bool is_withheld = dataset_withholds(dataset, part);
    if (is_withheld)
        request_withheld(&request, dataset, settings);
    if (!reader_run(&cases->reader, &request, error))
        return false;
    if (is_withheld)
        cases_drop_unused_names(cases);
    if (!cases->count)
        return FAIL(error, "the groups in data.%s hold no case", part_names[part]);
    if (part == PART_VALID && !settings->follows_first_release && !mend_validation(dataset, error))
        return false;
    for (Part earlier = PART_TRAIN; !is_withheld && earlier < part; earlier++)
        if (!check_distinct(dataset, part, earlier, settings->model != NULL, error))
            return FAIL_IN(error, "%s", dataset_source_name(settings, part));
    return number_classes(cases, &dataset->preprocessing.classes) ||
           FAIL(error, "%s: none of its labels, such as %s, occurs in the training data",
                dataset_source_name(settings, part), cases->reader.labels.names[0]);
}

// Makes the dataset out of a training source that has just been read.
static bool adopt_train(Dataset *dataset, const DataSettings *settings, Error *error) {
    Cases *train = &dataset->sources[PART_TRAIN];
    Mending mending = {settings->follows_first_release, .warnings = &dataset->warnings};
    if (!remove_wild_targets(train, mending, error))
        return false;
    if (!check_classes(train, settings->model, error))
        return FAIL_IN(error, "%s", dataset_source_name(settings, PART_TRAIN));
    settle_preprocessing(dataset, settings);
    number_classes(train, &dataset->preprocessing.classes);
    return true;
}

bool dataset_read_training(Dataset *dataset, DataSettings *settings, Error *error) {
    *dataset = (Dataset){0};
    resolve_fractions(settings);
    if (settings->sources[PART_VALID].fraction + settings->sources[PART_TEST].fraction >= 1)
        return FAIL(error, "data.valid and data.test leave nothing to train on");
    if (!read_train_for_any_task(dataset, settings, error))
        return false;
    for (Part part = PART_VALID; part < PART_COUNT; part++)
        if (!tell_groups_from_paths(dataset, &settings->sources[part], part, error))
            return false;
    return withhold_test_groups(dataset, settings, error) && adopt_train(dataset, settings, error);
}

bool dataset_read_at_shape(Dataset *dataset, const DataSettings *settings, Shape shape,
                           Error *error) {
    const Cases *train = &dataset->sources[PART_TRAIN];
    int count = train->count;
    preprocessing_free(&dataset->preprocessing);
    warnings_free(&dataset->warnings);
    return read_train(dataset, settings, shape, error) && adopt_train(dataset, settings, error) &&
           (train->count == count ||
            FAIL(error, "%s changed while it was read", dataset_source_name(settings, PART_TRAIN)));
}

bool dataset_read_held_out(Dataset *dataset, const DataSettings *settings,
                           const float *channel_means, Error *error) {
    int channels = dataset->shape.dims[0];
    dataset->preprocessing.channel_means =
        memcpy(POOL_NEW(&dataset->pool, float, channels), channel_means, channels * sizeof(float));
    cases_close_gaps(&dataset->sources[PART_TRAIN], channel_means);
    for (Part part = PART_VALID; part < PART_COUNT; part++) {
        const Source *source = &settings->sources[part];
        if ((source->paths.count || source->fraction == AUTO || dataset_withholds(dataset, part)) &&
            !read_part(dataset, settings, part, error))
            return false;
    }
    return true;
}

void dataset_free(Dataset *dataset) {
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        cases_free(&dataset->sources[part]);
    preprocessing_free(&dataset->preprocessing);
    labels_free(&dataset->withheld);
    warnings_free(&dataset->warnings);
    pool_free(&dataset->pool);
    *dataset = (Dataset){0};
}
