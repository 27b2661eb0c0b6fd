#include "search/data/io/lines.h"

#include "base/numbers.h"
#include "search/data/io/limits.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK = 1 << 16 };

// Reads at least as much as is held, so that a long line is scanned only a few times.
static bool refill(Lines *lines, Error *error) {
    size_t held = lines->end - lines->start, wanted = MAX(held, CHUNK), got;
    if (held >= MAX_LINE_BYTES)
        return FAIL(error, "line %ld is longer than %d MiB", lines->number + 1,
                    MAX_LINE_BYTES >> 20);
    if (!lines->buffer || held + wanted >= lines->capacity) {
        char *buffer = realloc(lines->buffer, 2 * wanted + LINE_SLACK);
        if (!buffer)
            return FAIL(error, "not enough memory for line %ld", lines->number + 1);
        lines->buffer = buffer;
        lines->capacity = 2 * wanted + 1;
    }
    memmove(lines->buffer, lines->buffer + lines->start, held);
    bool is_first = lines->stream->position == 0;
    if (!stream_read(lines->stream, lines->buffer + held, wanted, &got, error))
        return false;
    lines->end = held + got;
    lines->buffer[lines->end] = '\0';
    lines->start = is_first && strncmp(lines->buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    lines->at_end = got < wanted;
    return true;
}

bool lines_next(Lines *lines, char **line, Error *error) {
    size_t stop = 0;
    for (;;) {
        if (lines->buffer)
            stop = lines->start + strcspn(lines->buffer + lines->start, "\r\n");
        if (lines->buffer && (stop + 1 < lines->end || lines->at_end)) // so a CRLF is never split
            break;
        if (!refill(lines, error))
            return false;
    }
    char *ending = lines->buffer + stop;
    if (stop < lines->end && *ending == '\0')
        return FAIL(
            error,
            "line %ld holds a NUL byte, so the file is damaged, not text, or needs data.encoding",
            lines->number + 1);
    *line = lines->start < lines->end ? lines->buffer + lines->start : NULL;
    lines->number += *line != NULL;
    lines->is_unended = stop == lines->end;
    lines->start = MIN(lines->end, stop + (ending[0] == '\r' && ending[1] == '\n' ? 2 : 1));
    *ending = '\0';
    return true;
}

bool lines_skip(Lines *lines, int count, Error *error) {
    for (char *line = ""; line && count > 0; count--)
        if (!lines_next(lines, &line, error))
            return false;
    return true;
}

bool lines_next_content(Lines *lines, char **line, Error *error) {
    while (lines_next(lines, line, error)) {
        if (*line)
            *line = line_trim(*line);
        if (!*line || !strchr("#%", **line)) // strchr also matches an empty line's NUL
            return true;
    }
    return false;
}

void lines_free(Lines *lines) {
    free(lines->buffer);
}

char *line_trim(char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    return text;
}
