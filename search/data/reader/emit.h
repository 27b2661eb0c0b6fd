// The functions by which a format passes labels, groups, notes and cases to the reader.
#pragma once

#include "search/data/reader/reader.h"

// True if the labels in the file itself are wanted.
bool reader_needs_labels(const Reader *reader);

// Reports that the labels look like targets, and why. If the task was left to inference, this
// fails, so that the source is read again for a task that has targets.
bool reader_infer_targets(Reader *reader, const char *reason, Error *error);

// Fails if data.label lists several columns, and the task takes only one.
bool reader_check_label_columns(Reader *reader, Error *error);

// Says how many targets each case has, which must not change. `names` may be NULL.
bool reader_expect_targets(Reader *reader, size_t count, const char *const *names, Error *error);

// Fails unless the text is a finite number.
bool target_read(const char *text, char mark, float *target, Error *error);

// Like labels_add, but accepts a fractional number as a class if the user asked for classification.
bool reader_add_label(Reader *reader, Labels *labels, const char *text, int *id, Error *error);

// Finds or adds a label, and gives its id. Whole numbers are normalised unless `verbatim` is set.
bool reader_label(Reader *reader, const char *text, bool verbatim, int *id, Error *error);

// Sets a case's label or target, if it is wanted, from text in which ? means that it is missing.
bool reader_annotate(Reader *reader, Case *item, const char *text, Error *error);

// Like reader_annotate, for a folder's name. As a class, the name is taken exactly as it is
// spelled.
bool reader_annotate_name(Reader *reader, Case *item, const char *name, Error *error);

// Appends `case_targets` to the list of targets from a separate label file.
void reader_list_targets(Reader *reader);

// Gives a case the next label or targets from a separate label file. `things` is "cases" or "rows",
// for the message if the labels run out.
bool reader_take_label(Reader *reader, const char *things, Case *item, Error *error);

bool reader_group(Reader *reader, const char *text, int *id, Error *error);

// Fails if that many cases are over the limits, or are to be kept and cannot fit in memory.
bool reader_expect(const Reader *reader, double count, Shape shape, Error *error);

// Adds to the notes, but only for the first file.
PRINTF_LIKE(2) void reader_note(Reader *reader, const char *format, ...);

// Makes a case that has no label or group yet.
Case case_of(float *values, Shape shape, Axes axes, long row);

bool reader_emit(Reader *reader, Case item, Error *error);
