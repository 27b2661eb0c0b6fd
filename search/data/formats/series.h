// A signal written on one line, channel after channel, as .ts and ARFF have it.
#pragma once

#include "search/data/io/lines.h"
#include "search/data/reader/case.h"

// Sets the case's values and shape. Commas separate values, and `separator` channels. Channels that
// are shorter than the longest end in gaps. The text is changed.
bool series_parse(Floats *room, char *text, char separator, Case *item, Error *error);
