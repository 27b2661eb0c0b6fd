#include "base/matrix.h"
#include "base/numbers.h"
#include "cli/output/terminal.h"
#include "cli/report/chart.h"
#include "cli/report/sections.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_LISTED = 10, LONGEST_LABEL = 22 };
enum { WIDEST_MATRIX = 900, WIDEST_SQUARE = 64, MIN_LEGIBLE = 11, LETTER = 7 }; // pixels

// A square of the confusion matrix that is not empty.
typedef struct {
    int truth, prediction, count;
    double share; // its fraction of the cases of the true class
} Square;

typedef struct {
    int classes;
    const char **names;
    Square *squares;
    int count;
} Confusion;

static Confusion confusion_of(Page *page, const cJSON *rows, const cJSON *names) {
    Confusion confusion = {cJSON_GetArraySize(names)};
    confusion.names = POOL_NEW(&page->pool, const char *, confusion.classes);
    const cJSON *name = names->child;
    for (int k = 0; name; k++, name = name->next)
        confusion.names[k] = json_text(name);
    double *totals = POOL_NEW(&page->pool, double, confusion.classes);
    for (MatrixCursor at = matrix_begin(rows); matrix_next(&at);)
        if (at.count && at.row < confusion.classes && at.column < confusion.classes) {
            APPEND(confusion.squares, confusion.count, ((Square){at.row, at.column, at.count}));
            totals[at.row] += at.count;
        }
    for (int i = 0; i < confusion.count; i++)
        confusion.squares[i].share =
            confusion.squares[i].count / totals[confusion.squares[i].truth];
    return confusion;
}

// Draws one square. If its count does not fit inside, only the tooltip shows it.
static void draw_square(Page *page, const Confusion *confusion, const Square *square, double side) {
    double x = square->prediction * side, y = square->truth * side;
    double opacity = 0.15 + 0.85 * square->share;
    page_print(page,
               "<rect class='%s' x='%.1f' y='%.1f' width='%.1f' height='%.1f' opacity='%.2f'>"
               "<title>%s taken for %s: %d (%.1f%%)</title></rect>",
               square->truth == square->prediction ? "right" : "wrong", x, y, side, side, opacity,
               page_label(page, confusion->names[square->truth], 80),
               page_label(page, confusion->names[square->prediction], 80), square->count,
               100 * square->share);
    Phrase count = phrase_format("%d", square->count);
    double size = fmin(side < 30 ? 10 : 13, 1.6 * side / (double)strlen(count.text));
    if (size >= 8 && side >= MIN_LEGIBLE)
        page_print(page, "<text class='count%s' x='%.1f' y='%.1f' font-size='%.0f'>%s</text>\n",
                   opacity > 0.7 ? " light" : "", x + side / 2, y + side / 2 + 0.35 * size, size,
                   count.text);
}

static void draw_labels(Page *page, const Confusion *confusion, double side, bool is_upright) {
    double size = side * confusion->classes;
    for (int k = 0; k < confusion->classes; k++) {
        const char *label = page_label(page, confusion->names[k], LONGEST_LABEL);
        double middle = (k + 0.5) * side;
        page_print(page,
                   "<path class='grid' d='M0 %.1fH%.1fM%.1f 0V%.1f'/>"
                   "<text class='end' x='-6' y='%.1f'>%s</text>",
                   k * side, size, k * side, size, middle + 4, label);
        if (is_upright)
            page_print(page, "<text class='middle' x='%.1f' y='-6'>%s</text>\n", middle, label);
        else
            page_print(page, "<text transform='rotate(-90)' x='6' y='%.1f'>%s</text>\n", middle + 4,
                       label);
    }
}

static void draw_matrix(Page *page, const Confusion *confusion) {
    double side = fmin(fmin(WIDEST_SQUARE, (double)WIDEST_MATRIX / confusion->classes),
                       fmax(24, 420.0 / confusion->classes));
    bool has_labels = side >= MIN_LEGIBLE;
    int longest = 0, size = (int)ceil(side * confusion->classes);
    for (int k = 0; has_labels && k < confusion->classes; k++)
        longest = MAX(longest, LETTER * MIN(text_width(confusion->names[k]), LONGEST_LABEL));
    bool is_upright = longest < side;
    int left = longest + 30, top = (is_upright ? 14 : longest) + 30;
    page_print(page,
               "<svg viewBox='%d %d %d %d' width='%d'>"
               "<text class='faint middle' x='%d' y='%d'>predicted</text>"
               "<text class='faint middle' transform='rotate(-90)' x='%d' y='%d'>true</text>\n",
               -left, -top, left + size + 2, top + size + 2, left + size + 2, size / 2, 12 - top,
               -size / 2, 12 - left);
    if (has_labels)
        draw_labels(page, confusion, side, is_upright);
    for (int i = 0; i < confusion->count; i++)
        draw_square(page, confusion, &confusion->squares[i], side);
    page_print(page, "<path class='axis' d='M0 0H%dV%dH0z'/></svg>\n", size, size);
}

static int compare_squares(const void *left, const void *right) {
    const Square *a = left, *b = right;
    return a->count != b->count   ? b->count - a->count
           : a->truth != b->truth ? a->truth - b->truth
                                  : a->prediction - b->prediction;
}

static void list_mistakes(Page *page, Confusion *confusion) {
    if (!confusion->squares)
        return;
    qsort(confusion->squares, confusion->count, sizeof(Square), compare_squares);
    int listed = 0;
    for (int i = 0; i < confusion->count && listed < MAX_LISTED; i++) {
        const Square *square = &confusion->squares[i];
        if (square->truth == square->prediction)
            continue;
        if (listed++ == 0)
            page_print(page, "<table><caption>The most frequent mistakes</caption><tr>"
                             "<th class='words'>True</th><th class='words'>Predicted</th>"
                             "<th>Cases</th><th>Of the class</th></tr>\n");
        page_print(page,
                   "<tr><td class='words'>%s</td><td class='words'>%s</td><td>%s</td>"
                   "<td>%.1f%%</td></tr>\n",
                   page_label(page, confusion->names[square->truth], 60),
                   page_label(page, confusion->names[square->prediction], 60),
                   terminal_count(square->count).text, 100 * square->share);
    }
    page_print(page, "%s\n", listed ? "</table>" : "");
}

// Both axes have one range, so that perfect predictions lie on the diagonal.
static void draw_target(Page *page, const cJSON *truths, const cJSON *predictions, const char *name,
                        int side) {
    Chart chart = {.width = side, .height = side - 20, .x = {SCALE_LINEAR, "true"}};
    for (int list = 0; list < 2; list++) {
        const cJSON *values = list ? predictions : truths, *value;
        cJSON_ArrayForEach(value, values) {
            chart_include(&chart, cJSON_GetNumberValue(value), cJSON_GetNumberValue(value));
        }
    }
    if (!chart.x.is_set || !truths || !predictions)
        return;
    char *caption = text_format("%s, predicted", page_label(page, name, 36));
    chart_begin(page, &chart, pool_adopt(&page->pool, caption));
    page_print(page, "<path class='axis dashed' d='M%.1f %.1fL%.1f %.1f'/>\n",
               chart_x(&chart, chart.x.low), chart_y(&chart, chart.y.low),
               chart_x(&chart, chart.x.high), chart_y(&chart, chart.y.high));
    for (const cJSON *x = truths->child, *y = predictions->child; x && y; x = x->next, y = y->next)
        if (axis_accepts(&chart.x, cJSON_GetNumberValue(x)) &&
            axis_accepts(&chart.y, cJSON_GetNumberValue(y)))
            page_print(page, "<circle class='case' cx='%.1f' cy='%.1f' r='2.5'/>",
                       chart_x(&chart, x->valuedouble), chart_y(&chart, y->valuedouble));
    chart_end(page);
}

static void draw_targets(Page *page, const cJSON *examples, const cJSON *names) {
    const cJSON *example, *name = names->child;
    page_print(page, "<div class='row'>\n");
    cJSON_ArrayForEach(example, examples) {
        draw_target(page, json_get(example, "true"), json_get(example, "predicted"),
                    json_text(name), cJSON_GetArraySize(examples) > 2 ? 350 : 480);
        name = name ? name->next : NULL;
    }
    page_print(page, "</div>\n");
}

void mistakes_draw(Page *page, const ReportData *report) {
    const cJSON *score = report->shown, *names = report->best.outputs;
    const cJSON *rows = json_get(score, "confusion"), *examples = json_get(score, "examples");
    Phrase cases = phrase_format("%s %s cases%s", terminal_count(json_number(score, "cases")).text,
                                 report->shown_name,
                                 report->is_finished ? "" : ", by the best network so far");
    if (!score && !report->is_finished) {
        page_print(page, "<p>This comes once a network is being retrained.</p>\n");
    } else if (examples && cJSON_GetArraySize(names)) {
        page_print(page, "<p>%d of the %s. Exact predictions lie on the dashes.</p>\n",
                   cJSON_GetArraySize(json_get(examples->child, "true")), cases.text);
        draw_targets(page, examples, names);
    } else if (rows && cJSON_GetArraySize(names)) {
        Confusion confusion = confusion_of(page, rows, names);
        page_print(page,
                   "<p>Of the %s. The darker a square, the greater its share of its row.</p>"
                   "<div class='row apart'>\n",
                   cases.text);
        draw_matrix(page, &confusion);
        list_mistakes(page, &confusion);
        page_print(page, "</div>\n");
        free(confusion.squares);
    } else {
        page_print(page, "<p>result.json has none; it keeps none for over 1,000 classes.</p>\n");
    }
}
