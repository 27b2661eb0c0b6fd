// The finished run that `nas tune` goes on from. Nothing in it is changed.
#pragma once

#include "cli/commands/command.h"

// It holds pointers into itself, so it must not be moved.
typedef struct {
    Folder folder;
    Workspace workspace; // its config and, if `has_data`, its cases as it had them
    bool has_data;       // they could be read again, and have not changed
    AugmentSet augment;  // what its model was trained with
    Pretrained pretrained;
    Pool pool;
} Original;

// Fills a zeroed Original, and finds out if `data` holds its own cases, wherever they now lie. No
// paths stand for those too. Release the original also after a failure.
bool original_open(Original *original, const char *root, const char *graph, Source data,
                   Error *error);

// Counts the cases of a split that the original has trained on, if it has its data.
int original_count_known(const Original *original, const Split *split);

// Returns one of the files that the original's data.train also stands for, or an empty phrase.
Phrase original_find_shared(const Original *original, const Files *files);

void original_free(Original *original);
