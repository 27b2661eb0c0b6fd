// An Arch as JSON, in the form that `space.cells` has in a config.
#pragma once

#include "base/json.h"
#include "search/space/arch.h"

// Why a tree was refused, and at which item, so that a config's reader can name the line.
typedef struct {
    Error *error;
    const cJSON *item;
} Fault;

#define FAULT(fault, at, ...) ((fault)->item = (at), FAIL((fault)->error, __VA_ARGS__))

// Adds `input`, `cells` and `head` to an object.
void arch_to_json(const Arch *arch, cJSON *object);

// Reads `cells` and `head` into an Arch that has its input, task and outputs.
bool arch_from_json(Arch *arch, const cJSON *object, Error *error);

// A step that names a kind takes its candidates from `kinds`, which may be NULL.
bool arch_read_cells(Arch *arch, const cJSON *cells, const Ensemble *kinds, Fault *fault);

// These two convert an ensemble to and from a list of names, or a single name.
cJSON *ensemble_to_json(const Ensemble *ensemble);
bool ensemble_from_json(Ensemble *ensemble, Kind kind, const cJSON *json, Fault *fault);

// These two convert a shape to and from a list of up to `most` positive numbers. A single number is
// also read.
cJSON *shape_to_json(Shape shape);
bool shape_from_json(Shape *shape, const cJSON *json, int most);
