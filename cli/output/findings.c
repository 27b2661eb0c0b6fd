#include "cli/output/findings.h"

#include "cli/output/terminal.h"
#include "search/model/stress.h"

#include <math.h>

static Phrase figure_of(const cJSON *score, Metric metric) {
    return metric_format(metric, json_number(score, metric_names[metric]));
}

static Phrase range_of(const cJSON *intervals, Metric metric) {
    double low, high;
    return review_interval(intervals, metric, &low, &high)
               ? phrase_format("%s to %s", metric_format(metric, low).text,
                               metric_format(metric, high).text)
               : (Phrase){""};
}

static bool is_over_groups(const cJSON *intervals) {
    return text_equal(json_text(json_get(intervals, "over")), "groups");
}

Phrase findings_certainty(const cJSON *score, Metric metric) {
    const cJSON *intervals = json_get(score, "interval"), *trivial = json_get(score, "trivial");
    int groups = cJSON_GetArraySize(json_get(score, "groups"));
    Phrase range = range_of(intervals, metric), text = {0};
    if (range.text[0])
        text =
            phrase_format("95%% interval %s%s; ", range.text,
                          is_over_groups(intervals) ? phrase_format(" over %d groups", groups).text
                          : groups == 1             ? " within one group"
                                                    : "");
    if (trivial)
        phrase_append(&text, "the trivial model scores %s", figure_of(trivial, metric).text);
    return text;
}

Phrase findings_expected(const cJSON *outcome, Metric metric) {
    const cJSON *expected = json_get(outcome, "expected");
    Phrase range = range_of(expected, metric);
    if (!range.text[0])
        return range;
    return phrase_format(
        "%s %s on %s, judging without test cases", metrics[metric].title, range.text,
        is_over_groups(expected)                         ? "new groups"
        : json_get(json_get(outcome, "valid"), "groups") ? "new cases of the validation group"
                                                         : "new cases like these");
}

Phrase findings_tuning(const cJSON *outcome, Metric metric) {
    const cJSON *tuning = json_get(outcome, "tuning");
    const cJSON *before = json_get(tuning, "before"), *after = json_get(tuning, "after");
    if (!tuning)
        return (Phrase){""};
    bool is_test = text_equal(json_text(json_get(tuning, "part")), part_names[PART_TEST]);
    return phrase_format(
        "%s %s before and %s after, on the same %s %s cases", metrics[metric].title,
        figure_of(before, metric).text, figure_of(after, metric).text,
        terminal_count(json_number(after, "cases")).text, is_test ? "test" : "validation");
}

Phrase findings_new_classes(const cJSON *outcome) {
    const cJSON *classes = json_get(json_get(outcome, "tuning"), "new_classes"), *name;
    Phrase names = {0};
    cJSON_ArrayForEach(name, classes) {
        phrase_list(&names, json_text(name));
    }
    return names;
}

Phrase findings_share(const cJSON *object, const char *key) {
    double share = json_number(object, key);
    return isnan(share) ? (Phrase){"-"} : phrase_format("%.1f%%", 100 * share);
}

Phrase findings_worst_class(const cJSON *score) {
    const cJSON *classes = json_get(score, "by_class"), *entry, *worst = NULL;
    cJSON_ArrayForEach(entry, classes) {
        if (json_number(entry, "recall") < (worst ? json_number(worst, "recall") : INFINITY))
            worst = entry;
    }
    if (!worst)
        return (Phrase){""};
    return phrase_format("%.80s, with recall %s of %s cases and precision %s", worst->string,
                         findings_share(worst, "recall").text,
                         terminal_count(json_number(worst, "cases")).text,
                         findings_share(worst, "precision").text);
}

Phrase findings_worst_group(const cJSON *score) {
    const cJSON *groups = json_get(score, "groups"), *entry;
    const char *name = NULL;
    Score worst = {0}, own;
    cJSON_ArrayForEach(entry, groups) {
        if (score_from_json(&own, entry) &&
            (!name || score_beats(worst, own, own.task->headline))) {
            worst = own;
            name = entry->string;
        }
    }
    if (!name || cJSON_GetArraySize(groups) < 2)
        return (Phrase){""};
    return phrase_format("%.80s, with %s of %s cases", name, score_phrase(worst).text,
                         terminal_count(worst.count).text);
}

Phrase findings_recordings(const cJSON *score) {
    const cJSON *json = json_get(score, "recordings");
    Score recordings;
    if (!score_from_json(&recordings, json))
        return (Phrase){""};
    Phrase range = range_of(json_get(json, "interval"), recordings.task->headline);
    Phrase text =
        phrase_format("%s, with one verdict for each of %s", score_phrase(recordings).text,
                      terminal_count(recordings.count).text);
    if (range.text[0])
        phrase_append(&text, "; 95%% interval %s", range.text);
    if (json_number(json, "mixed") > 0)
        phrase_append(&text, "; %s with changing labels left out",
                      terminal_count(json_number(json, "mixed")).text);
    return text;
}

Phrase findings_stress(const cJSON *outcome, Metric metric) {
    Phrase list = {0};
    for (Stress stress = 0; stress < STRESS_COUNT; stress++) {
        const cJSON *score = json_get(json_get(outcome, "stress"), stresses[stress].name);
        if (score)
            phrase_list(
                &list,
                phrase_format("%s %s", figure_of(score, metric).text, stresses[stress].title).text);
    }
    return list.text[0] ? phrase_format("%s %s", metrics[metric].title, list.text) : list;
}

Phrase findings_views(const cJSON *outcome) {
    const cJSON *view;
    Phrase list = {0};
    cJSON_ArrayForEach(view, json_get(outcome, "views")) {
        phrase_list(&list, json_text(view));
    }
    return !list.text[0] || text_equal(list.text, "raw")
               ? (Phrase){0}
               : phrase_format("%s, which the model computes from the raw input", list.text);
}

Phrase findings_budget(const cJSON *outcome) {
    const cJSON *budget = json_get(outcome, "budget"), *limit;
    Phrase list = {0};
    cJSON_ArrayForEach(limit, budget) {
        double used = json_number(outcome, limit->string), most = cJSON_GetNumberValue(limit);
        phrase_list(&list,
                    phrase_format("%s %s of %s (%.0f%%)", limit->string, terminal_count(used).text,
                                  terminal_count(most).text, 100 * used / most)
                        .text);
    }
    return list;
}
