// nas check
#include "base/numbers.h"
#include "base/system.h"
#include "cli/commands/command.h"
#include "cli/output/summary.h"
#include "cli/output/terminal.h"
#include "search/data/reader/groups.h"
#include "search/experiment/device.h"
#include "search/experiment/footprint.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 100 }; // of a list

static void print_classes(const Dataset *dataset) {
    int(*counts)[PART_COUNT] = memory_new(dataset->class_count, sizeof *counts);
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        for (int n = 0; n < dataset->splits[part].count; n++)
            if (dataset->splits[part].classes[n] != UNKNOWN_CLASS)
                counts[dataset->splits[part].classes[n]][part]++;
    printf("\n%9s %9s %9s  class\n", "train", "valid", "test");
    for (int k = 0; k < MIN(dataset->class_count, MOST_ROWS); k++)
        terminal_line(stdout, "%9d %9d %9d  %s", counts[k][PART_TRAIN], counts[k][PART_VALID],
                      counts[k][PART_TEST], dataset->class_names[k]);
    if (dataset->class_count > MOST_ROWS)
        terminal_line(stdout, "%31sand %d more", "", dataset->class_count - MOST_ROWS);
    free(counts);
}

static void print_targets(const Dataset *dataset) {
    const Split *train = &dataset->splits[PART_TRAIN];
    printf("\n%13s %13s %13s %13s  target, in the cases to train on\n", "least", "mean", "greatest",
           "deviation");
    for (int k = 0; k < MIN(dataset->target_count, MOST_ROWS); k++) {
        float least = INFINITY, greatest = -INFINITY;
        for (int n = 0; n < train->count; n++) {
            least = fminf(least, train->targets[n][k]);
            greatest = fmaxf(greatest, train->targets[n][k]);
        }
        terminal_line(stdout, "%13.7g %13.7g %13.7g %13.4g  %s", least,
                      dataset->scaling.target_mean[k], greatest,
                      dataset->scaling.target_deviation[k],
                      dataset->preprocessing.targets.items[k]);
    }
    if (dataset->target_count > MOST_ROWS)
        terminal_line(stdout, "%57sand %d more", "", dataset->target_count - MOST_ROWS);
}

static void print_groups(const Dataset *dataset, Part part) {
    const Cases *origin = dataset_origin(dataset, part);
    const Labels *groups = &origin->reader.groups;
    bool *is_there = NEW(bool, groups->count);
    for (int n = 0; groups->count && n < dataset->splits[part].count; n++) {
        int group = origin->group_ids[dataset_place(dataset, part, n)];
        if (group != NO_GROUP)
            is_there[group] = true;
    }
    int *order = labels_order(groups), count = 0;
    Phrase names = {0};
    for (int i = 0; i < groups->count; i++)
        if (is_there[order[i]] && count++ < 20)
            phrase_list(&names, group_name(&origin->reader, order[i]));
    if (count)
        terminal_line(stdout, "Groups in %s (%d): %s%s", part_names[part], count, names.text,
                      count > 20 ? ", ..." : "");
    free(order);
    free(is_there);
}

static void print_graphs(const Experiment *experiment) {
    printf("\n%5s %5s %13s %17s %11s\n", "graph", "cells", "weights", "multiply-adds", "memory");
    for (int graph = 0; graph < MIN(experiment->graph_count, MOST_ROWS); graph++) {
        GraphSize size = footprint_of_graph(experiment, graph);
        if (experiment->graphs[graph].cell_count)
            terminal_line(stdout, "%5d %5d %13s %17s %11s", graph,
                          experiment->graphs[graph].cell_count, terminal_count(size.weights).text,
                          terminal_count(size.macs).text, system_phrase_bytes(size.bytes).text);
    }
    Footprint footprint = footprint_of_experiment(experiment);
    puts("Sizes count all candidates; the final network is smaller.\n");
    int threads = footprint_threads(experiment);
    terminal_line(stdout, "Memory: about %s (%s of data, %s to train with %d thread%s), of %s%s%s",
                  system_phrase_bytes(footprint.data + footprint.training).text,
                  system_phrase_bytes(footprint.data).text,
                  system_phrase_bytes(footprint.training).text, threads, threads == 1 ? "" : "s",
                  system_phrase_bytes(footprint.available).text, experiment->cards ? " on " : "",
                  experiment->cards ? experiment->backend->device : "");
}

// A config that names a card can be checked on a machine without one.
static bool choose_for_auto(Experiment *experiment, Error *error) {
    return experiment->settings.device.kind != DEVICE_AUTO ||
           experiment_choose_devices(experiment, error);
}

static int check(const Arguments *arguments) {
    Error error;
    Workspace workspace;
    Experiment *experiment = &workspace.experiment;
    bool ok = workspace_load(&workspace, arguments->operand, arguments, &error) &&
              choose_for_auto(experiment, &error) && experiment_plan(experiment, &error) &&
              workspace_draw_graphs(&workspace, &error);
    if (ok) {
        summary_warn(experiment);
        summary_print_data(stdout, &experiment->dataset);
        for (Part part = PART_TRAIN; part < PART_COUNT; part++)
            print_groups(&experiment->dataset, part);
        (experiment->dataset.target_count ? print_targets : print_classes)(&experiment->dataset);
        print_graphs(experiment);
    }
    workspace_free(&workspace);
    return ok ? STATUS_DONE : command_fail(STATUS_BAD_INPUT, &error);
}

const Command command_check = {
    "check",
    "CONFIG|DATA",
    "Check a config and its data, and print what a search would work on",
    "It prints how the data was read, the cases of each class or the range of each target, the\n"
    "graphs' sizes and the memory needed. It trains nothing and writes no file.\n\n"
    "Example: nas check ecg.yaml --set data.valid=0.3\n",
    CONFIG_OPTIONS,
    check,
};
