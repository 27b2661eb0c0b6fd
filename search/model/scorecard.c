#include "search/model/scorecard.h"

#include "search/data/reader/groups.h"
#include "search/task/interval.h"

#include <stdlib.h>

// Neighbouring windows tend to be right or wrong together, so a stretch of them stays in one part.
enum { PARTS = 61, STRETCH = 8 };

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
    if (card->is_mixed)
        card->mixed_recordings++;
    else
        tally_add(&card->recordings, outputs, card->truth);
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
    card->has_windows = true;
}

void scorecard_add(Scorecard *card, const float *outputs, Truth truth, int group, int recording) {
    if (recording != NO_RECORDING)
        add_window(card, outputs, truth, recording);
    int part = card->all.count / (card->has_windows ? STRETCH : 1) % PARTS;
    tally_add(tally_at(&card->parts, part, &card->all), outputs, truth);
    if (group != NO_GROUP)
        tally_add(tally_at(&card->groups, group, &card->all), outputs, truth);
    tally_add(&card->all, outputs, truth);
}

void scorecard_add_split(Scorecard *card, Evaluator *evaluator, const Split *split,
                         bool keeps_groups) {
    for (int first = 0; first < split->count; first += evaluator->batch) {
        int size = evaluator_run_batch(evaluator, split, first);
        for (int n = first; n < first + size; n++)
            scorecard_add(card, evaluator->outputs + (n - first) * evaluator->width,
                          split_truth(split, n), keeps_groups ? split_group(split, n) : NO_GROUP,
                          split_recording(split, n));
    }
    end_recording(card);
}

static int count_groups(const Scorecard *card) {
    int count = 0;
    for (int group = 0; group < card->groups.count; group++)
        count += card->groups.items[group].count > 0;
    return count;
}

// Groups are the units if there are several, and every case has one.
static Evidence evidence_of(const Scorecard *card) {
    int grouped = 0;
    for (int group = 0; group < card->groups.count; group++)
        grouped += card->groups.items[group].count;
    if (count_groups(card) > 1 && grouped == card->all.count)
        return (Evidence){&card->all, card->groups.items, card->groups.count, SAMPLED_GROUPS};
    bool has_stretches = card->has_windows && card->parts.count > 1;
    return (Evidence){&card->all, card->parts.items, card->parts.count,
                      has_stretches ? SAMPLED_STRETCHES : SAMPLED_CASES};
}

cJSON *scorecard_intervals(const Scorecard *card, double widening) {
    Evidence evidence = evidence_of(card);
    cJSON *json = intervals_to_json(evidence, widening);
    cJSON_AddStringToObject(json, "over", sampled_names[evidence.unit]);
    return json;
}

static void write_groups(const Scorecard *card, const Reader *reader, cJSON *json) {
    int *order = labels_order(&reader->groups);
    for (int i = 0; i < reader->groups.count; i++)
        if (order[i] < card->groups.count && card->groups.items[order[i]].count)
            cJSON_AddItemToObject(json, group_name(reader, order[i]),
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
    cJSON_AddItemToObject(score, "interval", intervals_to_json((Evidence){recordings}, 1));
    cJSON_AddItemToObject(json, "recordings", score);
}

void scorecard_write_details(Scorecard *card, const Reader *reader, cJSON *json) {
    cJSON_AddItemToObject(json, "interval", scorecard_intervals(card, 1));
    cJSON_AddItemToObject(json, "trivial", score_to_json(tally_score_trivial(&card->all)));
    card->all.task->write_details(&card->all, preprocessing_output_names(card->model).items, json);
    write_recordings(card, json);
    if (card->groups.count)
        write_groups(card, reader, cJSON_AddObjectToObject(json, "groups"));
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
    verdict_free(&card->verdict);
    free((float *)card->truth.targets);
}
