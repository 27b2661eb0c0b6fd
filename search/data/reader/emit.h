// The functions by which a format passes labels, groups, notes and cases to the reader.
#pragma once

#include "search/data/reader/reader.h"

// Opens a file of text, and decodes it if data.encoding is set. Close it also after a failure.
bool reader_open_text(const Reader *reader, Stream *stream, const char *path, Error *error);

// True if the labels in the file itself are wanted.
bool reader_needs_labels(const Reader *reader);

// Fails if a key is set that applies only to recordings or tables, for a file that holds cases.
bool reader_check_keys_for_cases(const Reader *reader, bool may_have_groups, Error *error);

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

// Appends `case_targets` to the list of targets from a separate label file.
void reader_list_targets(Reader *reader);

// Gives a case the next label or targets from a separate label file. `things` is "cases" or "rows",
// for the message if the labels run out.
bool reader_take_label(Reader *reader, const char *things, Case *item, Error *error);

bool reader_group(Reader *reader, const char *text, int *id, Error *error);

// Fails if that many cases are over the limits, or are to be kept and cannot fit in memory.
bool reader_expect(const Reader *reader, double count, Shape shape, Error *error);

// These add to the headline, and a line to the account, but only for the first file.
PRINTF_LIKE(2) void reader_note(Reader *reader, const char *format, ...);
PRINTF_LIKE(2) void reader_decide(Reader *reader, const char *format, ...);

// Makes a case that has no label or group yet.
Case case_of(float *values, Shape shape, Axes axes, long row);

bool reader_emit(Reader *reader, Case item, Error *error);

// Hands a row of a log to the request's `row_sink`.
bool reader_emit_row(Reader *reader, Case row, WindowRange nearest, Error *error);

// Call this when a case has failed with `error`. For predictions it warns, and hands on a case
// without values, so that the others keep their places. It fails if labels are wanted, or if most
// cases are unusable. `id` may be NULL.
bool reader_skip_case(Reader *reader, long row, const char *id, Error *error);

// The same for a file that has given no case. The message names the file already.
bool reader_skip_file(Reader *reader, Error *error);

// Fails if more than half of the cases so far were unusable.
bool reader_check_usable(const Reader *reader, Error *error);
