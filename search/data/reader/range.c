#include "search/data/reader/range.h"

#include "base/numbers.h"

#include <math.h>

#define BEYOND_MEASUREMENTS 1e18F // netCDF fills with 9.97e36, and others with 1e20 or 1e30

double range_distance(Range range, float value) {
    return fmax(0, fmax((double)range.low - value, (double)value - range.high));
}

bool range_is_sentinel(float value) {
    static const float magnitudes[] = {999,      999.9F,   999.99F, 999.25F,     9999,
                                       9999.9F,  9999.99F, 99999,   999999,      9999999,
                                       32767,    32768,    65535,   8388607,     8388608,
                                       16777215, 0x1p31F,  0x1p32F, 99999999.0F, 999999999.0F};
    for (int i = 0; i < COUNT_OF(magnitudes); i++)
        if (fabsf(value) == magnitudes[i])
            return true;
    return fabsf(value) >= BEYOND_MEASUREMENTS;
}

bool range_is_far(Range range, float value) {
    double distance = range_distance(range, value), width = (double)range.high - range.low;
    return distance > range.margin ||
           (distance > SENTINEL_WIDTHS * width && range_is_sentinel(value));
}

// float32 rounds the largest 32-bit integers up, but people search their files for the originals.
Phrase range_spell_value(float value) {
    if (value == 0x1p32F || value == 0x1p31F)
        return phrase_format("%.0f", (double)value - 1);
    if (value == truncf(value) && fabsf(value) < 1e12F)
        return phrase_format("%.0f", value);
    return phrase_format("%.7g", value);
}

Phrase range_phrase(Range range) {
    enum { FEW_DIGITS = 4, ALL_DIGITS = 9 };
    double width = (double)range.high - range.low;
    int digits = width > 0.01 * fabsf(range.high) ? FEW_DIGITS : ALL_DIGITS;
    return phrase_format("%.*g to %.*g", digits, range.low, digits, range.high);
}

cJSON *ranges_to_json(const Range *ranges, int count) {
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < count; i++) {
        cJSON *range = cJSON_CreateObject();
        cJSON_AddItemToObject(range, "low", json_of_float(ranges[i].low));
        cJSON_AddItemToObject(range, "high", json_of_float(ranges[i].high));
        cJSON_AddItemToObject(range, "margin", json_of_float(ranges[i].margin));
        if (ranges[i].rests)
            cJSON_AddTrueToObject(range, "rests");
        cJSON_AddItemToArray(list, range);
    }
    return list;
}

Range *ranges_from_json(const cJSON *list, int count, Pool *pool) {
    if (!count || cJSON_GetArraySize(list) != count)
        return NULL;
    Range *ranges = POOL_NEW(pool, Range, count), *next = ranges;
    for (const cJSON *item = list->child; item; item = item->next, next++) {
        *next = (Range){(float)json_number(item, "low"), (float)json_number(item, "high"),
                        (float)json_number(item, "margin"), cJSON_IsTrue(json_get(item, "rests"))};
        if (!(next->low <= next->high && next->margin >= 0))
            return NULL;
    }
    return ranges;
}
