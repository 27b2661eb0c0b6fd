// The files that a list of paths, patterns and folders stands for.
#pragma once

#include "base/memory.h"
#include "search/data/reader/options.h"

#define TRAINING_NAMES "train?(ing)"
#define PART_NAMES "@(" TRAINING_NAMES "|test?(ing)|val?(id?(ation)))"

typedef struct {
    const char *path;
    const char *folder; // the name of the first folder below the given one, or else of its own
    const char *group;  // with `group: file`, its path or that of its recording's folder
    int depth;          // how many folders lie between it and the given one
    const char *listed_group; // if a list of files has a column for data.group; else NULL
} File;

// A zeroed Files is empty.
typedef struct {
    File *items;
    int count;
    int passed_over;            // the number of other files that were left out
    int unread_pictures;        // the pictures that were left out for their format
    const char *unread_picture; // the first of them
    bool are_in_one_folder;     // which was given, and not a pattern or a list
    size_t shared_length;       // the length of the folder prefix that all paths share
    Pool pool;
} Files;

// Keeps the list's order. Matches of a pattern and the content of a folder are sorted by their
// bytes, and hidden files are left out. Release the result also after a failure.
bool files_expand(Files *files, Names paths, bool has_first_rules, Error *error);

// Returns the path of the one file in a folder that matches a pattern, or NULL. It lasts as long as
// `files`.
const char *files_find_in(Files *files, const char *folder, const char *pattern);

// Leaves out the files for which `is_kept` is false, and returns their number.
int files_keep(Files *files, bool (*is_kept)(const File *file, const void *state),
               const void *state);

// These return the file's name without its extension, and up to its first dot.
Phrase file_stem(const File *file);
Phrase file_class(const File *file);

// Returns what a file is called among those of other sensors or channels: its stem without the name
// of a part, as in "acc_x" for acc_x_train.txt. `drops_digits` also removes the recording's number.
Phrase file_sensor(const File *file, bool drops_digits);

// True if both files lie directly in the same folder.
bool files_are_siblings(const File *a, const File *b);

// True if the text matches an extended pattern of the shell, in upper or lower case.
bool name_matches(const char *name, const char *pattern);

// True if both paths lead to the same file.
bool files_are_one(const char *a, const char *b);

// Returns a file that is in both lists, or NULL.
const char *files_find_shared(const Files *a, const Files *b);

void files_free(Files *files);
