// How the files of a source go together, and where their labels and groups come from.
#pragma once

#include "search/data/reader/reader.h"

// The file that is most likely to be like the others.
const File *arrangement_typical_file(const Files *files);

// Decides where the labels come from, and leaves out the files that then have none. It may find a
// file of labels, and adds that to the request.
bool arrangement_find_labels(Reader *reader, Glimpse typical, Error *error);

// Call this once any files of labels have been read. It decides what a file is to its cases, and
// which files form a group.
void arrangement_find(Reader *reader, Glimpse typical);
