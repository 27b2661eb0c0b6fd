// A table with a row for each time step.
#include "base/numbers.h"
#include "search/data/recording/log.h"
#include "search/data/table/names.h"
#include "search/data/table/table.h"
#include "search/data/table/times.h"

#include <stdlib.h>

enum { KEY_COLUMNS = 3 }; // the group, the id, and a column by which the rows alternate

typedef struct {
    Table *table;
    Reader *reader;
    Log log;
    Moment moment;
    Calendar calendar;
    double wrapped; // what a counter has lost by wrapping around
    int key_columns[KEY_COLUMNS];
    char *key_texts[KEY_COLUMNS]; // as they stand in the current row
    Labels keys;                  // of the tracks from 1 on
    Pool ids;
} Walk;

static const char *field_of(const Table *table, int column) {
    return column == NO_COLUMN ? NULL : table->rows.fields[column];
}

static bool has_new_key(Walk *walk) {
    bool is_new = false;
    for (int k = 0; k < KEY_COLUMNS; k++) {
        const char *text = field_of(walk->table, walk->key_columns[k]);
        if (!text || (walk->key_texts[k] && text_equal(text, walk->key_texts[k])))
            continue;
        free(walk->key_texts[k]);
        walk->key_texts[k] = text_format("%s", text);
        is_new = true;
    }
    return is_new;
}

static bool find_track(Walk *walk, Error *error) {
    const Table *table = walk->table;
    const char *group = field_of(table, table->group), *id = field_of(table, table->id);
    Track track = {NO_GROUP};
    if (group && !reader_group(walk->reader, group, &track.group, error))
        return false;
    if (id && !id[0])
        return FAIL(error, "the id is missing");
    Phrase key = phrase_format("%d %.200s\n%.200s", track.group, labels_spell(id ?: "").text,
                               labels_spell(field_of(table, table->track) ?: "").text);
    int known = walk->keys.count, last = walk->moment.track;
    walk->moment.track = 1 + labels_intern(&walk->keys, key.text);
    if (walk->keys.count > known) {
        track.id = id ? pool_adopt(&walk->ids, text_format("%s", id)) : NULL;
        log_add_track(&walk->log, track);
        return true;
    }
    return !id || walk->moment.track == last || table->track != NO_COLUMN ||
           FAIL(error,
                "the id '%.40s' comes again after other rows; sort the rows by id and time, or "
                "name the column that tells them apart in data.group",
                id);
}

static bool read_time(Walk *walk, Error *error) {
    const Table *table = walk->table;
    const char *text = table->rows.fields[table->time];
    double time, before = walk->moment.time - walk->wrapped;
    if (!table_read_time(table, &walk->calendar, text, &time, error))
        return false;
    // A counter of 8 or 16 bits goes on at 0 without a break.
    if (time == 0 && (before == 255 || before == 65535) && !table->has_first_rules)
        walk->wrapped += before + 1;
    walk->moment.time = time + walk->wrapped;
    return true;
}

static bool read_label(Walk *walk, Error *error) {
    const Table *table = walk->table;
    if (walk->reader->task->has_targets)
        return table_read_targets(table, walk->log.step + table->value_count, error);
    const char *text = label_with_point(table->rows.fields[table->label], table->sample.mark);
    return log_label(&walk->log, text, error) || FAIL_IN(error, "line %ld", table->rows.line);
}

static bool read_step(Walk *walk, Error *error) {
    const Table *table = walk->table;
    walk->moment.row++;
    walk->moment.line = table->rows.line;
    walk->moment.piece = table->strays.piece;
    if ((has_new_key(walk) && !find_track(walk, error)) ||
        (table->time != NO_COLUMN && !read_time(walk, error)))
        return FAIL_IN(error, "line %ld", table->rows.line);
    return table_read_values(table, walk->log.step, error) &&
           (!walk->log.form.has_labels || read_label(walk, error)) &&
           log_add(&walk->log, walk->moment, error);
}

// Clock times are read as seconds. A number's unit may stand in its column's name.
static double unit_of_time(const Table *table) {
    const Sample *sample = &table->sample;
    if (table->time == NO_COLUMN)
        return 0;
    const char *text = sample_field(&sample->rows[sample->first], table->time);
    double number;
    return value_parse_double(text, sample->mark, &number)
               ? name_time_unit(column_name(table, table->time))
               : 1;
}

bool read_log(Table *table, Reader *reader, Error *error) {
    const Sample *sample = &table->sample;
    // With withheld groups, the sample may hold none of the rows that count.
    bool withholds = reader->request.withheld && table->group != NO_COLUMN;
    LogForm form = {.channels = table->value_count,
                    .has_labels = table->label != NO_COLUMN && reader_needs_labels(reader),
                    .has_times = table->time != NO_COLUMN,
                    .unit = unit_of_time(table),
                    .mixes_tracks = table->track != NO_COLUMN,
                    .first_steps =
                        withholds || table->track != NO_COLUMN ? 0 : sample->count - sample->first};
    Walk walk = {table, reader, .key_columns = {table->group, table->id, table->track}};
    bool ok = log_begin(&walk.log, reader, form, error);
    while (ok && (ok = table_next(table, error)) && table->rows.count)
        ok = read_step(&walk, error);
    ok = log_finish(&walk.log, ok, error);
    for (int k = 0; k < KEY_COLUMNS; k++)
        free(walk.key_texts[k]);
    labels_free(&walk.keys);
    pool_free(&walk.ids);
    return ok;
}
