#include "cli/output/summary.h"

#include "cli/output/labels.h"
#include "cli/output/terminal.h"

void summary_warn(const Experiment *experiment) {
    if (experiment->card_fault.message[0])
        terminal_line(stderr, "nas: a GPU is left out: %s", experiment->card_fault.message);
    for (int i = 0; i < experiment->warnings.count; i++)
        terminal_line(stderr, "nas: %s", experiment->warnings.items[i]);
    int written = cJSON_GetArraySize(experiment->settings.space.cells);
    int live = experiment->graphs[PLAIN_GRAPH + 1].cell_count;
    if (written > live)
        terminal_line(stderr,
                      "nas: %d of space.cells do not lead to the last cell, and are left out",
                      written - live);
}

// Leaves out the lines that have been printed already. `known` may be NULL.
static void print_account(FILE *stream, const Reader *reader, const Warnings *known) {
    Warnings lines = reader_account(reader);
    for (int i = 0; i < lines.count; i++) {
        bool is_known = false;
        for (int k = 0; known && k < known->count; k++)
            is_known |= text_equal(lines.items[i], known->items[k]);
        if (!is_known)
            terminal_line(stream, "       %s", lines.items[i]);
    }
    warnings_free(&lines);
}

void summary_print_data(FILE *stream, const Experiment *experiment) {
    const Dataset *dataset = &experiment->dataset;
    const Partition *partition = &experiment->partition;
    const Reader *train = &dataset->sources[PART_TRAIN].reader;
    terminal_line(stream, "Data:  %s; %s, each case %s", reader_headline(train).text,
                  labels_describe(dataset).text, shape_phrase(dataset->shape).text);
    print_account(stream, train, NULL);
    labels_print_hints(stream, dataset);
    if (train->likely_groups.text[0])
        terminal_line(stream,
                      "       If the array %s names subjects or recordings, set data.group: %s to "
                      "keep each on one side",
                      train->likely_groups.text, train->likely_groups.text);
    for (Part part = PART_VALID; part < PART_COUNT; part++)
        if (dataset->sources[part].count) {
            const Reader *reader = &dataset->sources[part].reader;
            terminal_line(stream, "%-7s%s",
                          part == PART_VALID ? "Valid:" : "Test:", reader_headline(reader).text);
            print_account(stream, reader, &train->decisions);
        }
    terminal_line(stream, "Cases: %s to train, %s to validate, %s to test%s",
                  terminal_count(partition->splits[PART_TRAIN].count).text,
                  terminal_count(partition->splits[PART_VALID].count).text,
                  terminal_count(partition->splits[PART_TEST].count).text,
                  partition->overlaps ? phrase_format(", %s left out for sharing rows with those",
                                                      terminal_count(partition->overlaps).text)
                                            .text
                                      : "");
    if (experiment->pretrained && experiment->pretrained->rehearsal.count)
        terminal_line(
            stream,
            "       %s of those to train are the original run's, since the data lacks a class",
            terminal_count(experiment->pretrained->rehearsal.count).text);
}
