// For scripts/benchmark/fit_prices.py: reads lines of a procedure's name and its numbers, and
// prints the turns of its loops.
#include "search/firmware/instructions.h"

#include <stdio.h>
#include <stdlib.h>

int main(void) {
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        char *rest = line;
        int procedure = text_find(procedure_names, strsep(&rest, " ")), numbers[MAX_NUMBERS];
        if (procedure < 0 || !rest)
            return 2;
        for (int i = 0; i < MAX_NUMBERS; i++)
            numbers[i] = (int)strtol(rest, &rest, 10);
        double turns[MAX_LOOPS];
        instructions_count_turns(procedure, numbers, turns);
        for (int loop = 0; loop < MAX_LOOPS; loop++)
            printf("%.0f%c", turns[loop], loop + 1 < MAX_LOOPS ? ' ' : '\n');
    }
    return 0;
}
