#include "cli/output/labels.h"

#include "base/numbers.h"
#include "cli/output/terminal.h"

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
