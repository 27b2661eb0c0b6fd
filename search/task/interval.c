// A score's variance comes from the jackknife, which scores the cases again with each part left
// out. A share then gets Wilson's interval for the number of independent cases that would have that
// variance (Korn and Graubard, 1998). An error gets Student's interval for its logarithm.
#include "search/task/interval.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

#define NORMAL_QUANTILE 1.96

// A few groups may all score alike by luck. So the cases of one group are taken to be correlated by
// at least this much, and a group counts for no more than 50 independent cases.
#define LEAST_CORRELATION 0.02

const char *const sampled_names[] = {
    [SAMPLED_CASES] = "cases", [SAMPLED_STRETCHES] = "stretches", [SAMPLED_GROUPS] = "groups"};

typedef struct {
    double low, high;
} Interval;

// The scores with each part left out in turn.
typedef struct {
    Score *scores;
    int count;
} Jackknife;

static Jackknife jackknife_of(Evidence evidence) {
    Jackknife jackknife = {NEW(Score, evidence.count)};
    Tally rest = tally_create(evidence.all->task, evidence.all->width);
    for (const Tally *part = evidence.parts; part < evidence.parts + evidence.count; part++) {
        tally_clear(&rest);
        tally_merge(&rest, evidence.all, 1);
        tally_merge(&rest, part, -1);
        jackknife.scores[jackknife.count++] = tally_score(&rest);
    }
    tally_free(&rest);
    return jackknife;
}

static double variance_of(Jackknife jackknife, Metric metric) {
    double mean = 0, squares = 0, count = jackknife.count;
    for (int i = 0; i < jackknife.count; i++)
        mean += metrics[metric].measure(jackknife.scores[i]) / count;
    for (int i = 0; i < jackknife.count; i++)
        squares += pow(metrics[metric].measure(jackknife.scores[i]) - mean, 2);
    return squares * (count - 1) / count;
}

// The 97.5% quantile of Student's t. The series is within 0.002 of it beyond the table.
static double student_quantile(int freedom) {
    static const double table[] = {INFINITY, 12.706, 4.303, 3.182, 2.776, 2.571};
    return freedom < COUNT_OF(table)
               ? table[MAX(freedom, 0)]
               : NORMAL_QUANTILE + (2.372 + (2.823 + 2.556 / freedom) / freedom) / freedom;
}

static Interval wilson(double share, double count) {
    double pull = NORMAL_QUANTILE * NORMAL_QUANTILE / count;
    double middle = share + pull / 2, half = sqrt(pull * (share * (1 - share) + pull / 4));
    return (Interval){fmin(share, fmax(0, (middle - half) / (1 + pull))),
                      fmax(share, fmin(1, (middle + half) / (1 + pull)))};
}

static double independent_cases(Evidence evidence, Jackknife jackknife, Metric metric,
                                double share) {
    const Tally *all = evidence.all;
    double count = metrics[metric].is_balanced ? all->task->balanced_count(all) : all->count;
    count = fmax(count / MAX(evidence.overlap, 1), 1);
    if (evidence.unit == SAMPLED_CASES)
        return count;
    if (evidence.unit == SAMPLED_GROUPS)
        count /= 1 + LEAST_CORRELATION * fmax(0, count / jackknife.count - 1);
    double variance = variance_of(jackknife, metric);
    double certainty = pow(NORMAL_QUANTILE / student_quantile(jackknife.count - 1), 2);
    return variance > 0 && share > 0 && share < 1
               ? fmin(count, certainty * share * (1 - share) / variance)
               : count;
}

static Interval interval_of(Evidence evidence, Jackknife jackknife, Metric metric,
                            double widening) {
    double value = metrics[metric].measure(tally_score(evidence.all));
    if (metrics[metric].is_share)
        return wilson(value, independent_cases(evidence, jackknife, metric, value) / widening);
    if (jackknife.count < 2)
        return (Interval){NAN, NAN};
    double deviation = value > 0 ? sqrt(widening * variance_of(jackknife, metric)) / value : 0;
    double factor = exp(student_quantile(jackknife.count - 1) * deviation);
    return (Interval){value / factor, value * factor};
}

cJSON *intervals_to_json(Evidence evidence, double widening) {
    Jackknife jackknife = jackknife_of(evidence);
    cJSON *json = cJSON_CreateObject();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!(evidence.all->task->metrics & 1 << metric))
            continue;
        Interval interval = interval_of(evidence, jackknife, metric, widening);
        bool is_known = isfinite((float)interval.low) && isfinite((float)interval.high);
        cJSON *ends = is_known ? cJSON_CreateArray() : cJSON_CreateNull();
        if (is_known) {
            cJSON_AddItemToArray(ends, json_of_float((float)interval.low));
            cJSON_AddItemToArray(ends, json_of_float((float)interval.high));
        }
        cJSON_AddItemToObject(json, metric_names[metric], ends);
    }
    free(jackknife.scores);
    return json;
}
