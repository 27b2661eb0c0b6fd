// What a Routine costs on a Cortex-M4, compiled by GCC with -O2. A statement's instructions are a
// sum over its loops, of the turns that each takes times its price. The prices are in prices.h,
// which scripts/benchmark/fit_prices.py fits on an emulated board.
#pragma once

#include "search/firmware/routine.h"

enum { MAX_LOOPS = 14 };

// Counts the turns of each loop of a procedure, for these numbers. The first is the call itself.
void instructions_count_turns(Procedure procedure, const int *numbers, double turns[MAX_LOOPS]);

// The instructions of one prediction on an input without gaps. It errs on the high side.
double instructions_of(const Routine *routine);

// About how many bytes of code a prediction needs.
double instructions_code_bytes(const Routine *routine);
