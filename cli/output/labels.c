#include "cli/output/labels.h"

#include "base/numbers.h"
#include "cli/output/terminal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_ROWS = 100 }; // the most classes or targets that are listed

Phrase labels_describe(const Dataset *dataset) {
    const Task *task = dataset->task;
    Phrase text = task_count_outputs(task, dataset->outputs.count);
    if (task != tasks[0])
        text = phrase_format("%s of %s", task->name, text.text);
    if (dataset->task_reason.text[0])
        phrase_append(&text, " (since %s)", dataset->task_reason.text);
    return text;
}

void labels_print_hints(FILE *stream, const Dataset *dataset) {
    const Labels *classes = &dataset->preprocessing.classes;
    const char *hint = dataset->sources[PART_TRAIN].reader.label_hint.text;
    if (classes->count <= MANY_CLASSES)
        return;
    if (hint[0])
        terminal_line(stream, "       That is many classes; %s", hint);
    double number; // words sort last, so if the last class is a number, all are
    if (text_to_number(classes->names[classes->count - 1], &number))
        terminal_line(stream, "       If the labels are quantities, set data.task: regression");
}

// Warns of labels that occur only once, since these are often typing errors or rows of totals.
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

// Warns of labels that differ only in case, such as Walk and walk.
static void warn_of_labels_alike(const Dataset *dataset) {
    Labels folded = {0};
    for (int k = 0; k < dataset->outputs.count && folded.count == k; k++) {
        Phrase name = phrase_format("%s", dataset->outputs.items[k]);
        for (char *c = name.text; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        int first = labels_intern(&folded, name.text);
        if (first < k && name.text[1]) // single letters, as a and A, may be two classes
            terminal_line(stderr, "nas: the labels '%s' and '%s' are taken for two classes",
                          dataset->outputs.items[first], dataset->outputs.items[k]);
    }
    labels_free(&folded);
}

// Holding out groups, or dropping overlapping windows, can leave a class with no training case.
static void warn_of_untrained_classes(const Dataset *dataset, const Partition *partition) {
    const Split *train = &partition->splits[PART_TRAIN];
    bool *is_trained = NEW(bool, dataset->outputs.count);
    for (int n = 0; n < train->count; n++)
        is_trained[split_class(train, n)] = true;
    Phrase names = {0};
    for (int k = 0; k < dataset->outputs.count; k++)
        if (!is_trained[k])
            phrase_list(&names, dataset->outputs.items[k]);
    free(is_trained);
    if (names.text[0])
        terminal_line(stderr, "nas: no case is left to train on with the label %s", names.text);
}

// Warns of targets that are constant, or that vary so little around their mean that a float32
// output cannot resolve them.
static void warn_of_targets(const Dataset *dataset, const Partition *partition) {
    enum { MAX_WARNINGS = 5, MIN_STEPS = 100 }; // float32 steps in one deviation
    for (int k = 0, warnings = 0; k < dataset->outputs.count && warnings < MAX_WARNINGS; k++) {
        const char *name = dataset->outputs.items[k];
        float mean = partition->scaling.targets.mean[k],
              deviation = partition->scaling.targets.deviation[k];
        float step = fabsf(mean - nextafterf(mean, 0));
        if (deviation > MIN_STEPS * step)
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

void labels_warn(const Dataset *dataset, const Partition *partition) {
    if (dataset->task->has_targets) {
        warn_of_targets(dataset, partition);
        return;
    }
    warn_of_lone_labels(&dataset->sources[PART_TRAIN]);
    warn_of_labels_alike(dataset);
    warn_of_untrained_classes(dataset, partition);
}

static void print_classes(const Dataset *dataset, const Partition *partition) {
    int(*counts)[PART_COUNT] = memory_new(dataset->outputs.count, sizeof *counts);
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        for (int n = 0; n < partition->splits[part].count; n++)
            if (split_class(&partition->splits[part], n) != UNKNOWN_CLASS)
                counts[split_class(&partition->splits[part], n)][part]++;
    printf("\n%9s %9s %9s  class\n", "train", "valid", "test");
    for (int k = 0; k < MIN(dataset->outputs.count, MAX_ROWS); k++)
        terminal_line(stdout, "%9d %9d %9d  %s", counts[k][PART_TRAIN], counts[k][PART_VALID],
                      counts[k][PART_TEST], dataset->outputs.items[k]);
    if (dataset->outputs.count > MAX_ROWS)
        terminal_line(stdout, "%31sand %d more", "", dataset->outputs.count - MAX_ROWS);
    free(counts);
}

static void print_targets(const Dataset *dataset, const Partition *partition) {
    const Split *train = &partition->splits[PART_TRAIN];
    printf("\n%13s %13s %13s %13s  target, in the cases to train on\n", "least", "mean", "greatest",
           "deviation");
    for (int k = 0; k < MIN(dataset->outputs.count, MAX_ROWS); k++) {
        float least = INFINITY, greatest = -INFINITY;
        for (int n = 0; n < train->count; n++) {
            least = fminf(least, split_truth(train, n).targets[k]);
            greatest = fmaxf(greatest, split_truth(train, n).targets[k]);
        }
        terminal_line(stdout, "%13.7g %13.7g %13.7g %13.4g  %s", least,
                      partition->scaling.targets.mean[k], greatest,
                      partition->scaling.targets.deviation[k], dataset->outputs.items[k]);
    }
    if (dataset->outputs.count > MAX_ROWS)
        terminal_line(stdout, "%57sand %d more", "", dataset->outputs.count - MAX_ROWS);
}

void labels_print_table(const Dataset *dataset, const Partition *partition) {
    (dataset->task->has_targets ? print_targets : print_classes)(dataset, partition);
}
