// The names of groups. With `group: file` they are paths, which people shorten.
#pragma once

#include "search/data/reader/reader.h"

// Returns a group's name. A path loses the leading folders that all of the source's files share.
const char *group_name(const Reader *reader, int id);

// The id of the one group that a word or its path stands for, or NO_GROUP.
int group_find(const Reader *reader, const char *word, const char *path);
