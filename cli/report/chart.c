#include "cli/report/chart.h"

#include <math.h>

enum { LEFT = 50, RIGHT = 18, TOP = 10, BOTTOM = 38, MAX_TICKS = 32 };

typedef struct {
    int count;
    double step; // 0 on a log scale
    double at[MAX_TICKS];
} Ticks;

AxisScale axis_scale_for(Metric metric) {
    return metrics[metric].is_share ? SCALE_PERCENT : SCALE_LOG;
}

bool axis_accepts(const Axis *axis, double value) {
    return fabs(value) < 1e100 && (axis->scale != SCALE_LOG || value > 1e-100);
}

static void include(Axis *axis, double value) {
    axis->low = axis->is_set ? fmin(axis->low, value) : value;
    axis->high = axis->is_set ? fmax(axis->high, value) : value;
    axis->is_set = true;
}

void chart_include(Chart *chart, double x, double y) {
    if (axis_accepts(&chart->x, x) && axis_accepts(&chart->y, y)) {
        include(&chart->x, x);
        include(&chart->y, y);
    }
}

// Widens an axis to leave a margin around the points, even if there is only one.
static void pad(Axis *axis) {
    if (!axis->is_set)
        include(axis, 1);
    if (axis->scale == SCALE_LOG) {
        double factor = fmax(pow(axis->high / axis->low, 0.06), 1.1);
        axis->low /= factor;
        axis->high *= factor;
        return;
    }
    double span = axis->high - axis->low, size = fmax(fabs(axis->low), fabs(axis->high));
    double margin = span > 1e-6 * size           ? 0.06 * span
                    : axis->scale == SCALE_WHOLE ? 0.5
                    : size                       ? 0.02 * size
                                                 : 1;
    axis->low -= margin;
    axis->high += margin;
    if (axis->scale == SCALE_PERCENT) // otherwise points all at 100% would lie halfway up
        axis->high = fmin(axis->high, 1 + 0.06 * (1 - axis->low));
}

// Places evenly spaced ticks, whose step is 1, 2 or 5 times a power of ten.
static Ticks even_ticks(const Axis *axis, int most) {
    double rough = (axis->high - axis->low) / most, power = pow(10, floor(log10(rough)));
    Ticks ticks = {.step = power * (rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10)};
    ticks.step = axis->scale == SCALE_WHOLE ? fmax(ticks.step, 1) : ticks.step;
    for (int i = 0; i < MAX_TICKS; i++) {
        double value = (ceil(axis->low / ticks.step) + i) * ticks.step;
        bool is_possible = axis->scale != SCALE_PERCENT || (value > -1e-9 && value < 1 + 1e-9);
        if (value <= axis->high && is_possible)
            ticks.at[ticks.count++] = value;
    }
    return ticks;
}

// Places ticks at 1, 2 and 5 in each decade if there is room, and otherwise only at decades.
static Ticks log_ticks(const Axis *axis, int most) {
    double decades = log10(axis->high / axis->low);
    if (decades < 0.8)
        return even_ticks(axis, most - 1);
    Ticks ticks = {0};
    int stride = (int)ceil(decades / most), multiples = 3 * decades <= most + 1 ? 3 : 1;
    for (int decade = (int)floor(log10(axis->low)); pow(10, decade) <= axis->high; decade += stride)
        for (int i = 0; i < multiples && ticks.count < MAX_TICKS; i++) {
            double value = (int[]){1, 2, 5}[i] * pow(10, decade);
            if (value >= axis->low && value <= axis->high)
                ticks.at[ticks.count++] = value;
        }
    return ticks;
}

static Ticks ticks_of(const Axis *axis, int most) {
    return axis->scale == SCALE_LOG ? log_ticks(axis, most) : even_ticks(axis, most);
}

static Phrase number_with_digits(double value, int digits) {
    static const char *const units[] = {"", "k", "M", "G", "T"};
    int unit = fabs(value) >= 1e4 && fabs(value) < 1e15 ? (int)log10(fabs(value)) / 3 : 0;
    Phrase rounded = phrase_format("%.*g", digits, value / pow(1e3, unit));
    text_to_number(rounded.text, &value);
    return phrase_format("%.12g%s", value + 0.0, units[unit]);
}

Phrase chart_number(double value) {
    return number_with_digits(value, 3);
}

static Phrase tick_label(const Axis *axis, double value) {
    return axis->scale == SCALE_PERCENT ? phrase_format("%g%%", 100 * value + 0.0)
                                        : number_with_digits(value, 9);
}

static double share(const Axis *axis, double value) {
    return axis->scale == SCALE_LOG ? log(value / axis->low) / log(axis->high / axis->low)
                                    : (value - axis->low) / (axis->high - axis->low);
}

double chart_x(const Chart *chart, double x) {
    return LEFT + share(&chart->x, x) * (chart->width - LEFT - RIGHT);
}

double chart_y(const Chart *chart, double y) {
    return TOP + (1 - share(&chart->y, y)) * (chart->height - TOP - BOTTOM);
}

void chart_begin(Page *page, Chart *chart, const char *caption) {
    pad(&chart->x);
    pad(&chart->y);
    int right = chart->width - RIGHT, bottom = chart->height - BOTTOM;
    page_print(page,
               "<figure><figcaption>%s</figcaption><svg viewBox='0 0 %d %d' width='%d'>\n"
               "<path class='axis' d='M%d %dV%dH%d'/>\n",
               caption, chart->width, chart->height, chart->width, LEFT, TOP, bottom, right);
    Ticks across = ticks_of(&chart->x, (right - LEFT) / 50);
    for (int i = 0; i < across.count; i++) {
        double x = chart_x(chart, across.at[i]);
        page_print(page,
                   "<path class='axis' d='M%.1f %dv4'/>"
                   "<text class='faint middle' x='%.1f' y='%d'>%s</text>\n",
                   x, bottom, x, bottom + 16, tick_label(&chart->x, across.at[i]).text);
    }
    Ticks up = ticks_of(&chart->y, (bottom - TOP) / 24);
    for (int i = 0; i < up.count; i++) {
        double y = chart_y(chart, up.at[i]);
        page_print(page,
                   "<path class='grid' d='M%d %.1fH%d'/>"
                   "<text class='faint end' x='%d' y='%.1f'>%s</text>\n",
                   LEFT, y, right, LEFT - 5, y + 4, tick_label(&chart->y, up.at[i]).text);
    }
    if (chart->x.title)
        page_print(page, "<text class='faint middle' x='%d' y='%d'>%s</text>\n", (LEFT + right) / 2,
                   chart->height - 5, chart->x.title);
}

void chart_end(Page *page) {
    page_print(page, "</svg></figure>\n");
}
