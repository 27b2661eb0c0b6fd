#include "search/data/reader/place.h"

#include <string.h>

enum { MAX_PATH_BYTES = 200 }; // of a longer path, the end is shown

Origin place_origin(const Reader *reader, const Case *item) {
    return (Origin){reader->file ? (int)(reader->file - reader->files.items) : 0, item->row};
}

static const char *path_of(const Reader *reader, Origin origin) {
    const char *path = reader->files.count ? reader->files.items[origin.file].path : "data";
    return strlen(path) > MAX_PATH_BYTES ? basename(path) : path;
}

Phrase place_of_case(const Reader *reader, Origin origin) {
    if (reader->case_shape.rank && !reader->log_rows)
        return phrase_format("%s", path_of(reader, origin));
    return phrase_format("%s, %s %ld", path_of(reader, origin),
                         reader->log_rows ? "the case from row" : "case", origin.row);
}

Phrase place_of_channel(const Reader *reader, Shape shape, int channel) {
    Names names = reader->request.options.channels;
    return reader->log_rows && names.count == shape.dims[0]
               ? phrase_format("channel '%.60s'", names.items[channel])
               : phrase_format("channel %d", channel + 1);
}

Phrase place_of_value(const Reader *reader, Origin origin, Shape shape, size_t index) {
    int at[MAX_RANK];
    shape_locate(shape, index, at);
    Phrase channel = place_of_channel(reader, shape, at[0]);
    if (reader->log_rows && shape.rank == 2 && !reader->is_reordered)
        return phrase_format("%s, row %ld, %s", path_of(reader, origin), origin.row + at[1],
                             channel.text);
    Phrase place =
        phrase_format("%s, %s, position", place_of_case(reader, origin).text, channel.text);
    for (int axis = 1; axis < shape.rank; axis++)
        phrase_append(&place, "%s%d", axis > 1 ? "×" : " ", at[axis] + 1);
    return place;
}
