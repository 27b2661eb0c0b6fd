// A checkpoint file: an .npz of named tensors, with a job's state in the entry state.json.
#pragma once

#include "base/json.h"
#include "nn/store.h"

typedef enum {
    CONTENTS_NONE,
    CONTENTS_VALUES,
    CONTENTS_TRAINING // the values and the optimisers' moments
} Contents;

bool checkpoint_save(const char *path, const cJSON *state, const Store *store, Contents contents,
                     Error *error);

// Reads the job's state, or returns NULL if any part of the file is damaged. The message does not
// name the file.
cJSON *checkpoint_load_state(const char *path, Error *error);

// Fills every tensor of the store.
bool checkpoint_load_store(const char *path, Store *store, Contents contents, Error *error);
