// Tables that are read side by side: the sensors of a recording, or the channels of many cases.
#pragma once

#include "search/data/reader/emit.h"

// The files that lie beside those of the channels.
#define LABEL_FILES "@(y_" PART_NAMES "|?(*_)label?(s)?(_" PART_NAMES ")).@(txt|csv|tsv)?(.gz)"
#define SUBJECT_FILES "?(*_)subject?(s)?(_" PART_NAMES ").@(txt|csv|tsv)?(.gz)"

// True if the first two recordings are folders with the same several files, such as acc and gyro.
bool joined_are_sensors(const Files *files);

// True if the files lie in one folder, and seem to have a row for each of the listed labels.
bool joined_share_labels(Reader *reader);

// Leaves out the files that are none of the sensors.
void joined_keep_sensors(Reader *reader);

// Each reads the reader's current file with those that follow it in its folder, and gives their
// number. Messages name the file.
bool joined_read_sensors(Reader *reader, int *count, Error *error);
bool joined_read_channels(Reader *reader, int *count, Error *error);
