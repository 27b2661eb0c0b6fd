// Where a routine's variables lie while it runs.
#pragma once

#include "search/firmware/routine.h"

// Sets each variable's home and offset, and the routine's output and workspace. `result` is the
// variable that the caller gets.
void placement_choose(Routine *routine, int result);
