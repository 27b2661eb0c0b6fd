#include "search/model/scorecard.h"

#include "base/numbers.h"
#include "search/data/reader/groups.h"
#include "search/task/interval.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

// Neighbouring windows tend to be right or wrong together, so all that start within STRETCH
// windows' lengths stay in one part.
enum { PARTS = 61, STRETCH = 4 };

Scorecard scorecard_create(const Preprocessing *model, const float *thresholds) {
    int width = preprocessing_outputs(model);
    Scorecard card = {.model = model,
                      .all = tally_create(model->task, width),
                      .recordings = tally_create(model->task, width)};
    card.all.keeps_details = true;
    card.all.thresholds = card.recordings.thresholds = thresholds;
    return card;
}

static Tally *tally_at(Tallies *tallies, int index, const Tally *like) {
    while (tallies->count <= index)
        APPEND(tallies->items, tallies->count, (Tally){0});
    Tally *tally = &tallies->items[index];
    if (!tally->task) {
        *tally = tally_create(like->task, like->width);
        tally->thresholds = like->thresholds;
    }
    return tally;
}

static void end_recording(Scorecard *card) {
    if (!card->verdict.windows)
        return;
    const float *outputs = verdict_take(&card->verdict);
    if (card->is_mixed) {
        card->mixed_recordings++;
    } else {
        int part = card->recordings.count % PARTS;
        tally_add(tally_at(&card->recording_parts, part, &card->all), outputs, card->truth);
        tally_add(&card->recordings, outputs, card->truth);
    }
    free((float *)card->truth.targets);
    card->truth = (Truth){0};
}

static void add_window(Scorecard *card, const float *outputs, Truth truth, int recording) {
    int width = card->all.width;
    if (recording != card->verdict.recording)
        end_recording(card);
    if (!card->verdict.windows) {
        card->is_mixed = false;
        card->truth.label = truth.label;
        if (truth.targets)
            card->truth.targets = memcpy(NEW(float, width), truth.targets, width * sizeof(float));
    }
    card->is_mixed |= truth.label != card->truth.label;
    for (int k = 0; truth.targets && card->truth.targets && k < width; k++)
        card->is_mixed |= truth.targets[k] != card->truth.targets[k];
    verdict_add(&card->verdict, recording, outputs, width);
}

void scorecard_add(Scorecard *card, const Reader *reader, const float *outputs, Truth truth,
                   int group, int recording) {
    const ReadOptions *options = &reader->request.options;
    if (recording != NO_RECORDING) {
        card->overlap = divide_up(options->window, options_stride(options));
        add_window(card, outputs, truth, recording);
    }
    // Two rows share values if their windows overlap, however many rows lie between the windows.
    if (reader->request.smoothing)
        card->overlap =
            (int)fmin(options->window + (reader->request.smoothing - 1.0) * options_stride(options),
                      INT_MAX / STRETCH);
    int part = card->all.count / MAX(STRETCH * card->overlap, 1) % PARTS;
    tally_add(tally_at(&card->parts, part, &card->all), outputs, truth);
    if (group != NO_GROUP) {
        int id = labels_intern(&card->group_names, group_name(reader, group));
        tally_add(tally_at(&card->groups, id, &card->all), outputs, truth);
    }
    tally_add(&card->all, outputs, truth);
}

void scorecard_add_split(Scorecard *card, Evaluator *evaluator, const Split *split) {
    for (int first = 0; first < split->count; first += evaluator->batch) {
        int size = evaluator_run_batch(evaluator, split, first);
        for (int n = first; n < first + size; n++)
            scorecard_add(card, &split->cases->reader,
                          evaluator->outputs + (n - first) * evaluator->width,
                          split_truth(split, n), split_group(split, n), split_recording(split, n));
    }
    end_recording(card);
}

// Groups are the units if there are several.
static Evidence evidence_of(const Scorecard *card) {
    bool has_groups = card->groups.count > 1;
    const Tallies *parts = has_groups ? &card->groups : &card->parts;
    return (Evidence){.all = &card->all,
                      .parts = parts->items,
                      .count = parts->count,
                      .overlap = card->overlap,
                      .unit = has_groups                          ? SAMPLED_GROUPS
                              : card->overlap && parts->count > 1 ? SAMPLED_STRETCHES
                                                                  : SAMPLED_CASES};
}

cJSON *scorecard_intervals(const Scorecard *card, double widening) {
    Evidence evidence = evidence_of(card);
    cJSON *json = intervals_to_json(evidence, widening);
    cJSON_AddStringToObject(json, "over", sampled_names[evidence.unit]);
    return json;
}

static void write_groups(const Scorecard *card, cJSON *json) {
    int *order = labels_order(&card->group_names);
    for (int i = 0; i < card->groups.count; i++)
        cJSON_AddItemToObject(json, card->group_names.names[order[i]],
                              score_to_json(tally_score(&card->groups.items[order[i]])));
    free(order);
}

// A score of the recordings would mislead if most of them had to be left out.
static void write_recordings(Scorecard *card, cJSON *json) {
    end_recording(card);
    const Tally *recordings = &card->recordings;
    if (recordings->known <= card->mixed_recordings)
        return;
    cJSON *score = score_to_json(tally_score(recordings));
    cJSON_AddNumberToObject(score, "mixed", card->mixed_recordings);
    cJSON_AddItemToObject(
        score, "interval",
        intervals_to_json(
            (Evidence){recordings, card->recording_parts.items, card->recording_parts.count}, 1));
    cJSON_AddItemToObject(json, "recordings", score);
}

void scorecard_write_details(Scorecard *card, cJSON *json) {
    cJSON_AddItemToObject(json, "interval", scorecard_intervals(card, 1));
    cJSON_AddItemToObject(json, "trivial", score_to_json(tally_score_trivial(&card->all)));
    card->all.task->write_details(&card->all, preprocessing_output_names(card->model).items, json);
    write_recordings(card, json);
    if (card->groups.count)
        write_groups(card, cJSON_AddObjectToObject(json, "groups"));
}

static void free_tallies(Tallies *tallies) {
    for (int i = 0; i < tallies->count; i++)
        tally_free(&tallies->items[i]);
    free(tallies->items);
}

void scorecard_free(Scorecard *card) {
    tally_free(&card->all);
    tally_free(&card->recordings);
    free_tallies(&card->groups);
    free_tallies(&card->parts);
    free_tallies(&card->recording_parts);
    labels_free(&card->group_names);
    verdict_free(&card->verdict);
    free((float *)card->truth.targets);
}
