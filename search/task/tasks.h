// The list of tasks, and the scoring that is the same for all of them.
#pragma once

#include "search/task/task.h"

// All tasks, with the default first. The list ends in NULL.
extern const Task *const tasks[];

// The values of data.task: "auto", and then the tasks' names in their order. It ends in NULL.
extern const char *const task_names[];

// Returns the task with that name, or NULL for "auto" and any other word.
const Task *task_named(const char *name);

// The task whose `outputs_noun` is a key of this object, or NULL.
const Task *task_of_outputs(const cJSON *json);

// As in "10 classes" or "1 target".
Phrase task_count_outputs(const Task *task, int count);

// The value of the headline metric.
double score_headline(Score score);

// These two format the headline metric, as in "97.50%" and "accuracy 97.50%".
Phrase score_figure(Score score);
Phrase score_phrase(Score score);

// The metric to show people when graphs are ranked by `ranking`: that one if it is a share, and
// otherwise the headline, which is easier to read than a loss.
Metric task_shown_metric(const Task *task, Metric ranking);

cJSON *score_to_json(Score score);

// Reads a score, and infers its task from the headline metric that is present.
bool score_from_json(Score *score, const cJSON *json);

Tally tally_create(const Task *task, int width);

void tally_add(Tally *tally, const float *outputs, Truth truth);

// Adds the cases of another tally, or with a sign of −1 takes them out. It ignores the details.
void tally_merge(Tally *into, const Tally *from, int sign);

Score tally_score(const Tally *tally);

// The score that the best answer which ignores the input would have on the same cases.
Score tally_score_trivial(const Tally *tally);

// Empties a tally that keeps no details.
void tally_clear(Tally *tally);

void tally_free(Tally *tally);
