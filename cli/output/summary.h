// What `nas search` and `nas check` say about the data.
#pragma once

#include "search/experiment/experiment.h"

#include <stdio.h>

// Warns of anything that can change what a score means. It prints even with --quiet.
void summary_warn(const Experiment *experiment);

// Prints how each source was read, and the sizes of the splits.
void summary_print_data(FILE *stream, const Experiment *experiment);
