// Puts a finished run's scores into words, for the summary and the report alike. Each function
// gives an empty phrase if there is nothing to say, as for a run that an earlier release finished.
#pragma once

#include "search/run/review.h"

// In these, `score` is a score in result.json with its details, and `outcome` is `best` there.

// As in "95% interval 90.10% to 96.20% over 9 groups; the trivial model scores 18.60%".
Phrase findings_certainty(const cJSON *score, Metric metric);

// The range in which new data should score, which no test case has shaped.
Phrase findings_expected(const cJSON *outcome, Metric metric);

// The class with the lowest recall, and the group with the worst score.
Phrase findings_worst_class(const cJSON *score);
Phrase findings_worst_group(const cJSON *score);

// The score with one verdict for each recording.
Phrase findings_recordings(const cJSON *score);

// How the score falls when the cases are changed.
Phrase findings_stress(const cJSON *outcome, Metric metric);

// For a tuned run: the score before and after, and the classes that the original lacked.
Phrase findings_tuning(const cJSON *outcome, Metric metric);
Phrase findings_new_classes(const cJSON *outcome);

// The views that the model reads, unless that is only the raw input.
Phrase findings_views(const cJSON *outcome);

// How much of each budget the model takes.
Phrase findings_budget(const cJSON *outcome);

// Formats a share in an object, such as a class's recall, or gives a dash if it is null.
Phrase findings_share(const cJSON *object, const char *key);
