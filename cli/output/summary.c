#include "cli/output/summary.h"

#include "cli/output/terminal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

// A typing error or a row of totals makes a class of its own.
static void warn_of_lone_labels(const Cases *train) {
    int *counts = NEW(int, train->reader.labels.count), lone = 0, example = 0;
    for (int n = 0; n < train->count; n++)
        counts[train->label_ids[n]]++;
    for (int id = 0; id < train->reader.labels.count; id++)
        if (counts[id] == 1 && lone++ == 0)
            example = id;
    free(counts);
    if (lone)
        terminal_line(stderr,
                      "nas: data.train has only one case with the label '%s'%s; is that a class?",
                      train->reader.labels.names[example],
                      lone > 1 ? phrase_format(", as with %d more", lone - 1).text : "");
}

static void warn_of_twin_labels(const Dataset *dataset) {
    Labels folded = {0};
    for (int k = 0; k < dataset->class_count && folded.count == k; k++) {
        Phrase name = phrase_format("%s", dataset->class_names[k]);
        for (char *c = name.text; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        int twin = labels_intern(&folded, name.text);
        if (twin < k && name.text[1]) // a and A are letters to tell apart
            terminal_line(stderr, "nas: the labels '%s' and '%s' are taken for two classes",
                          dataset->class_names[twin], dataset->class_names[k]);
    }
    labels_free(&folded);
}

// Listed groups, or the windows that overlap another part's, can take a whole class.
static void warn_of_untrained_classes(const Dataset *dataset) {
    const Split *train = &dataset->splits[PART_TRAIN];
    bool *is_trained = NEW(bool, dataset->class_count);
    for (int n = 0; n < train->count; n++)
        is_trained[train->classes[n]] = true;
    Phrase names = {0};
    for (int k = 0; k < dataset->class_count; k++)
        if (!is_trained[k])
            phrase_list(&names, dataset->class_names[k]);
    free(is_trained);
    if (names.text[0])
        terminal_line(stderr, "nas: no case is left to train on with the label %s", names.text);
}

// The model's output is float32, whose steps grow with a target's distance from 0.
static void warn_of_targets(const Dataset *dataset) {
    enum { MOST_WARNINGS = 5, LEAST_STEPS = 100 }; // within a deviation
    for (int k = 0, warnings = 0; k < dataset->target_count && warnings < MOST_WARNINGS; k++) {
        const char *name = dataset->preprocessing.targets.items[k];
        float mean = dataset->scaling.target_mean[k],
              deviation = dataset->scaling.target_deviation[k];
        float step = fabsf(mean - nextafterf(mean, 0));
        if (deviation > LEAST_STEPS * step)
            continue;
        warnings++;
        if (deviation == 0)
            terminal_line(stderr,
                          "nas: the target '%s' is %.7g in every case to train on, so the model "
                          "will always give that",
                          name, mean);
        else
            terminal_line(
                stderr,
                "nas: the target '%s' varies by %.3g around %.7g, where float32 has steps "
                "of %.3g; subtract an offset to keep its digits",
                name, deviation, mean, step);
    }
}

void summary_warn(const Experiment *experiment) {
    const Dataset *dataset = &experiment->dataset;
    if (experiment->card_fault.message[0])
        terminal_line(stderr, "nas: a GPU is left out: %s", experiment->card_fault.message);
    if (dataset->target_count) {
        warn_of_targets(dataset);
    } else {
        warn_of_lone_labels(&dataset->files[PART_TRAIN]);
        warn_of_twin_labels(dataset);
        warn_of_untrained_classes(dataset);
    }
    for (Part part = PART_VALID; part < PART_COUNT; part++) {
        int unknown = split_count_unknown(&dataset->splits[part]);
        if (unknown)
            terminal_line(stderr,
                          "nas: %d case%s of data.%s with a label that the training data "
                          "lacks will count as wrong, such as '%s'",
                          unknown, unknown == 1 ? "" : "s", part_names[part],
                          labels_first_unknown(&dataset->files[part].reader.labels,
                                               &dataset->preprocessing.classes));
    }
    int written = cJSON_GetArraySize(experiment->settings.space.cells);
    int live = experiment->graphs[PLAIN_GRAPH + 1].cell_count;
    if (written > live)
        terminal_line(stderr,
                      "nas: %d of space.cells do not lead to the last cell, and are left out",
                      written - live);
}

static Phrase describe_task(const Dataset *dataset) {
    int targets = dataset->target_count;
    if (!targets)
        return phrase_format("%d classes", dataset->class_count);
    Phrase task = phrase_format("regression of %d target%s", targets, targets == 1 ? "" : "s");
    if (dataset->sign.text[0])
        phrase_append(&task, " (since %s)", dataset->sign.text);
    return task;
}

static bool has_only_numbers(const Dataset *dataset) {
    double number; // words come last
    return text_to_number(dataset->class_names[dataset->class_count - 1], &number);
}

void summary_print_data(FILE *stream, const Dataset *dataset) {
    const Reader *train = &dataset->files[PART_TRAIN].reader;
    terminal_line(stream, "Data:  %s; %s, each case %s", reader_describe(train).text,
                  describe_task(dataset).text, shape_phrase(dataset->shape).text);
    if (train->label_hint.text[0] && dataset->class_count > MANY_CLASSES)
        terminal_line(stream, "       That is many classes; %s", train->label_hint.text);
    if (dataset->class_count > MANY_CLASSES && has_only_numbers(dataset))
        terminal_line(stream, "       If the labels are quantities, set data.task: regression");
    for (Part part = PART_VALID; part < PART_COUNT; part++)
        if (dataset->files[part].count)
            terminal_line(stream, "%-7s%s", part == PART_VALID ? "Valid:" : "Test:",
                          reader_describe(&dataset->files[part].reader).text);
    terminal_line(stream, "Cases: %s to train, %s to validate, %s to test%s",
                  terminal_count(dataset->splits[PART_TRAIN].count).text,
                  terminal_count(dataset->splits[PART_VALID].count).text,
                  terminal_count(dataset->splits[PART_TEST].count).text,
                  dataset->overlaps ? phrase_format(", %s left out for sharing rows with those",
                                                    terminal_count(dataset->overlaps).text)
                                          .text
                                    : "");
}
