// What a reader does for a format: it takes labels, groups and notes, and passes each case on.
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

// As labels_add, but a number with a fraction is a class if the user has said so.
bool reader_add_label(Reader *reader, Labels *labels, const char *text, int *id, Error *error);

// A label's id. Numbers are spelled one way unless `verbatim`.
bool reader_label(Reader *reader, const char *text, bool verbatim, int *id, Error *error);

// Sets a case's label or target, if it is wanted, from text in which ? means that it is missing.
bool reader_annotate(Reader *reader, Case *item, const char *text, Error *error);

// The same for the name of a folder, which as a class is taken exactly as it is spelled.
bool reader_annotate_name(Reader *reader, Case *item, const char *name, Error *error);

// Adds `case_targets` to those that are stored apart.
void reader_list_targets(Reader *reader);

// Gives a case the next of the labels or targets that are stored apart, which belong to `things`.
bool reader_take_label(Reader *reader, const char *things, Case *item, Error *error);

bool reader_group(Reader *reader, const char *text, int *id, Error *error);

// Fails if that many cases are over the limits, or are to be kept and cannot fit in memory.
bool reader_expect(const Reader *reader, double count, Shape shape, Error *error);

// Adds to the notes, but only for the first file.
PRINTF_LIKE(2) void reader_note(Reader *reader, const char *format, ...);

// A case without a label or a group.
Case case_of(float *values, Shape shape, Axes axes, long row);

bool reader_emit(Reader *reader, Case item, Error *error);
