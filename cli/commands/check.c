// nas check
#include "base/numbers.h"
#include "base/system.h"
#include "cli/commands/command.h"
#include "cli/output/labels.h"
#include "cli/output/summary.h"
#include "cli/output/terminal.h"
#include "search/data/reader/groups.h"
#include "search/experiment/footprint.h"
#include "search/experiment/hardware.h"

#include <stdlib.h>

enum { MAX_ROWS = 100 }; // the most graphs that are listed

static void print_groups(const Split *split, Part part) {
    if (!split->count)
        return;
    const Cases *origin = split->cases;
    const Labels *groups = &origin->reader.groups;
    bool *is_there = NEW(bool, groups->count);
    for (int n = 0; n < split->count; n++) {
        int group = split_group(split, n);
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
    for (int graph = 0; graph < MIN(experiment->graph_count, MAX_ROWS); graph++) {
        GraphSize size = footprint_of_graph(experiment, graph);
        if (experiment->graphs[graph].cell_count)
            terminal_line(stdout, "%5d %5d %13s %17s %11s", graph,
                          experiment->graphs[graph].cell_count, terminal_count(size.weights).text,
                          terminal_count(size.macs).text, system_phrase_bytes(size.bytes).text);
    }
    Footprint footprint = footprint_of_experiment(experiment);
    puts("Sizes count all candidates; the final network is smaller.\n");
    int threads = footprint_threads(experiment);
    Phrase results = {""};
    if (footprint.results >= 1 << 20)
        results = phrase_format(", %s for results", system_phrase_bytes(footprint.results).text);
    terminal_line(
        stdout, "Memory: about %s (%s of data, %s to train with %d thread%s%s), of %s%s%s",
        system_phrase_bytes(footprint.data + footprint.training + footprint.results).text,
        system_phrase_bytes(footprint.data).text, system_phrase_bytes(footprint.training).text,
        threads, threads == 1 ? "" : "s", results.text,
        system_phrase_bytes(footprint.available).text, experiment->cards ? " on " : "",
        experiment->cards ? experiment->devices[0].backend->device : "");
}

// Opens devices only for `device: auto`, so that a config that names a GPU can be checked on a
// machine without one.
static bool choose_for_auto(Experiment *experiment, Error *error) {
    return experiment->settings.device.kind != DEVICE_AUTO ||
           experiment_choose_devices(experiment, error);
}

static int check(const Arguments *arguments) {
    Error error;
    Workspace workspace;
    Experiment *experiment = &workspace.experiment;
    bool ok = workspace_load(&workspace, arguments->operand, arguments, &error) &&
              choose_for_auto(experiment, &error) && effort_plan(experiment, &error) &&
              workspace_draw_graphs(&workspace, &error);
    if (ok) {
        summary_warn(experiment);
        summary_print_data(stdout, experiment);
        for (Part part = PART_TRAIN; part < PART_COUNT; part++)
            print_groups(&experiment->partition.splits[part], part);
        if (experiment->folds.count > 1)
            terminal_line(stdout, "Folds: %d, of which the validation set is the first",
                          experiment->folds.count);
        labels_print_table(&experiment->dataset, &experiment->partition);
        print_graphs(experiment);
    }
    workspace_free(&workspace);
    return ok ? STATUS_DONE : command_fail(STATUS_BAD_INPUT, &error);
}

const Command command_check = {
    .name = "check",
    .operand = "CONFIG|DATA",
    .summary = "Check a config and its data, and print what a search would work on",
    .details = "It prints how the data was read, the cases of each class or the range of each "
               "target, the\n"
               "graphs' sizes and the memory needed. It trains nothing and writes no file.\n\n"
               "Example: nas check ecg.yaml --set data.valid=0.3\n",
    .options = CONFIG_OPTIONS,
    .run = check,
};
