// Labels in a table that names a file in each row, as public sets of sound and pictures have.
#pragma once

#include "search/data/reader/reader.h"

// Does nothing unless the request's file of labels is such a table. If it is, the reader's files
// get their labels from it, and those that it does not list are left out.
bool file_list_apply(Reader *reader, Glimpse typical, Error *error);
