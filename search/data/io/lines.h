// A stream's lines of text, ended by LF, CRLF or CR, and without a byte-order mark.
#pragma once

#include "search/data/io/stream.h"

enum { LINE_SLACK = 4 }; // bytes that can safely be read from any position in a line

// Initialise it as {stream}, with the stream at its first byte.
typedef struct {
    Stream *stream;
    long number; // the number of the last line returned, from 1
    char *buffer;
    size_t start, end, capacity; // the bytes from start to end are yet to be given
    bool at_end;
    bool is_unended; // no line end followed the last line returned, so it may have been cut
} Lines;

// The line is NULL at the end. It may be changed, and lasts until the next call.
bool lines_next(Lines *lines, char **line, Error *error);

bool lines_skip(Lines *lines, int count, Error *error);

// Like lines_next, but trims the line, and skips empty lines and comments, which start with # or %.
bool lines_next_content(Lines *lines, char **line, Error *error);

void lines_free(Lines *lines);

// Cuts off spaces and tabs at both ends.
char *line_trim(char *text);
