#include "search/data/formats/series.h"

#include "base/numbers.h"
#include "search/data/io/lines.h"
#include "search/data/io/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Shape measure(const char *text, char separator) {
    int channels = 0, longest = 0;
    for (const char *end; text; text = *end ? end + 1 : NULL, channels++) {
        end = strchrnul(text, separator);
        int length = 1;
        for (const char *at = text; at < end; at++)
            length += *at == ',';
        longest = MAX(longest, length);
    }
    return SHAPE(channels, longest);
}

bool series_parse(Floats *room, char *text, char separator, Case *item, Error *error) {
    item->shape = measure(text, separator);
    if (!floats_reserve(room, shape_count(item->shape), error))
        return false;
    float *value = item->values = room->values;
    bool has_spaces = strpbrk(text, " \t") != NULL;
    for (int c = 0; text; c++) {
        char *channel = strsep(&text, (char[]){separator, '\0'});
        for (int i = 0; i < item->shape.dims[1]; i++, value++) {
            char *field = channel, *comma = channel ? strchr(channel, ',') : NULL;
            channel = comma ? comma + 1 : NULL;
            if (comma)
                *comma = '\0';
            *value = NAN;
            if (field && !value_read(has_spaces ? line_trim(field) : field, '.', value, error))
                return FAIL_IN(error, "channel %d, value %d", c + 1, i + 1);
        }
    }
    return true;
}
