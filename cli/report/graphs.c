#include "cli/output/terminal.h"
#include "cli/report/chart.h"
#include "cli/report/sections.h"

#include <math.h>

enum { MAX_NUMBERED = 16, FIRST_ROWS = 12 };

static double figure_of(const GraphResult *entry) {
    return entry->valid.count ? score_headline(entry->valid) : NAN;
}

// Tells whether a point gets its graph's id as a label. Among many points only the model's members
// do, and no label may cover that of a better graph.
static bool is_numbered(const Chart *chart, const ReportData *report, int place, const char *key) {
    const GraphResult *own = &report->graphs[place];
    if (report->graph_count > MAX_NUMBERED && own->member < 0)
        return false;
    for (const GraphResult *better = report->graphs; better < own; better++)
        if (fabs(chart_x(chart, json_number(better->json, key)) -
                 chart_x(chart, json_number(own->json, key))) < 18 &&
            fabs(chart_y(chart, figure_of(better)) - chart_y(chart, figure_of(own))) < 12)
            return false;
    return true;
}

// Joins the models of search.sizes, from the largest to the smallest.
static void draw_sizes(Page *page, const Chart *chart, const ReportData *report, const char *key) {
    const cJSON *sizes = json_get(json_get(report->result, "best"), "sizes"), *size;
    if (!sizes)
        return;
    page_print(page, "<polyline class='line best' points='");
    cJSON_ArrayForEach(size, sizes) {
        Score valid;
        double cost = json_number(size, key);
        if (score_from_json(&valid, json_get(size, "valid")) && axis_accepts(&chart->x, cost) &&
            axis_accepts(&chart->y, score_headline(valid)))
            page_print(page, "%.1f,%.1f ", chart_x(chart, cost),
                       chart_y(chart, score_headline(valid)));
    }
    page_print(page, "'><title>the models of search.sizes</title></polyline>\n");
}

static void draw_cost(Page *page, const ReportData *report, const char *key, const char *title) {
    Metric metric = report->task->headline;
    Chart chart = {
        .width = 536, .height = 300, .x = {SCALE_LOG, title}, .y = {axis_scale_for(metric)}};
    for (int i = 0; i < report->graph_count; i++)
        chart_include(&chart, json_number(report->graphs[i].json, key),
                      figure_of(&report->graphs[i]));
    if (!chart.x.is_set)
        return;
    chart_begin(page, &chart, phrase_format("Validation %s", metrics[metric].title).text);
    draw_sizes(page, &chart, report, key);
    for (int i = report->graph_count - 1; i >= 0; i--) {
        const GraphResult *entry = &report->graphs[i];
        double cost = json_number(entry->json, key), figure = figure_of(entry);
        if (!axis_accepts(&chart.x, cost) || !axis_accepts(&chart.y, figure))
            continue;
        double x = chart_x(&chart, cost), y = chart_y(&chart, figure);
        const char *style = entry->member >= 0    ? "best"
                            : entry->is_retrained ? "retrained"
                                                  : "searched";
        page_print(page,
                   "<circle class='%s' cx='%.1f' cy='%.1f' r='%d'>"
                   "<title>graph %d: %s, %s %s</title></circle>\n",
                   style, x, y, entry->is_retrained ? 5 : 3, entry->id,
                   score_phrase(entry->valid).text, terminal_count(cost).text, title);
        if (is_numbered(&chart, report, i, key))
            page_print(page, "<text class='halo' x='%.1f' y='%.1f'>%d</text>\n", x + 8, y + 4,
                       entry->id);
    }
    chart_end(page);
}

static void print_score_cell(Page *page, const cJSON *json) {
    Score score;
    page_print(page, "<td>%s</td>", score_from_json(&score, json) ? score_figure(score).text : "");
}

static void print_row(Page *page, const GraphResult *entry) {
    const cJSON *json = entry->json, *cause = json_get(json, "error");
    page_print(page, "<tr%s><td>%d</td><td class='words'>%s%s%s</td>",
               entry->member >= 0 ? " class='strong'" : "", entry->id,
               page_text(page, json_text(cause ? cause : json_get(json, "status"))),
               entry->id == PLAIN_GRAPH ? ", plain" : "",
               cJSON_IsTrue(json_get(json, "front")) ? ", on the front" : "");
    print_score_cell(page, json_get(json, "search_valid"));
    print_score_cell(page, entry->is_retrained ? json_get(json, "valid") : NULL);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        double cost = json_number(json, resource_names[resource]);
        page_print(page, "<td>%s</td>", cost >= 0 ? terminal_count(cost).text : "");
    }
    page_print(page, "</tr>\n");
}

static void print_table(Page *page, const GraphResult *graphs, int count) {
    page_print(page, "<div class='wide'><table class='graphs'><tr><th>Graph</th>"
                     "<th class='words'>Status</th><th>In the search</th><th>Retrained</th>"
                     "<th>Parameters</th><th>Multiply-adds</th><th>Flash, bytes</th>"
                     "<th>RAM, bytes</th><th>Instructions</th></tr>\n");
    for (int i = 0; i < count; i++)
        print_row(page, &graphs[i]);
    page_print(page, "</table></div>\n");
}

void graphs_draw(Page *page, const ReportData *report) {
    page_print(page,
               "<p>A graph that was only searched has the score of its mixtures after a short "
               "training, and the cost of its chosen candidates. One is on the front if no other "
               "retrained graph is both as cheap and better.</p>\n"
               "<p class='legend'><span><i class='round best'></i>%s</span> "
               "<span><i class='round retrained'></i>retrained</span> "
               "<span><i class='round searched'></i>searched</span></p><div class='row'>\n",
               report->is_finished ? "in the model" : "best so far");
    draw_cost(page, report, "params", "parameters");
    draw_cost(page, report, "macs", "multiply-adds a case");
    page_print(page, "</div>\n");
    int count = report->graph_count, first = count <= MAX_NUMBERED ? count : FIRST_ROWS;
    print_table(page, report->graphs, first);
    if (count > first) {
        page_print(page, "<details><summary>The other %d graphs</summary>\n", count - first);
        print_table(page, report->graphs + first, count - first);
        page_print(page, "</details>\n");
    }
}
