#include "search/data/table/sample.h"

#include "search/data/table/times.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char delimiter_characters[] = {[DELIMITER_TAB] = '\t',
                                     [DELIMITER_SEMICOLON] = ';',
                                     [DELIMITER_COMMA] = ',',
                                     [DELIMITER_BAR] = '|',
                                     [DELIMITER_SPACE] = ' '};

enum { MIN_ROWS = 8, TRIAL_LINES = 16 };

static bool has_enough(int rows, size_t bytes) {
    return rows == SAMPLE_ROWS || (rows >= MIN_ROWS && bytes > SAMPLE_BYTES);
}

static bool is_number(const char *text, char mark) {
    float value;
    return value_parse(text, mark, &value) == VALUE_NUMBER;
}

ValueKind sample_kind(const char *text, char mark) {
    float value;
    double time;
    ValueKind kind = value_parse(text, mark, &value);
    bool resembles_number = kind == VALUE_WORD && strpbrk(text, "0123456789") &&
                            !text[strspn(text, "0123456789+-.,'()%\u2212\u00a0\u202f")] &&
                            !time_parse(&(Calendar){0}, text, mark, &time);
    return resembles_number ? VALUE_NUMBER : kind;
}

// Scores a delimiter by the fraction of a line's fields that are numbers, plus a little if it
// splits the line at all.
static double try_delimiter(const char *line, char delimiter) {
    int cuts = 0, fields = 0, numbers = 0;
    char field[sizeof(Phrase)], *end = field;
    for (bool quoted = false;; line++) {
        quoted ^= *line == '"';
        if (*line && (quoted || (*line != delimiter && (delimiter != ' ' || *line != '\t')))) {
            *end = *line;
            end += *line != '"';
            continue;
        }
        *end = '\0';
        const char *text = line_trim(end = field);
        fields += text[0] != '\0';
        numbers += sample_kind(text, '.') == VALUE_NUMBER || is_number(text, ',');
        if (!*line)
            return cuts && fields > (delimiter == ' ') ? 1e-3 + (double)numbers / fields : 0;
        cuts++;
    }
}

// Chooses the delimiter from the sample's last lines, which lie below any title. On a tie the order
// of the enum decides, since commas may be decimal commas, and spaces may follow another delimiter.
static bool find_delimiter(Stream *stream, Delimiter *best, Error *error) {
    Phrase starts[TRIAL_LINES] = {0};
    Lines lines = {stream};
    char *line = "";
    bool ok = stream_rewind(stream, error);
    for (size_t count = 0, bytes = 0; ok && line && !has_enough((int)count, bytes);) {
        ok = lines_next(&lines, &line, error);
        if (ok && line && line[strspn(line, " \t,;|")]) {
            starts[count++ % TRIAL_LINES] = phrase_format("%.500s", line);
            bytes += strlen(line);
        }
    }
    lines_free(&lines);
    double highest = -1;
    for (Delimiter delimiter = DELIMITER_TAB; delimiter <= DELIMITER_SPACE; delimiter++) {
        double score = 0;
        for (int i = 0; i < TRIAL_LINES; i++)
            score += try_delimiter(starts[i].text, delimiter_characters[delimiter]);
        if (score > highest * (delimiter == DELIMITER_SPACE ? 1.5 : 1)) { // titles hold spaces
            highest = score;
            *best = delimiter;
        }
    }
    return ok;
}

static size_t keep_row(Sample *sample, const Rows *rows) {
    size_t size = 0;
    for (int i = 0; i < rows->count; i++)
        size += strlen(rows->fields[i]) + 1;
    char **fields = POOL_NEW(&sample->pool, char *, rows->count);
    char *text = POOL_NEW(&sample->pool, char, size);
    for (int i = 0; i < rows->count; i++) {
        fields[i] = text;
        text = stpcpy(text, rows->fields[i]) + 1;
    }
    sample->rows[sample->count++] = (SampleRow){fields, rows->count, .line = rows->line};
    return size;
}

static bool read_rows(Sample *sample, Stream *stream, Error *error) {
    Rows rows = {0};
    bool ok = rows_begin(&rows, stream, delimiter_characters[sample->delimiter], error);
    for (size_t bytes = 0; ok && !sample->is_whole && !has_enough(sample->count, bytes);) {
        ok = rows_next(&rows, error);
        sample->is_whole = rows.count == 0;
        if (ok && rows.count)
            bytes += keep_row(sample, &rows);
    }
    rows_free(&rows);
    return ok;
}

static bool is_digits(const char *text) {
    text += *text == '-';
    return *text && !text[strspn(text, "0123456789")];
}

// True if the mark could be a thousands separator, as in 1,234.
static bool may_mark_thousands(const char *text, char mark) {
    text += *text == '-';
    size_t digits = strspn(text, "0123456789");
    return digits >= 1 && digits <= 3 && text[0] != '0' && text[digits] == mark &&
           is_digits(text + digits + 1) && strlen(text + digits + 1) == 3;
}

// Counts of the numbers that contain a given mark, and of those where it could separate thousands.
typedef struct {
    long count, thousands;
    const char *ambiguous; // one of the latter that has a whole number above or below it
    long line;
} Marked;

static Marked count_marked(const Sample *sample, char mark) {
    Marked marked = {0};
    for (int r = 0; r < sample->count; r++) {
        const SampleRow *row = &sample->rows[r], *above = r ? row - 1 : NULL;
        const SampleRow *below = r + 1 < sample->count ? row + 1 : NULL;
        for (int i = 0; i < row->count; i++) {
            if (!strchr(row->fields[i], mark) || !is_number(row->fields[i], mark))
                continue;
            marked.count++;
            if (!may_mark_thousands(row->fields[i], mark))
                continue;
            marked.thousands++;
            if (!marked.ambiguous && ((r > 1 && is_digits(sample_field(above, i))) ||
                                      is_digits(sample_field(below, i)))) {
                marked.ambiguous = row->fields[i];
                marked.line = row->line;
            }
        }
    }
    return marked;
}

static bool find_mark(Sample *sample, Error *error) {
    char usual = sample->delimiter == DELIMITER_SEMICOLON ? ',' : '.';
    char unusual = usual == '.' ? ',' : '.';
    Marked other = count_marked(sample, unusual);
    sample->mark = other.count && other.count > count_marked(sample, usual).count ? unusual : usual;
    return sample->mark == usual || other.thousands < other.count || !other.ambiguous ||
           FAIL(error,
                "line %ld: '%s' may have a decimal mark or one for thousands; set data.decimal: "
                "%s, or save the numbers without marks for thousands",
                other.line, other.ambiguous, unusual == ',' ? "comma" : "point");
}

bool sample_read(Sample *sample, Stream *stream, const ReadOptions *options, Error *error) {
    *sample = (Sample){options->delimiter, options->decimal == DECIMAL_COMMA ? ',' : '.'};
    if ((!sample->delimiter && !find_delimiter(stream, &sample->delimiter, error)) ||
        !read_rows(sample, stream, error) || (!options->decimal && !find_mark(sample, error)))
        return false;
    for (SampleRow *row = sample->rows; row < sample->rows + sample->count; row++)
        for (int i = 0; i < row->count; i++) {
            ValueKind kind = sample_kind(row->fields[i], sample->mark);
            row->numbers += kind == VALUE_NUMBER;
            row->words += kind == VALUE_WORD;
        }
    return sample->count || FAIL(error, "it is empty: no line holds a case");
}

const char *sample_field(const SampleRow *row, int column) {
    return row && column < row->count ? row->fields[column] : "";
}

void sample_free(Sample *sample) {
    pool_free(&sample->pool);
}
