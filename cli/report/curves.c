#include "base/numbers.h"
#include "cli/report/chart.h"
#include "cli/report/sections.h"

enum { MAX_POINTS = 150, COLOURS = 6 }; // style.css defines this many colours

typedef struct {
    const char *key, *caption;
    AxisScale scale;
} Measure;

// The histories of one phase's jobs, which are adjacent in the report's array.
typedef struct {
    const ReportData *report;
    const JobHistory *histories;
    int count;
} Round;

// Gives each of the best graphs the same colour in every chart. Returns -1 for the other graphs.
static int colour_of(Round round, const JobHistory *history) {
    if (phases[history->phase].is_trial)
        return history - round.histories < COLOURS ? (int)(history - round.histories) : -1;
    for (int i = 0; i < MIN(COLOURS, round.report->graph_count); i++)
        if (round.report->graphs[i].id == history->graph)
            return i;
    return -1;
}

static const char *name_of(Page *page, const JobHistory *history) {
    return page_text(page, phases[history->phase].is_trial
                               ? history->augment
                               : phrase_format("graph %d", history->graph).text);
}

// The stroke starts with a dot, so that a single epoch shows.
static void draw_history(Page *page, const Chart *chart, const JobHistory *history, const char *key,
                         int colour) {
    int count = cJSON_GetArraySize(history->epochs), stride = divide_up(count, MAX_POINTS), i = 0;
    page_print(page, "<path class='line %s%s' d='",
               colour < 0 ? "other" : phrase_format("c%d", colour).text, count == 1 ? " dot" : "");
    bool has_begun = false;
    for (const cJSON *epoch = history->epochs->child; epoch; epoch = epoch->next, i++) {
        double x = json_number(epoch, "epoch"), y = json_number(epoch, key);
        if ((i % stride && epoch->next) || !axis_accepts(&chart->x, x) ||
            !axis_accepts(&chart->y, y))
            continue;
        page_print(page, has_begun ? "L%.1f %.1f" : "M%.1f %.1fh0", chart_x(chart, x),
                   chart_y(chart, y));
        has_begun = true;
    }
    page_print(page, "'><title>%s</title></path>\n", name_of(page, history));
}

static void draw_measure(Page *page, Round round, Measure measure) {
    Chart chart = {.width = 350, .height = 200, .x = {SCALE_WHOLE, "epoch"}, .y = {measure.scale}};
    const JobHistory *end = round.histories + round.count;
    for (const JobHistory *history = round.histories; history < end; history++)
        for (const cJSON *epoch = history->epochs->child; epoch; epoch = epoch->next)
            chart_include(&chart, json_number(epoch, "epoch"), json_number(epoch, measure.key));
    if (!chart.y.is_set)
        return;
    chart_begin(page, &chart, measure.caption);
    for (int layer = COLOURS; layer >= 0; layer--) // the best is drawn last, on top
        for (const JobHistory *history = round.histories; history < end; history++) {
            int colour = colour_of(round, history);
            if ((colour < 0 ? COLOURS : colour) == layer)
                draw_history(page, &chart, history, measure.key, colour);
        }
    chart_end(page);
}

// A graph's jobs on several folds share one entry.
static void draw_legend(Page *page, Round round) {
    int others = round.count;
    page_print(page, "<p class='legend'>");
    for (int colour = 0; colour < COLOURS; colour++) {
        bool is_named = false;
        for (const JobHistory *history = round.histories; history < round.histories + round.count;
             history++)
            if (colour_of(round, history) == colour) {
                if (!is_named)
                    page_print(page, "<span><i class='c%d'></i>%s</span> ", colour,
                               name_of(page, history));
                is_named = true;
                others--;
            }
    }
    if (others)
        page_print(page, "<span><i class='other'></i>%d more</span>", others);
    page_print(page, "</p>\n");
}

void curves_draw(Page *page, const ReportData *report) {
    Metric metric = report->task->headline;
    Phrase key = phrase_format("valid_%s", metric_names[metric]);
    Phrase caption = phrase_format("Validation %s", metrics[metric].title);
    const Measure measures[] = {{"train_loss", "Training loss", SCALE_LOG},
                                {"valid_loss", "Validation loss", SCALE_LOG},
                                {key.text, caption.text, axis_scale_for(metric)}};
    if (report->history_count == 0)
        page_print(page, "<p>No epoch has ended yet.</p>\n");
    for (int first = 0; first < report->history_count;) {
        Round round = {report, &report->histories[first]};
        for (; first < report->history_count &&
               report->histories[first].phase == round.histories->phase;
             first++)
            round.count++;
        page_print(page, "<h3>%s</h3>", phases[round.histories->phase].title);
        draw_legend(page, round);
        page_print(page, "<div class='row'>\n");
        for (int i = 0; i < COUNT_OF(measures); i++)
            draw_measure(page, round, measures[i]);
        page_print(page, "</div>\n");
    }
}
