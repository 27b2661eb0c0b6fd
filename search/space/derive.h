// From the probabilities of an Arch's candidates to the candidates that are kept. Probabilities are
// {ensemble: {candidate: probability}}, for the ensembles that have a choice.
#pragma once

#include "nn/store.h"
#include "search/space/arch_json.h"
#include "search/space/cost.h"

// What a search has learned: the softmax of the logits in its Store.
cJSON *derive_probabilities(const Arch *arch, const Store *store);

// These two make up probabilities, for the methods that do not learn any.
cJSON *derive_random(const Arch *arch, Rng rng);
cJSON *derive_largest(const Arch *arch);

// A copy that keeps each ensemble's most probable candidate, or the first of several. While that
// is over the budget, it takes the cheaper candidate that saves most for the probability it loses.
// At worst, the result is derive_cheapest's.
Arch derive_arch(const Arch *arch, const cJSON *probabilities, Budget budget);

Arch derive_cheapest(const Arch *arch, Budget budget);

// A copy without the candidates that have less than `share` of their ensemble's highest
// probability. The cheapest stay if there is a budget.
Arch derive_narrowed(const Arch *arch, const cJSON *probabilities, double share, Budget budget);
