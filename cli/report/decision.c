#include "base/system.h"
#include "cli/output/findings.h"
#include "cli/output/terminal.h"
#include "cli/report/chart.h"
#include "cli/report/sections.h"

static void print_tile(Page *page, const char *figure, const char *name, const char *remark) {
    page_print(page, "<div><b>%s</b>%s<small>%s</small></div>\n", figure, name, remark);
}

static void print_score_tile(Page *page, const cJSON *json, const char *part, const char *remark) {
    Score score;
    if (!score_from_json(&score, json))
        return;
    print_tile(page, score_figure(score).text,
               phrase_format("%s %s", part, metrics[score.task->headline].title).text,
               phrase_format("of %s cases%s", terminal_count(score.count).text, remark).text);
}

static void print_tiles(Page *page, const cJSON *best) {
    page_print(page, "<div class='tiles'>\n");
    print_score_tile(page, json_get(best, "test"), "test", "");
    print_score_tile(page, json_get(best, "valid"), "validation",
                     "; optimistic, since it chose the network");
    print_tile(page, terminal_count(json_number(best, "params")).text, "parameters", "");
    print_tile(page, chart_number(json_number(best, "macs")).text, "multiply-adds", "for a case");
    if (json_get(best, "flash"))
        print_tile(
            page, system_phrase_bytes(json_number(best, "flash")).text, "of flash",
            phrase_format("and %s of RAM", system_phrase_bytes(json_number(best, "ram")).text)
                .text);
    page_print(page, "</div>\n");
}

static void print_row(Page *page, const char *name, Phrase finding) {
    if (finding.text[0])
        page_print(page, "<tr><th class='words'>%s</th><td class='words'>%s</td></tr>\n", name,
                   page_text(page, finding.text));
}

static void print_score_row(Page *page, const cJSON *score, const char *name, Metric metric,
                            const char *remark) {
    Phrase certainty = findings_certainty(score, metric);
    print_row(page, "Score",
              phrase_format("%s %s %s%s%s%s", name, metrics[metric].title,
                            metric_format(metric, json_number(score, metric_names[metric])).text,
                            remark, certainty.text[0] ? "; " : "", certainty.text));
}

static void print_findings(Page *page, const ReportData *report, const cJSON *outcome) {
    const char *name;
    const cJSON *score = review_main_score(outcome, &name);
    Metric ranking = review_metric(outcome, report->task), headline = report->task->headline;
    Metric shown = task_shown_metric(report->task, ranking);
    Phrase budget = findings_budget(outcome);
    page_print(page, "<table class='findings'>\n");
    print_score_row(page, score, name, headline, "");
    if (ranking != headline)
        print_score_row(page, score, name, ranking, ", which ranked the graphs");
    print_row(page, "Tuning", findings_tuning(outcome, shown));
    print_row(page, "New classes", findings_new_classes(outcome));
    print_row(page, "Expected", findings_expected(outcome, shown));
    print_row(page, "Views", findings_views(outcome));
    print_row(page, "Recordings", findings_recordings(score));
    print_row(page, "Worst class", findings_worst_class(score));
    print_row(page, "Worst group", findings_worst_group(score));
    print_row(page, "Under stress", findings_stress(outcome, shown));
    print_row(page, "Budget",
              budget.text[0] || !json_get(outcome, "budget") ? budget : (Phrase){"none was set"});
    const cJSON *cuts = json_get(outcome, "cuts"), *cut;
    cJSON_ArrayForEach(cut, cuts) {
        print_row(page, cut == cuts->child ? "Time limit" : "",
                  phrase_format("%s", json_text(cut)));
    }
    page_print(page, "</table>\n");
}

void decision_list_warnings(Page *page, const ReportData *report) {
    const cJSON *warnings = json_get(report->result, "warnings"), *warning;
    cJSON_ArrayForEach(warning, warnings) {
        page_print(page, "<p class='notice'>Warning: %s</p>\n",
                   page_text(page, json_text(warning)));
    }
}

// Only the user knows what score their product needs, so the answer is never a plain yes.
static void print_answer(Page *page, const ReportData *report) {
    const cJSON *warnings = json_get(report->result, "warnings");
    int count = cJSON_GetArraySize(warnings);
    if (count)
        page_print(page, "<p class='strong'>Not before you have dealt with %s.</p>\n",
                   count == 1 ? "this warning" : phrase_format("these %d warnings", count).text);
    else if (warnings)
        page_print(
            page,
            "<p class='strong'>It is clearly better than %s, and nothing gave cause for a warning. "
            "It is good enough if you can accept the worse end of each range below.%s</p>\n",
            report->task->trivial_model,
            report->test ? ""
                         : " There were no test cases; set data.test for an independent score.");
}

void decision_draw(Page *page, const ReportData *report) {
    const cJSON *outcome = json_get(report->result, "best");
    page_print(page, "<h2>Is this model good enough to ship?</h2>\n");
    print_answer(page, report);
    decision_list_warnings(page, report);
    print_tiles(page, outcome);
    print_findings(page, report, outcome);
}
