// The head `ridge`: banks of fixed filters, each bank with its own dilation, under a linear layer.
// A filter gives one feature: the share of the steps at which its response is over its threshold.
#pragma once

#include "search/space/candidates/site.h"

enum { MAX_BANKS = 8, BANK_TAPS = 9 };

typedef struct {
    int count, width; // the banks, and the filters of each
    int dilations[MAX_BANKS];
} Banks;

Banks banks_for(int steps);

// Each bank has `width` filters, or the usual number for 0.
NodeId banks_build(const Site *site, int width);
