// The values that a channel or a target took in training, and what counts as far from them.
#pragma once

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

typedef struct {
    float low, high;
    float margin; // how far outside a single value may lie; heavy tails make it wide
    bool rests;   // it was constant throughout some cases, as a button or a gear may be
} Range;

// Returns how far a value lies outside the range, or 0.
double range_distance(Range range, float value);

// True for the numbers that devices and programs write in place of a missing value: −9999 and the
// like, the limits of the integer types, and numbers too large to be measurements.
bool range_is_sentinel(float value);

// A sentinel is out of place once it lies this many widths of the range outside it.
enum { SENTINEL_WIDTHS = 2 };
enum { LEAST_SENTINEL = 999 }; // in magnitude

// True for a value beyond the margin, and for a sentinel that is out of place.
bool range_is_far(Range range, float value);

// Spells a value for a message, as in "0.25" or "4294967295".
Phrase range_spell_value(float value);

// As in "-1.98 to 1.9".
Phrase range_phrase(Range range);

cJSON *ranges_to_json(const Range *ranges, int count);

// Returns NULL unless the list holds that many ranges.
Range *ranges_from_json(const cJSON *list, int count, Pool *pool);
