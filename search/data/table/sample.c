#include "search/data/table/sample.h"

#include "base/numbers.h"
#include "search/data/io/marks.h"
#include "search/data/table/preamble.h"
#include "search/data/table/times.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char delimiter_characters[] = {[DELIMITER_TAB] = '\t',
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
                            !time_parse(&(Calendar){.has_first_rules = true}, text, mark, &time);
    return resembles_number ? VALUE_NUMBER : kind;
}

typedef struct {
    double score; // the fraction of the fields that are numbers, plus a little if there are several
    int numbers, pairs;
} Trial;

static Trial try_delimiter(const char *line, char delimiter, bool sees_pairs) {
    Trial trial = {0};
    int cuts = 0, fields = 0;
    char field[sizeof(Phrase)], *end = field;
    for (bool quoted = false;; line++) {
        quoted ^= *line == '"';
        if (*line && (quoted || (*line != delimiter && (delimiter != ' ' || *line != '\t')))) {
            *end = *line;
            end += *line != '"';
            continue;
        }
        *end = '\0';
        char *text = line_trim(end = field);
        size_t name = sees_pairs ? marks_name_length(text) : 0;
        text = name ? line_trim(text + name + 1) : text;
        bool is_numeric = sample_kind(text, '.') == VALUE_NUMBER || is_number(text, ',');
        fields += text[0] != '\0';
        trial.numbers += is_numeric;
        trial.pairs += name && (is_numeric || !text[0]);
        if (!*line)
            break;
        cuts++;
    }
    trial.score = cuts && fields > (delimiter == ' ') ? 1e-3 + (double)trial.numbers / fields : 0;
    return trial;
}

// Reads the beginnings of the sample's last lines, which lie below any title.
static bool read_starts(Sample *sample, Stream *stream, Phrase starts[TRIAL_LINES], Error *error) {
    Lines lines = {stream};
    char *line = "";
    bool ok =
        stream_rewind(stream, error) && lines_skip(&lines, sample->dialect.skipped_lines, error);
    for (size_t count = 0, bytes = 0; ok && line && !has_enough((int)count, bytes);) {
        ok = lines_next(&lines, &line, error);
        if (ok && line && line[strspn(line, " \t,;|")]) {
            size_t length = strlen(line);
            line = sample->dialect.unwraps ? marks_unwrap(line, ',') : line;
            sample->has_wrappers |= strlen(line) < length;
            starts[count++ % TRIAL_LINES] = phrase_format("%.500s", line);
            bytes += length;
        }
    }
    lines_free(&lines);
    return ok;
}

// On a tie the order of the enum decides, since commas may be decimal commas, and spaces may follow
// another delimiter.
static bool find_dialect(Sample *sample, Stream *stream, const ReadOptions *options, Error *error) {
    Phrase starts[TRIAL_LINES] = {0};
    if (!read_starts(sample, stream, starts, error))
        return false;
    double highest = -1;
    for (Delimiter delimiter = DELIMITER_TAB; delimiter <= DELIMITER_SPACE; delimiter++) {
        Trial sum = {0};
        for (int i = 0; i < TRIAL_LINES; i++) {
            Trial trial = try_delimiter(starts[i].text, delimiter_characters[delimiter],
                                        !options->has_first_rules);
            sum = (Trial){sum.score + trial.score, sum.numbers + trial.numbers,
                          sum.pairs + trial.pairs};
        }
        bool is_better =
            sum.score > highest * (delimiter == DELIMITER_SPACE ? 1.5 : 1); // titles hold spaces
        if (options->delimiter ? delimiter == options->delimiter : is_better) {
            highest = sum.score;
            sample->delimiter = delimiter;
            sample->dialect.has_pairs = 2 * sum.pairs > sum.numbers && sum.numbers;
        }
    }
    sample->dialect.delimiter = delimiter_characters[sample->delimiter];
    return true;
}

// Copies texts into the pool, and adds their bytes to `total`.
static char **copy_texts(Pool *pool, char *const *texts, int count, size_t *total) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += strlen(texts[i]) + 1;
    char **copies = POOL_NEW(pool, char *, count), *text = POOL_NEW(pool, char, size);
    for (int i = 0; i < count; i++) {
        copies[i] = text;
        text = stpcpy(text, texts[i]) + 1;
    }
    *total += size;
    return copies;
}

static size_t keep_row(Sample *sample, const Rows *rows) {
    size_t size = 0;
    SampleRow *row = &sample->rows[sample->count++];
    *row = (SampleRow){copy_texts(&sample->pool, rows->fields, rows->count, &size), rows->count,
                       .line = rows->line};
    if (rows->dialect.has_pairs)
        row->names = copy_texts(&sample->pool, rows->names, rows->count, &size);
    return size;
}

static bool read_rows(Sample *sample, Stream *stream, Error *error) {
    Rows rows = {0};
    bool ok = rows_begin(&rows, stream, sample->dialect, error);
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
    *sample = (Sample){
        .mark = options->decimal == DECIMAL_COMMA ? ',' : '.',
        .dialect = {.skipped_lines = options->skip_rows, .unwraps = !options->has_first_rules}};
    bool seeks_preamble = !options->skip_rows && !options->has_first_rules;
    if ((seeks_preamble && !preamble_measure(stream, &sample->dialect.skipped_lines, error)) ||
        !find_dialect(sample, stream, options, error) || !read_rows(sample, stream, error) ||
        (!options->decimal && !find_mark(sample, error)))
        return false;
    for (SampleRow *row = sample->rows; row < sample->rows + sample->count; row++)
        for (int i = 0; i < row->count; i++) {
            ValueKind kind = sample_kind(row->fields[i], sample->mark);
            row->numbers += kind == VALUE_NUMBER;
            row->words += kind == VALUE_WORD;
        }
    return sample->count || FAIL(error, "it is empty: no line%s holds a case",
                                 options->skip_rows ? " below data.skip_rows" : "");
}

const char *sample_field(const SampleRow *row, int column) {
    return row && column < row->count ? row->fields[column] : "";
}

bool sample_has_fractions(const Sample *sample, int column) {
    double number;
    for (int r = sample->first; r < sample->count; r++)
        if (value_parse_double(sample_field(&sample->rows[r], column), sample->mark, &number) &&
            number != floor(number))
            return true;
    return false;
}

void sample_free(Sample *sample) {
    pool_free(&sample->pool);
}
