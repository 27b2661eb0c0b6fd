// One table of small graphs that covers every op, for any back end to run.
#pragma once

#include "nn/backend.h"

enum { MAX_CASE_INPUTS = 6 };

// The inputs are parameters named "0", "1", and so on.
typedef struct {
    const char *name;
    Op op;
    Shape inputs[MAX_CASE_INPUTS]; // up to the first of rank 0
    Attributes attributes;
    Mode mode;
    bool fixed[MAX_CASE_INPUTS]; // inputs that have no gradient; their values are positive
    bool has_kinks; // the op's slope jumps, so finite differences must take small steps
} OpCase;

extern const OpCase op_cases[];
extern const int op_case_count;

// Larger ones, which a card cuts into several tiles, strips of channels or shares of rows.
extern const OpCase tiled_cases[];
extern const int tiled_case_count;

// Returns the output. With `twice`, the op is applied two times and the results are added, so that
// the second backward step has to add to the first one's gradients.
NodeId op_case_build(const OpCase *op_case, bool twice, Graph *graph);
