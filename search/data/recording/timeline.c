#include "search/data/recording/timeline.h"

#include "base/numbers.h"
#include "base/system.h"
#include "search/data/reader/gaps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct TimelineRow {
    long row, position; // in the file, from 1, and among the steps of its stretch, from 0
    int track;
    const float *truth;
    WindowRange windows;
};

bool timeline_begin(Timeline *timeline, const Recording *recording, const Reader *reader,
                    Error *error) {
    size_t count = recording->count, width = recording->width - recording->channels;
    if (!system_check_memory((double)(count * (sizeof(TimelineRow) + width * sizeof(float))),
                             error))
        return false;
    *timeline = (Timeline){.rows = calloc(count + 1, sizeof(TimelineRow)),
                           .truths = calloc(count + 1, width * sizeof(float)),
                           .count = count,
                           .windows = reader->count};
    if (!timeline->rows || !timeline->truths)
        return FAIL(error, "not enough memory for %zu rows", count);
    for (size_t i = 0; i < count; i++) {
        float *truth = timeline->truths + i * width;
        memcpy(truth, recording_step(recording, i) + recording->channels, width * sizeof(float));
        timeline->rows[i] = (TimelineRow){
            .row = recording->moments[i].row, .track = recording->moments[i].track, .truth = truth};
    }
    return true;
}

// A window has learnt the class of most of its rows, so it speaks for its middle. Its targets are
// those of its last row. Near either end of a stretch, a row gets fewer windows.
static WindowRange nearest_windows(const Reader *reader, long position, long available) {
    const Request *request = &reader->request;
    double anchor = (request->options.window - 1) / (reader->task->has_targets ? 1.0 : 2.0);
    double place = ((double)position - anchor) / options_stride(&request->options);
    long first = (long)floor(place + 1 - request->smoothing / 2.0);
    long last = MIN(MAX(first + request->smoothing - 1, 0), available - 1);
    first = MIN(MAX(first, 0), available - 1);
    return (WindowRange){first, last - first + 1};
}

// Resampling keeps the first row of a stretch. So a row that it has dropped belongs to the same
// stretch as the last one that it has kept, and takes that one's position.
static void pass_rows(Timeline *timeline, long until_row) {
    while (timeline->next < timeline->count && timeline->rows[timeline->next].row != until_row)
        timeline->rows[timeline->next++].position = timeline->length - 1;
}

static void end_stretch(Timeline *timeline, const Reader *reader) {
    const ReadOptions *options = &reader->request.options;
    long spare = timeline->length - options->window;
    long available = spare < 0 ? 0 : spare / options_stride(options) + 1;
    for (size_t i = timeline->first; available && i < timeline->next; i++) {
        TimelineRow *row = &timeline->rows[i];
        row->windows = nearest_windows(reader, row->position, available);
        row->windows.first += timeline->windows;
    }
    timeline->windows += available;
    timeline->first = timeline->next;
}

void timeline_follow(Timeline *timeline, const Windows *windows) {
    if (!timeline->count)
        return;
    // Resampling to a higher rate gives several steps the same row.
    bool is_new = !timeline->next || timeline->rows[timeline->next - 1].row != windows->last.row;
    if (is_new)
        pass_rows(timeline, windows->last.row);
    if (windows->length == 1)
        end_stretch(timeline, windows->reader);
    if (is_new && timeline->next < timeline->count)
        timeline->rows[timeline->next++].position = windows->length - 1;
    timeline->length = windows->length;
}

static int compare_rows(const void *a, const void *b) {
    long left = ((const TimelineRow *)a)->row, right = ((const TimelineRow *)b)->row;
    return (left > right) - (left < right);
}

static bool emit_row(const TimelineRow *row, const Windows *windows, Error *error) {
    Reader *reader = windows->reader;
    Case item = case_of(NULL, (Shape){0}, AXES_AUTO, row->row);
    item.group = windows->tracks[row->track].group;
    item.id = windows->tracks[row->track].id;
    bool is_listed = windows_take_listed_labels(reader);
    if (reader->task->has_targets) {
        if ((is_listed || windows->has_labels) && !gaps_count(row->truth, reader->targets.count))
            item.targets = row->truth;
    } else if (is_listed) {
        item.label = (int)row->truth[0];
    } else if (windows->has_labels && (int)row->truth[0] != NO_LABEL &&
               !reader_annotate(reader, &item, windows->labels.names[(int)row->truth[0]], error)) {
        return false;
    }
    return reader_emit_row(reader, item, row->windows, error);
}

bool timeline_emit(Timeline *timeline, const Windows *windows, Error *error) {
    if (!timeline->count)
        return true;
    pass_rows(timeline, 0);
    end_stretch(timeline, windows->reader);
    qsort(timeline->rows, timeline->count, sizeof(TimelineRow), compare_rows);
    bool ok = true;
    for (size_t i = 0; ok && i < timeline->count; i++)
        ok = emit_row(&timeline->rows[i], windows, error);
    return ok;
}

void timeline_free(Timeline *timeline) {
    free(timeline->rows);
    free(timeline->truths);
}
