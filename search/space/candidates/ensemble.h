// An ensemble: the candidates that compete for one layer.
#pragma once

#include "search/space/candidates/candidate.h"

typedef struct {
    Kind kind;
    int count;
    Candidate candidates[MAX_PARTS];
} Ensemble;

// Adds a candidate of the ensemble's kind by name.
bool ensemble_add(Ensemble *ensemble, const char *name, Error *error);

// Builds an ensemble from names separated by spaces, which must be valid.
Ensemble ensemble_of(Kind kind, const char *names);

// Returns the candidates that no other of the ensemble contains.
Ensemble ensemble_largest(const Ensemble *ensemble);

// The candidate's place in the ensemble, or -1.
int ensemble_find(const Ensemble *ensemble, Candidate candidate);
