// What `nas search` and `nas check` say about the data.
#pragma once

#include "search/experiment/experiment.h"

#include <stdio.h>

// What can change a score's meaning, for standard error even with --quiet.
void summary_warn(const Experiment *experiment);

// How each source was read, and the sizes of the splits.
void summary_print_data(FILE *stream, const Experiment *experiment);
