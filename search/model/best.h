// The content of best.json, read back.
#pragma once

#include "base/file.h"
#include "search/space/arch_json.h"

// A zeroed one is empty.
typedef struct {
    cJSON *json;
    const cJSON *outputs; // the names of the classes, or of the targets
    int count;
    int graphs[MAX_ENSEMBLE]; // their ids
    Arch archs[MAX_ENSEMBLE];
} Best;

// Release it also after a failure.
bool best_parse(Best *best, Bytes best_json, Error *error);

// Adds a list of networks to an empty Best. `json` is the object that names their outputs.
bool best_read_networks(Best *best, const cJSON *json, const cJSON *list, Error *error);

void best_free(Best *best);
