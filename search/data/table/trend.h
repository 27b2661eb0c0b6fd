// Tells a clock or a counter from a measurement, by its first values.
#pragma once

#include <stdbool.h>

enum { TREND_VALUES = 256 }; // the most that are looked at

typedef enum { TREND_NONE, TREND_COUNTER, TREND_CLOCK } Trend;

// What else is known of the values.
typedef struct {
    const char *name; // "" for none
    bool is_first;    // where times mostly stand
    bool has_clock;   // another column holds the times, or they are not needed
    bool are_cases;   // which may have been sorted by any of their values
} TrendClues;

Trend trend_of(const double *values, int count, TrendClues clues);
