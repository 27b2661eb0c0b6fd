#include "search/data/table/preamble.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINES = 10000,
    MAX_BYTES = 1 << 20,
    SHORT_PREAMBLE = 128, // half of a sample
    KEPT_LINES = 4,       // for the header and a row of units
    RUN = 16              // so many lines of numbers in a row are the data
};

typedef struct {
    int delimiters;
    bool is_numeric; // it has more digits than letters
} LineKind;

static LineKind kind_of(const char *line, size_t *bytes) {
    int delimiters = 0, balance = 0;
    for (const unsigned char *c = (const unsigned char *)line; *c; c++, ++*bytes) {
        delimiters += *c == ',' || *c == ';' || *c == '\t' || *c == '|';
        balance += (isdigit(*c) != 0) - (isalpha(*c) != 0);
    }
    return (LineKind){delimiters, balance > 0 && !strchr("#%", *line)};
}

bool preamble_measure(Stream *stream, int *skipped_lines, Error *error) {
    Lines lines = {stream};
    LineKind *kinds = NULL;
    int count = 0, run = 0;
    size_t bytes = 0;
    char *line;
    bool ok = stream_rewind(stream, error);
    while (ok && run < RUN && count < MAX_LINES && bytes < MAX_BYTES &&
           (ok = lines_next(&lines, &line, error)) && line) {
        APPEND(kinds, count, kind_of(line, &bytes));
        bool continues = run && kinds[count - 1].delimiters == kinds[count - 2].delimiters;
        run = !kinds[count - 1].is_numeric ? 0 : continues ? run + 1 : 1;
    }
    // Earlier lines with as many fields as the data are rows with much text in them.
    int start = count - run, alike = 0;
    for (int i = 0; run && i < start - KEPT_LINES; i++)
        alike += kinds[i].delimiters && kinds[i].delimiters == kinds[start].delimiters;
    *skipped_lines =
        run == RUN && start > SHORT_PREAMBLE && 10 * alike < start ? start - KEPT_LINES : 0;
    free(kinds);
    lines_free(&lines);
    return ok;
}
