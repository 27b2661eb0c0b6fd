#include "search/data/review.h"

#include "search/data/flat.h"
#include "search/data/novelty.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

// Warns of labels that occur only once, since these are often typing errors or rows of totals.
static void warn_of_lone_labels(const Cases *train, Warnings *warnings) {
    const Preprocessing *model = train->reader.request.model; // its classes are beyond doubt
    int *counts = NEW(int, train->reader.labels.count), lone = 0, example = 0;
    for (int n = 0; n < train->count; n++)
        counts[train->label_ids[n]]++;
    for (int id = 0; id < train->reader.labels.count; id++)
        if (counts[id] == 1 &&
            !(model && labels_find(&model->classes, train->reader.labels.names[id]) >= 0) &&
            lone++ == 0)
            example = id;
    free(counts);
    if (lone)
        warnings_add(warnings,
                     "data.train has only one case with the label '%s'%s; is that a class?",
                     train->reader.labels.names[example],
                     lone > 1 ? phrase_format(", as with %d more", lone - 1).text : "");
}

// Warns of labels that differ only in case, such as Walk and walk.
static void warn_of_labels_alike(const Dataset *dataset, Warnings *warnings) {
    Labels folded = {0};
    for (int k = 0; k < dataset->outputs.count && folded.count == k; k++) {
        Phrase name = phrase_format("%s", dataset->outputs.items[k]);
        for (char *c = name.text; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        int first = labels_intern(&folded, name.text);
        if (first < k && name.text[1]) // single letters, as a and A, may be two classes
            warnings_add(warnings, "the labels '%s' and '%s' are taken for two classes",
                         dataset->outputs.items[first], dataset->outputs.items[k]);
    }
    labels_free(&folded);
}

// Holding out groups, or dropping overlapping windows, can leave a class with no training case.
static void warn_of_untrained_classes(const Dataset *dataset, const Partition *partition,
                                      Warnings *warnings) {
    const Split *train = &partition->splits[PART_TRAIN];
    bool *is_trained = NEW(bool, dataset->outputs.count);
    for (int n = 0; n < train->count; n++)
        is_trained[split_class(train, n)] = true;
    Phrase names = {0};
    const Preprocessing *model = train->cases->reader.request.model; // tuning guards its classes
    for (int k = model ? model->classes.count : 0; k < dataset->outputs.count; k++)
        if (!is_trained[k])
            phrase_list(&names, dataset->outputs.items[k]);
    free(is_trained);
    if (names.text[0])
        warnings_add(warnings, "no case is left to train on with the label %s", names.text);
}

// Warns of targets that are constant, or that vary so little around their mean that a float32
// output cannot resolve them.
static void warn_of_targets(const Dataset *dataset, const Partition *partition,
                            Warnings *warnings) {
    enum { MAX_WARNINGS = 5, MIN_STEPS = 100 }; // float32 steps in one deviation
    for (int k = 0, found = 0; k < dataset->outputs.count && found < MAX_WARNINGS; k++) {
        const char *name = dataset->outputs.items[k];
        float mean = partition->scaling.targets.mean[k],
              deviation = partition->scaling.targets.deviation[k];
        float step = fabsf(mean - nextafterf(mean, 0));
        if (deviation > MIN_STEPS * step)
            continue;
        found++;
        if (deviation == 0)
            warnings_add(warnings,
                         "the target '%s' is %.7g in every case to train on, so the model "
                         "will always give that",
                         name, mean);
        else
            warnings_add(warnings,
                         "the target '%s' varies by %.3g around %.7g, where float32 has steps "
                         "of %.3g; subtract an offset to keep its digits",
                         name, deviation, mean, step);
    }
}

static void warn_of_unknown_labels(const Dataset *dataset, const Split *split, Part part,
                                   Warnings *warnings) {
    int unknown = split_count_unknown(split);
    if (unknown)
        warnings_add(
            warnings,
            "%d case%s of data.%s with a label that the training data lacks will count as "
            "wrong, such as '%s'",
            unknown, unknown == 1 ? "" : "s", part_names[part],
            labels_first_unknown(&split->cases->reader.labels, &dataset->preprocessing.classes));
}

// Files of their own must not share a group with the training data, but an archive's parts are
// often a published split, so they only get a warning.
static void warn_of_shared_groups(const Dataset *dataset, Part part, Warnings *warnings) {
    const Labels *groups = &dataset->sources[part].reader.groups;
    if (option_is(dataset->preprocessing.options.group, "file") ||
        dataset->sources[PART_TRAIN].reader.request.model)
        return;
    for (int id = 0; id < groups->count; id++)
        if (labels_find(&dataset->sources[PART_TRAIN].reader.groups, groups->names[id]) >= 0) {
            warnings_add(warnings,
                         "the group %s of data.%s is in data.train too, so the score may flatter "
                         "the model, unless the two number their groups separately",
                         groups->names[id], part_names[part]);
            return;
        }
}

static void warn_of_novelty(const Dataset *dataset, const Split *split, Part part,
                            Warnings *warnings) {
    if (!split->count)
        return;
    Novelty novelty = novelty_create(&dataset->preprocessing);
    for (int n = 0; n < split->count; n++) {
        const CaseRecord *record = &split->cases->records[split->places[n]];
        novelty_add(&novelty, split_values(split, n), split_truth(split, n).targets,
                    record->time_step, record->origin);
    }
    Warnings found = {0};
    novelty_warn(&novelty, &split->cases->reader, &found);
    for (int i = 0; i < found.count; i++)
        warnings_add(warnings, "in data.%s, %s", part_names[part], found.items[i]);
    warnings_free(&found);
    novelty_free(&novelty);
}

void review_data(const Dataset *dataset, const Partition *partition, Warnings *warnings) {
    for (Part part = PART_TRAIN; part < PART_COUNT; part++) {
        const Reader *reader = &dataset->sources[part].reader;
        for (int i = 0; i < reader->warnings.count; i++)
            warnings_add(warnings, "%s", reader->warnings.items[i]);
        totals_warn(&reader->totals, warnings);
    }
    for (int i = 0; i < dataset->warnings.count; i++)
        warnings_add(warnings, "%s", dataset->warnings.items[i]);
    flat_warn(&partition->splits[PART_TRAIN], warnings);
    if (dataset->preprocessing.classes.count) {
        warn_of_lone_labels(&dataset->sources[PART_TRAIN], warnings);
        warn_of_labels_alike(dataset, warnings);
        warn_of_untrained_classes(dataset, partition, warnings);
    } else {
        warn_of_targets(dataset, partition, warnings);
    }
    for (Part part = PART_VALID; part < PART_COUNT; part++) {
        warn_of_unknown_labels(dataset, &partition->splits[part], part, warnings);
        warn_of_shared_groups(dataset, part, warnings);
        warn_of_novelty(dataset, &partition->splits[part], part, warnings);
    }
}
