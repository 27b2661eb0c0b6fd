// The resources that a model takes, and the limits that a user may put on them.
#pragma once

#include "search/space/arch.h"

enum { RESOURCE_COUNT = 5 };
extern const char *const resource_names[RESOURCE_COUNT];
extern const char *const resource_units[RESOURCE_COUNT]; // to follow a number: " bytes", or ""

typedef union {
    struct {
        double params;       // trained values
        double macs;         // for one case
        double flash;        // bytes of the C export's constants, its self-test's answer among them
        double ram;          // bytes of input, output and workspace, for one case
        double instructions; // for one case on a Cortex-M4; an estimate that errs high
        double code;         // about the bytes of the C export's code, which no budget limits
    };
    double of[RESOURCE_COUNT];
} Cost;

typedef Cost Budget; // 0 for no limit

// The approximate cost that each candidate of an ensemble adds to a model. `ram` is not estimated.
typedef struct {
    Cost of[MAX_PARTS];
} Prices;

// Returns the prices of every ensemble, in the order of arch_visit. Release them with free().
Prices *cost_prices(const Arch *arch);

// The first estimates the cost of averaging `count` equal networks. The second is its inverse: it
// divides a budget among them.
Cost cost_of_several(Cost each, int count);
Budget budget_for_one_of(Budget budget, int count);

bool budget_is_set(Budget budget);

// True if it limits the work of a prediction.
bool budget_limits_work(Budget budget);

// The first resource that is over its limit, or -1.
int budget_excess(Budget budget, Cost cost);

// Sums cost / limit over the resources that have a limit.
double budget_share(Budget budget, Cost cost);
