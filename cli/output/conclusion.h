// What a finished run says on standard output.
#pragma once

#include "search/run/run.h"

// Prints the best network, its score and size, and the path of the model.
void conclusion_print(const Run *run);

// Prints the commands to try next.
void conclusion_advise(const Folder *folder);
