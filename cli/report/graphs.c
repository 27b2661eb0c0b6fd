#include "cli/output/terminal.h"
#include "cli/report/chart.h"
#include "cli/report/sections.h"

#include <math.h>

enum { MOST_NUMBERED = 16, FIRST_ROWS = 12 };

static double figure_of(const Entrant *entrant) {
    return entrant->valid.count ? score_headline(entrant->valid) : NAN;
}

// Among many points only the members are numbered, and no number covers a better graph's.
static bool is_numbered(const Chart *chart, const Findings *findings, int place, const char *key) {
    const Entrant *own = &findings->entrants[place];
    if (findings->entrant_count > MOST_NUMBERED && own->member < 0)
        return false;
    for (const Entrant *better = findings->entrants; better < own; better++)
        if (fabs(chart_x(chart, json_number(better->json, key)) -
                 chart_x(chart, json_number(own->json, key))) < 18 &&
            fabs(chart_y(chart, figure_of(better)) - chart_y(chart, figure_of(own))) < 12)
            return false;
    return true;
}

static void draw_cost(Page *page, const Findings *findings, const char *key, const char *title) {
    Metric metric = findings->task->headline;
    Chart chart = {536, 300, {SCALE_LOG, title}, {axis_scale_for(metric)}};
    for (int i = 0; i < findings->entrant_count; i++)
        chart_include(&chart, json_number(findings->entrants[i].json, key),
                      figure_of(&findings->entrants[i]));
    if (!chart.x.is_set)
        return;
    chart_begin(page, &chart, phrase_format("Validation %s", metrics[metric].title).text);
    for (int i = findings->entrant_count - 1; i >= 0; i--) {
        const Entrant *entrant = &findings->entrants[i];
        double cost = json_number(entrant->json, key), figure = figure_of(entrant);
        if (!axis_accepts(&chart.x, cost) || !axis_accepts(&chart.y, figure))
            continue;
        double x = chart_x(&chart, cost), y = chart_y(&chart, figure);
        const char *style = entrant->member >= 0    ? "best"
                            : entrant->is_retrained ? "retrained"
                                                    : "searched";
        page_print(page,
                   "<circle class='%s' cx='%.1f' cy='%.1f' r='%d'>"
                   "<title>graph %d: %s, %s %s</title></circle>\n",
                   style, x, y, entrant->is_retrained ? 5 : 3, entrant->id,
                   score_phrase(entrant->valid).text, terminal_count(cost).text, title);
        if (is_numbered(&chart, findings, i, key))
            page_print(page, "<text class='halo' x='%.1f' y='%.1f'>%d</text>\n", x + 8, y + 4,
                       entrant->id);
    }
    chart_end(page);
}

static void print_score_cell(Page *page, const cJSON *json) {
    Score score;
    page_print(page, "<td>%s</td>", score_from_json(&score, json) ? score_figure(score).text : "");
}

static void print_row(Page *page, const Entrant *entrant) {
    const cJSON *json = entrant->json, *cause = json_get(json, "error");
    page_print(page, "<tr%s><td>%d</td><td class='words'>%s%s%s</td>",
               entrant->member >= 0 ? " class='strong'" : "", entrant->id,
               page_text(page, json_text(cause ? cause : json_get(json, "status"))),
               entrant->id == PLAIN_GRAPH ? ", plain" : "",
               cJSON_IsTrue(json_get(json, "front")) ? ", on the front" : "");
    print_score_cell(page, json_get(json, "search_valid"));
    print_score_cell(page, entrant->is_retrained ? json_get(json, "valid") : NULL);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        double cost = json_number(json, resource_names[resource]);
        page_print(page, "<td>%s</td>", cost >= 0 ? terminal_count(cost).text : "");
    }
    page_print(page, "</tr>\n");
}

static void print_table(Page *page, const Entrant *entrants, int count) {
    page_print(page, "<div class='wide'><table class='graphs'><tr><th>Graph</th>"
                     "<th class='words'>Status</th><th>In the search</th><th>Retrained</th>"
                     "<th>Parameters</th><th>Multiply-adds</th><th>Flash, bytes</th>"
                     "<th>RAM, bytes</th></tr>\n");
    for (int i = 0; i < count; i++)
        print_row(page, &entrants[i]);
    page_print(page, "</table></div>\n");
}

void graphs_draw(Page *page, const Findings *findings) {
    page_print(page,
               "<p>A graph that was only searched has the score of its mixtures after a short "
               "training, and the cost of its chosen candidates. One is on the front if no other "
               "retrained graph is both as cheap and better.</p>\n"
               "<p class='legend'><span><i class='round best'></i>%s</span> "
               "<span><i class='round retrained'></i>retrained</span> "
               "<span><i class='round searched'></i>searched</span></p><div class='row'>\n",
               findings->is_finished ? "in the model" : "best so far");
    draw_cost(page, findings, "params", "parameters");
    draw_cost(page, findings, "macs", "multiply-adds a case");
    page_print(page, "</div>\n");
    int count = findings->entrant_count, first = count <= MOST_NUMBERED ? count : FIRST_ROWS;
    print_table(page, findings->entrants, first);
    if (count > first) {
        page_print(page, "<details><summary>The other %d graphs</summary>\n", count - first);
        print_table(page, findings->entrants + first, count - first);
        page_print(page, "</details>\n");
    }
}
