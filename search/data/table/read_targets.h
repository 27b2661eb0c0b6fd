// Targets in a text file of their own: a row for each case, and a column for each target.
#pragma once

#include "search/data/reader/emit.h"

// Appends the file's targets to the reader's list of labels.
bool read_target_table(Reader *reader, Stream *stream, Error *error);

// Looks in a file of labels for fractions, which suggest that they are targets. It then rewinds.
bool infer_target_table(Reader *reader, Stream *stream, Error *error);
