// Builds an ensemble of several candidates: Σ pᵢ·candidateᵢ(x).
#pragma once

#include "search/space/candidates/ensemble.h"

// At a fused site, an exact form that costs far less than the sum of its candidates, if the kind
// has one. Otherwise each candidate runs, and their outputs are mixed.
NodeId fuse_ensemble(const Site *site, const Ensemble *ensemble, NodeId probabilities);
