// The files that a list of paths, patterns and folders stands for.
#pragma once

#include "base/memory.h"
#include "search/data/reader/options.h"

typedef struct {
    const char *path;
    const char *folder; // the name of its folder: for an image, the class
} File;

// A zeroed Files is empty.
typedef struct {
    File *items;
    int count;
    int passed_over;      // the number of other files that were skipped among images
    size_t shared_length; // the length of the folder prefix that all paths share
    Pool pool;
} Files;

// Keeps the list's order. Matches of a pattern and the content of a folder are sorted by their
// bytes, and hidden files are left out. Release the result also after a failure.
bool files_expand(Files *files, Names paths, Error *error);

// True if both paths lead to the same file.
bool files_are_one(const char *a, const char *b);

// Returns a file that is in both lists, or NULL.
const char *files_find_shared(const Files *a, const Files *b);

void files_free(Files *files);
