// The best networks in Graphviz's language.
#pragma once

#include "base/file.h"

// Converts best.json to DOT. Release `dot->data` with free().
bool dot_from_json(Bytes best_json, Bytes *dot, Error *error);
