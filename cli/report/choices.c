// Draws a small chart for each ensemble, with a line for each candidate's probability. The x axis
// covers the epochs of the search, followed by those of its second round.
#include "base/numbers.h"
#include "cli/report/sections.h"

#include <math.h>
#include <string.h>

// In pixels.
enum { WIDTH = 186, HEIGHT = 92, PLOT_WIDTH = 88, MARGIN = 4, LINE_HEIGHT = 13 };
enum { MAX_POINTS = 48, MAX_NAMED = 3 };

typedef struct {
    const JobHistory *rounds[PHASE_COUNT]; // one for each phase that searched the graph
    int round_count;
    int epochs;       // summed over all rounds
    const char *name; // the ensemble's name
    Phrase chosen;    // empty if the network is not known
    double ceiling;   // the probability at the top of the chart
} EnsembleChart;

static const cJSON *probabilities_in(const cJSON *epoch, const char *ensemble) {
    return json_get(json_get(epoch, "probabilities"), ensemble);
}

static double x_of(const EnsembleChart *chart, int epoch) {
    return MARGIN + (double)PLOT_WIDTH * epoch / chart->epochs;
}

static double y_of(const EnsembleChart *chart, double probability) {
    return HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * fmin(fmax(probability / chart->ceiling, 0), 1);
}

// Draws one candidate's line. Each round starts from equal probabilities, and a dropped candidate
// has no line in the second round.
static void draw_candidate(Page *page, const EnsembleChart *chart, const char *name,
                           bool is_chosen) {
    page_print(page, "<path class='line %s' d='", is_chosen ? "best" : "other");
    int before = 0, stride = divide_up(chart->epochs, MAX_POINTS);
    for (int round = 0; round < chart->round_count; round++) {
        const cJSON *epoch = chart->rounds[round]->epochs->child;
        const cJSON *all = probabilities_in(epoch, chart->name);
        if (!json_get(all, name))
            break;
        page_print(page, "M%.1f %.1f", x_of(chart, before),
                   y_of(chart, 1.0 / cJSON_GetArraySize(all)));
        for (; epoch; epoch = epoch->next)
            if (++before % stride == 0 || !epoch->next)
                page_print(page, "L%.1f %.1f", x_of(chart, before),
                           y_of(chart, json_number(probabilities_in(epoch, chart->name), name)));
    }
    page_print(page, "'><title>%s</title></path>\n", page_text(page, name));
}

// Names the chosen candidate and the most probable ones, as near their lines as they fit.
static void name_leaders(Page *page, const EnsembleChart *chart, const cJSON *last,
                         const char *chosen) {
    const cJSON *leaders[MAX_NAMED + 1];
    int count = 0;
    for (const cJSON *own = last->child; own && count <= MAX_NAMED; own = own->next) {
        int ahead = 0, place = count;
        bool is_earlier = true;
        for (const cJSON *other = last->child; other; other = other->next) {
            is_earlier &= other != own;
            ahead += other->valuedouble > own->valuedouble ||
                     (is_earlier && other->valuedouble == own->valuedouble);
        }
        if (ahead >= MAX_NAMED && !text_equal(own->string, chosen))
            continue;
        for (; place > 0 && leaders[place - 1]->valuedouble < own->valuedouble; place--)
            leaders[place] = leaders[place - 1];
        leaders[place] = own;
        count++;
    }
    double y = 0;
    for (int i = 0; i < count; i++) {
        y = fmin(fmax(y_of(chart, leaders[i]->valuedouble) + 4, y + LINE_HEIGHT),
                 HEIGHT - MARGIN - (count - 1 - i) * LINE_HEIGHT);
        page_print(page, "<text class='%s' x='%d' y='%.1f'>%s %.0f%%</text>\n",
                   text_equal(leaders[i]->string, chosen) ? "best" : "faint",
                   PLOT_WIDTH + 2 * MARGIN, y, page_label(page, leaders[i]->string, 11),
                   100 * leaders[i]->valuedouble);
    }
}

// Returns the probabilities of the last epoch in which the ensemble still had several candidates.
static const cJSON *last_probabilities(const EnsembleChart *chart) {
    for (int round = chart->round_count - 1; round >= 0; round--) {
        const cJSON *epochs = chart->rounds[round]->epochs;
        const cJSON *last = probabilities_in(
            cJSON_GetArrayItem(epochs, cJSON_GetArraySize(epochs) - 1), chart->name);
        if (cJSON_IsObject(last) && last->child)
            return last;
    }
    return NULL;
}

// Chooses the top of the y axis. With a dozen candidates, a scale up to 1 would flatten all lines.
static double ceiling_of(const EnsembleChart *chart) {
    double most = 0;
    for (int round = 0; round < chart->round_count; round++)
        for (const cJSON *epoch = chart->rounds[round]->epochs->child; epoch; epoch = epoch->next) {
            const cJSON *all = probabilities_in(epoch, chart->name);
            for (const cJSON *one = all ? all->child : NULL; one; one = one->next)
                most = fmax(most, one->valuedouble);
        }
    return most <= 0.25 ? 0.25 : most <= 0.5 ? 0.5 : 1;
}

static void draw_ensemble(Page *page, const EnsembleChart *chart, const cJSON *candidates) {
    const cJSON *last = last_probabilities(chart);
    if (!last || !last->child || !cJSON_IsObject(candidates))
        return;
    const cJSON *leader = last->child;
    for (const cJSON *other = leader; other; other = other->next)
        leader = other->valuedouble > leader->valuedouble ? other : leader;
    // Shrinking may since have replaced the candidate, or moved the layer.
    const char *chosen =
        json_get(candidates, chart->chosen.text) ? chart->chosen.text : leader->string;
    page_print(page,
               "<figure><figcaption>%s <small>0 to %.0f%%</small></figcaption><svg viewBox='0 0 %d "
               "%d' width='%d'>"
               "<rect class='plot' x='%d' y='%d' width='%d' height='%d'/>\n",
               page_text(page, chart->name), 100 * chart->ceiling, WIDTH, HEIGHT, WIDTH, MARGIN,
               MARGIN, PLOT_WIDTH, HEIGHT - 2 * MARGIN);
    for (int round = 1, epoch = 0; round < chart->round_count; round++) {
        epoch += cJSON_GetArraySize(chart->rounds[round - 1]->epochs);
        page_print(page, "<path class='axis dashed' d='M%.1f %dV%d'/>", x_of(chart, epoch), MARGIN,
                   HEIGHT - MARGIN);
    }
    for (const cJSON *candidate = candidates->child; candidate; candidate = candidate->next)
        if (!text_equal(candidate->string, chosen))
            draw_candidate(page, chart, candidate->string, false);
    draw_candidate(page, chart, chosen, true);
    name_leaders(page, chart, last, chosen);
    page_print(page, "</svg></figure>\n");
}

// Records the candidate that the network kept. Under a budget, it may not be the most probable.
static void note_choice(const char *name, Ensemble *ensemble, void *state) {
    EnsembleChart *chart = state;
    if (text_equal(name, chart->name))
        chart->chosen = candidate_name(ensemble->candidates[0]);
}

bool choices_draw(Page *page, const ReportData *report, const GraphResult *entry) {
    EnsembleChart blank = {0};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        const JobHistory *history = report_data_history(report, phase, entry->id);
        if (history && phases[phase].searches)
            blank.rounds[blank.round_count++] = history;
    }
    const cJSON *ensembles =
        blank.rounds[0] ? json_get(blank.rounds[0]->epochs->child, "probabilities") : NULL;
    if (!ensembles || !cJSON_IsObject(ensembles) || !ensembles->child)
        return false;
    for (int round = 0; round < blank.round_count; round++)
        blank.epochs += cJSON_GetArraySize(blank.rounds[round]->epochs);
    page_print(page,
               "<div><p>Each ensemble&#39;s probabilities over %d epoch%s. The "
               "%s candidate is blue.%s</p><div class='choices'>\n",
               blank.epochs, blank.epochs == 1 ? "" : "s",
               entry->member >= 0 ? "chosen" : "most probable",
               blank.rounds[1] ? " At the dashes, the search starts again without the weak ones, "
                                 "which can leave no choice."
                               : "");
    for (const cJSON *ensemble = ensembles->child; ensemble; ensemble = ensemble->next) {
        EnsembleChart chart = blank;
        chart.name = ensemble->string;
        chart.ceiling = ceiling_of(&chart);
        if (entry->member >= 0)
            arch_visit((Arch *)&report->best.archs[entry->member], note_choice, &chart);
        draw_ensemble(page, &chart, ensemble);
    }
    page_print(page, "</div></div>\n");
    return true;
}
