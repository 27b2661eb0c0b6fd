#include "base/numbers.h"
#include "cli/output/findings.h"
#include "cli/output/terminal.h"
#include "cli/report/chart.h"
#include "cli/report/sections.h"

enum { LONGEST_LABEL = 40 };

static const char *const measures[] = {"recall", "precision"};

static void list_classes(Page *page, const cJSON *classes) {
    page_print(
        page,
        "<h2>Recall and precision</h2><p>Recall is the share of a class's cases that the model "
        "finds. "
        "Precision is the share of the times that it names a class in which it is right.</p>\n");
    page_print(page, "<div class='long'><table><tr><th class='words'>Class</th><th>Cases</th>");
    page_print(page, "<th>Recall</th><th>Precision</th></tr>\n");
    const cJSON *entry;
    cJSON_ArrayForEach(entry, classes) {
        page_print(page, "<tr><td class='words'>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                   page_label(page, entry->string, LONGEST_LABEL),
                   terminal_count(json_number(entry, "cases")).text,
                   findings_share(entry, "recall").text, findings_share(entry, "precision").text);
    }
    page_print(page, "</table></div>\n");
}

static void draw_curve(Page *page, const cJSON *curve, const char *name) {
    Chart chart = {
        .width = 260, .height = 180, .x = {SCALE_LINEAR, "threshold"}, .y = {SCALE_PERCENT}};
    chart_include(&chart, 0, 0);
    chart_include(&chart, 1, 1);
    chart_begin(page, &chart, page_label(page, name, LONGEST_LABEL));
    for (int i = 0; i < COUNT_OF(measures); i++) {
        const cJSON *thresholds = json_get(curve, "threshold"),
                    *values = json_get(curve, measures[i]);
        page_print(page, "<path class='line c%d' d='", i);
        char command = 'M';
        for (int level = 0; level < cJSON_GetArraySize(thresholds); level++) {
            double x = cJSON_GetNumberValue(cJSON_GetArrayItem(thresholds, level));
            double y = cJSON_GetNumberValue(cJSON_GetArrayItem(values, level));
            if (!axis_accepts(&chart.x, x) || !axis_accepts(&chart.y, y))
                continue;
            page_print(page, "%c%.1f %.1f", command, chart_x(&chart, x), chart_y(&chart, y));
            command = 'L';
        }
        page_print(page, "'><title>%s</title></path>\n", measures[i]);
    }
    chart_end(page);
}

static void draw_curves(Page *page, const cJSON *classes) {
    const cJSON *entry = classes->child;
    while (entry && !json_get(entry, "curve"))
        entry = entry->next;
    if (!entry)
        return;
    page_print(page, "<h2>Choosing a threshold</h2><p>With <code>--threshold CLASS=P</code>, a "
                     "case gets that class "
                     "exactly when its probability reaches P. A lower P finds more of the class, "
                     "and raises more false alarms.</p>"
                     "<p class='legend'><span><i class='c0'></i>recall</span> <span><i "
                     "class='c1'></i>precision</span></p>"
                     "<div class='row'>\n");
    for (; entry; entry = entry->next)
        if (json_get(entry, "curve"))
            draw_curve(page, json_get(entry, "curve"), entry->string);
    page_print(page, "</div>\n");
}

void classes_draw(Page *page, const ReportData *report) {
    const cJSON *classes = json_get(report->shown, "by_class");
    if (!cJSON_IsObject(classes))
        return;
    list_classes(page, classes);
    draw_curves(page, classes);
}
