// Says where in its files a case or a value came from, for messages.
#pragma once

#include "search/data/reader/reader.h"

typedef struct {
    int file; // an index into the reader's files
    long row; // as in a Case
} Origin;

// The origin of the case that the reader is handing to its sink.
Origin place_origin(const Reader *reader, const Case *item);

// As in "a.npz, case 8", or for a log "a.csv, the case from row 129".
Phrase place_of_case(const Reader *reader, Origin origin);

// As in "channel 2", or "channel 'ax'" in a log.
Phrase place_of_channel(const Reader *reader, Shape shape, int channel);

// As in "a.npz, case 8, channel 1, position 5", or "a.csv, row 133, channel 'ax'". `index` counts
// through all the values of the case.
Phrase place_of_value(const Reader *reader, Origin origin, Shape shape, size_t index);
