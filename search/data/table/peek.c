// A first look at a table, to tell whether it has labels of its own.
#include "base/numbers.h"
#include "search/data/io/marks.h"
#include "search/data/table/table.h"

#include <math.h>
#include <strings.h>

typedef struct {
    int words, fractions, changes, distinct;
} Variety;

static Variety variety_of(const Sample *sample, int column) {
    Variety variety = {0};
    Labels seen = {0};
    for (int r = sample->first, last = 0; r < sample->count; r++) {
        const char *text = sample_field(&sample->rows[r], column);
        float value;
        variety.fractions +=
            value_parse(text, sample->mark, &value) == VALUE_NUMBER && value != floorf(value);
        variety.words += sample_kind(text, sample->mark) == VALUE_WORD && !marks_hide_number(text);
        int id = labels_intern(&seen, text);
        variety.changes += id != last;
        last = id;
    }
    variety.distinct = seen.count;
    labels_free(&seen);
    return variety;
}

// Whole numbers that keep changing are a channel if the rows are time steps, or if the next column
// is much the same.
static bool may_be_label(const Table *table, int column, int neighbour, bool is_log) {
    const Sample *sample = &table->sample;
    int rows = sample->count - sample->first;
    Variety own = variety_of(sample, column), next = variety_of(sample, neighbour);
    bool is_like_next =
        !next.fractions && 2 * MIN(own.distinct, next.distinct) >= MAX(own.distinct, next.distinct);
    float start, end;
    value_parse(sample_field(&sample->rows[sample->first], column), sample->mark, &start);
    value_parse(sample_field(&sample->rows[sample->count - 1], column), sample->mark, &end);
    is_log |= own.distinct == rows && end - start > (float)(2 * rows); // the column is a clock
    return 2 * own.words > rows ||
           (!own.fractions && !(4 * own.changes > rows && (is_log || is_like_next)));
}

static bool has_labels(const Table *table, const ReadOptions *options) {
    int first = columns_open_end(table, false), last = columns_open_end(table, true);
    bool is_log = options->window || options->id || table->time != NO_COLUMN;
    if (table->label != NO_COLUMN || first == NO_COLUMN || (first == last && !table->value_count))
        return table->label != NO_COLUMN;
    return may_be_label(table, first, MIN(first + 1, last), is_log) ||
           may_be_label(table, last, MAX(last - 1, first), is_log);
}

Glimpse table_peek(const Reader *reader, Stream *stream) {
    const ReadOptions *options = &reader->request.options;
    Reader stand_in = {.request.options = *options, .task = reader->task};
    stand_in.request.options.label = (Names){0};
    stand_in.request.options.arrangement = FILES_ARE_RECORDINGS;
    Table table;
    Error ignored;
    bool ok = table_open(&table, &stand_in, stream, &ignored);
    const Sample *sample = &table.sample;
    Glimpse glimpse = {.kind = CONTENT_TABLE,
                       .has_labels = ok ? has_labels(&table, options) : !options->channels.count,
                       .has_label_name = table.label != NO_COLUMN,
                       .width = ok ? columns_count(&table, USE_FREE) + table.value_count : 0,
                       .is_one_row = sample->is_whole && sample->count - sample->first == 1};
    for (int i = 0; options->label.count && i < sample->width; i++)
        glimpse.has_given_label |= strcasecmp(column_name(&table, i), options->label.items[0]) == 0;
    table_free(&table);
    reader_free(&stand_in);
    return glimpse;
}
