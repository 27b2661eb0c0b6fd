// The frame of an SVG chart: its axes, their ticks, and where a value lies.
#pragma once

#include "cli/report/markup.h"
#include "search/task/score.h"

typedef enum { SCALE_LINEAR, SCALE_WHOLE, SCALE_PERCENT, SCALE_LOG } AxisScale;

// A zeroed one is linear, and holds no value yet.
typedef struct {
    AxisScale scale;
    const char *title; // may be NULL
    bool is_set;
    double low, high;
} Axis;

typedef struct {
    int width, height; // in pixels, with the margins
    Axis x, y;
} Chart;

// Chooses percentages for a metric such as accuracy, and a log scale for an error.
AxisScale axis_scale_for(Metric metric);

// False for a value that has no place on such an axis, such as NaN.
bool axis_accepts(const Axis *axis, double value);

// Widens the axes to hold the point, if both accept it.
void chart_include(Chart *chart, double x, double y);

// Opens the SVG and draws the axes. Call it after including all points. The caption is not escaped.
void chart_begin(Page *page, Chart *chart, const char *caption);

// These two convert a value to a position in pixels.
double chart_x(const Chart *chart, double x);
double chart_y(const Chart *chart, double y);

void chart_end(Page *page);

// Formats a number with three significant digits, as in "0.25", "12.9k" or "3M".
Phrase chart_number(double value);
