#include "search/task/tasks.h"

#include <limits.h>
#include <stdlib.h>

#define X(name) &task_##name,
const Task *const tasks[] = {LEARNING_TASKS(X) NULL};
#undef X

#define X(name) #name,
const char *const task_names[] = {"auto", LEARNING_TASKS(X) NULL};
#undef X

const Task *task_named(const char *name) {
    int index = text_find(task_names, name);
    return index > 0 ? tasks[index - 1] : NULL;
}

const Task *task_of_outputs(const cJSON *json) {
    const Task *const *task = tasks;
    while (*task && !json_get(json, (*task)->outputs_noun))
        task++;
    return *task;
}

Phrase task_count_outputs(const Task *task, int count) {
    return phrase_format("%d %s", count, count == 1 ? task->output_noun : task->outputs_noun);
}

double score_headline(Score score) {
    return metrics[score.task->headline].measure(score);
}

Phrase score_figure(Score score) {
    return metric_format(score.task->headline, score_headline(score));
}

Phrase score_phrase(Score score) {
    return phrase_format("%s %s", metrics[score.task->headline].title, score_figure(score).text);
}

Metric task_shown_metric(const Task *task, Metric ranking) {
    return metrics[ranking].is_share ? ranking : task->headline;
}

cJSON *score_to_json(Score score) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "loss", json_of_float(score.loss));
    score.task->write_score(score, json);
    cJSON_AddNumberToObject(json, "cases", score.count);
    return json;
}

bool score_from_json(Score *score, const cJSON *json) {
    const Task *const *task = tasks;
    while (*task && !json_get(json, metric_names[(*task)->headline]))
        task++;
    *score = (Score){.task = *task, .loss = (float)json_number(json, "loss")};
    return *task && (*task)->read_score(score, json) &&
           json_to_int(json_get(json, "cases"), 1, INT_MAX, &score->count);
}

Tally tally_create(const Task *task, int width) {
    return (Tally){.task = task, .width = width, .columns = memory_new(width, task->column_size)};
}

void tally_add(Tally *tally, const float *outputs, Truth truth) {
    tally->task->tally_case(tally, outputs, truth);
    tally->count++;
}

void tally_merge(Tally *into, const Tally *from, int sign) {
    into->task->merge_columns(into, from, sign);
    into->count += sign * from->count;
    into->known += sign * from->known;
    into->loss += sign * from->loss;
}

static Score complete(Score score, const Tally *tally) {
    score.task = tally->task;
    score.count = tally->count;
    return score;
}

Score tally_score(const Tally *tally) {
    return complete(tally->task->score(tally), tally);
}

Score tally_score_trivial(const Tally *tally) {
    return complete(tally->task->score_trivial(tally), tally);
}

void tally_clear(Tally *tally) {
    tally->count = tally->known = 0;
    tally->loss = 0;
    memset(tally->columns, 0, tally->width * tally->task->column_size);
}

void tally_free(Tally *tally) {
    free(tally->columns);
    free(tally->confusion);
    free(tally->reaching);
}
