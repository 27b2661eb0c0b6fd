#include "search/data/formats/joined.h"

#include "base/numbers.h"
#include "search/data/reader/matching.h"
#include "search/data/recording/log.h"
#include "search/data/recording/resample.h"
#include "search/data/table/names.h"
#include "search/data/table/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_JOINED = 256, SMALL_BYTES = 2048 }; // a smaller file that is no log describes the others

static const File *end_of(const Files *files) {
    return files->items + files->count;
}

// Lists what the files in the folder of `first` are called. Returns false if two are called alike.
static bool list_sensors(const Files *files, const File *first, bool drops_digits, Labels *names) {
    int count = 0;
    for (const File *file = first; file < end_of(files) && count == names->count; file++)
        if (files_are_siblings(file, first)) {
            labels_intern(names, file_sensor(file, drops_digits).text);
            count++;
        }
    return count == names->count && count <= MAX_JOINED;
}

bool joined_are_sensors(const Files *files) {
    const File *first = files->items, *other = first;
    Labels names = {0}, others = {0};
    bool are_sensors = first->depth >= 2 && list_sensors(files, first, true, &names);
    while (other < end_of(files) &&
           (files_are_siblings(other, first) || other->depth != first->depth))
        other++;
    are_sensors = are_sensors && names.count > 1 && other < end_of(files) &&
                  list_sensors(files, other, true, &others) && others.count == names.count &&
                  !labels_first_unknown(&others, &names);
    labels_free(&names);
    labels_free(&others);
    return are_sensors;
}

// Returns a reader that takes a table as plain values, and says nothing. It needs no release.
static Reader stand_in_for(const Reader *reader, const File *file) {
    Reader stand_in = {.request.options = reader->request.options,
                       .task = reader->task,
                       .file = file,
                       .is_described = true};
    stand_in.request.options.channels = stand_in.request.options.label = (Names){0};
    stand_in.request.options.group = NULL;
    return stand_in;
}

// Returns 0 if the file is no table.
static size_t count_rows(const Reader *reader, const File *file) {
    Error ignored;
    Stream stream;
    Table table = {0};
    Reader stand_in = stand_in_for(reader, file);
    size_t rows = 0;
    bool ok = reader_open_text(reader, &stream, file->path, &ignored) &&
              table_open(&table, &stand_in, &stream, &ignored);
    while (ok && (ok = table_next(&table, &ignored)) && table.rows.count)
        rows++;
    table_free(&table);
    stream_close(&stream);
    return ok ? rows : 0;
}

// The files could not also follow each other if two of them have over half of the rows each.
bool joined_share_labels(Reader *reader) {
    const Files *files = &reader->files;
    return reader->listed.count && !reader->request.options.id && files->count >= 2 &&
           files->count <= MAX_JOINED && files_are_siblings(files->items, end_of(files) - 1) &&
           2 * count_rows(reader, &files->items[0]) > reader->listed.count &&
           2 * count_rows(reader, &files->items[1]) > reader->listed.count;
}

static Phrase sensor_of(const Reader *reader, const File *file) {
    return file_sensor(file, reader->labelling != LABELS_INSIDE);
}

// True if one of the wanted channels may be in the file. A channel's name begins with its sensor's.
static bool is_wanted(const File *file, const void *state) {
    const Reader *reader = state;
    Names wanted = reader->request.options.channels;
    Phrase sensor = sensor_of(reader, file);
    for (int c = 0; c < wanted.count; c++)
        if (name_matches(
                sensor.text,
                phrase_format("%.*s", (int)strcspn(wanted.items[c], "."), wanted.items[c]).text) ||
            strncmp(wanted.items[c], sensor.text, strlen(sensor.text)) == 0)
            return true;
    return false;
}

static bool is_at_depth(const File *file, const void *depth) {
    return file->depth == *(const int *)depth;
}

void joined_keep_sensors(Reader *reader) {
    Files *files = &reader->files;
    bool is_any_wanted = false;
    for (const File *file = files->items; file < end_of(files) && !is_any_wanted; file++)
        is_any_wanted = is_wanted(file, reader);
    int depth = files->items[0].depth;
    files->passed_over += is_any_wanted ? files_keep(files, is_wanted, reader)
                                        : files_keep(files, is_at_depth, &depth);
}

static int count_siblings(const Reader *reader) {
    int count = 1;
    while (reader->file + count < end_of(&reader->files) &&
           files_are_siblings(reader->file, reader->file + count))
        count++;
    return count;
}

static bool is_small(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_size < SMALL_BYTES;
}

// Reads the current file into `part`, which stays empty if the file only describes the recording.
static bool gather(Reader *reader, Recording *part, Error *error) {
    Names channels = reader->request.options.channels;
    bool is_needed = is_wanted(reader->file, reader);
    if (reader->is_described && channels.count && !is_needed)
        return true;
    Stream stream;
    reader->request.options.channels = (Names){0};
    reader->gathered = part;
    bool ok = reader_open_text(reader, &stream, reader->file->path, error) &&
              (read_table(reader, &stream, error) || FAIL_IN(error, "%s", reader->file->path));
    stream_close(&stream);
    reader->gathered = NULL;
    reader->request.options.channels = channels;
    if ((ok && part->count > 1) || is_needed || !is_small(reader->file->path))
        return ok;
    recording_free(part);
    reader->files.passed_over++;
    return true;
}

bool joined_read_sensors(Reader *reader, int *count, Error *error) {
    const File *first = reader->file;
    *count = count_siblings(reader);
    Recording *parts = NEW(Recording, *count), joined = {0};
    bool ok = true;
    int used = 0;
    for (int i = 0; ok && i < *count; i++) {
        reader->file = first + i;
        reader->mutes_notes = used > 0;
        ok = gather(reader, &parts[used], error);
        used += parts[used].names.count > 0;
    }
    reader->mutes_notes = false;
    reader->file = first;
    reader_decide(
        reader,
        "the files of a folder are one recording, side by side; data.group: file keeps them apart");
    ok = ok && (((used || FAIL(error, "none of its files is a log")) &&
                 resample_join(&joined, parts, used, &reader->request.options, error) &&
                 log_cut_recording(reader, &joined, error)) ||
                FAIL_IN(error, "%s", first->group[0] ? first->group : "."));
    for (int i = 0; i < *count; i++)
        recording_free(&parts[i]);
    recording_free(&joined);
    free(parts);
    return ok;
}

typedef struct {
    const File *file;
    Stream stream;
    Table table;
} Channel;

static bool open_channel(Channel *channel, Reader *reader, Error *error) {
    Reader stand_in = stand_in_for(reader, channel->file);
    if (!reader_open_text(reader, &channel->stream, channel->file->path, error))
        return false;
    if (!table_open(&channel->table, &stand_in, &channel->stream, error))
        return FAIL_IN(error, "%s", channel->file->path);
    columns_finish(&channel->table, &stand_in);
    return true;
}

// Reads the next row of every file. The first file's `rows.count` is 0 at the end.
static bool read_rows(Channel *channels, int count, float *values, Error *error) {
    const Table *first = &channels[0].table;
    for (int c = 0; c < count; c++) {
        Table *table = &channels[c].table;
        bool ok = table_next(table, error) &&
                  ((table->value_count == first->value_count &&
                    !table->rows.count == !first->rows.count) ||
                   FAIL(error, "it needs as many rows, and as many values in each, as %s",
                        channels[0].file->path)) &&
                  (!table->rows.count ||
                   table_read_values(table, values + (size_t)c * first->value_count, error));
        if (!ok)
            return FAIL_IN(error, "%s", channels[c].file->path);
    }
    return true;
}

// If the folder has the subjects of several parts, they go with the labels as subject_test.txt does
// with y_test.txt.
static const char *find_subjects(Files *files, const char *labels) {
    char *folder = path_folder(labels);
    Phrase twin = phrase_format("subject?(s)%s", strrchr(basename(labels), '_') ?: ".txt");
    const char *found =
        files_find_in(files, folder, twin.text) ?: files_find_in(files, folder, SUBJECT_FILES);
    free(folder);
    return found;
}

// Reads the subject of each case from the file that lies beside the labels, if there is one.
static bool read_subjects(Reader *reader, size_t *count, Error *error) {
    const Request *request = &reader->request;
    const char *path = request->label_paths.count
                           ? find_subjects(&reader->files, request->label_paths.items[0])
                           : NULL;
    if (!path || option_is(reader->learnt.group, "none"))
        return !request->options.group || request->model ||
               FAIL(error,
                    "data.group needs a file named like subject_train.txt beside the labels");
    Stream stream;
    Lines lines = {&stream};
    bool ok = reader_open_text(reader, &stream, path, error);
    for (char *line; ok && (ok = lines_next_content(&lines, &line, error)) && line;) {
        int group = NO_GROUP;
        if (*count == 0 && name_is_subject(line))
            continue;
        ok = reader_group(reader, line, &group, error) || FAIL_IN(error, "line %ld", lines.number);
        APPEND(reader->listed_groups, *count, group);
    }
    lines_free(&lines);
    stream_close(&stream);
    reader->request.options.group = reader->request.options.group ?: "subject";
    reader_decide(reader, "groups in %s", basename(path));
    return (ok &&
            (*count == reader->listed.count ||
             FAIL(error, "there are %zu subjects but %zu labels", *count, reader->listed.count))) ||
           FAIL_IN(error, "%s", path);
}

static bool read_cases(Reader *reader, Channel *channels, int count, Error *error) {
    Shape shape = SHAPE(count, channels[0].table.value_count);
    Floats floats = {0};
    bool ok = (reader_expect(reader, 0, shape, error) &&
               floats_reserve(&floats, shape_count(shape), error)) ||
              FAIL_IN(error, "%s", reader->file->path);
    for (long row = 1; ok && (ok = read_rows(channels, count, floats.values, error)) &&
                       channels[0].table.rows.count;
         row++)
        ok = reader_emit(reader, case_of(floats.values, shape, AXES_CHANNELS_FIRST, row), error) ||
             FAIL_IN(error, "line %ld", channels[0].table.rows.line) ||
             reader_skip_case(reader, row, NULL, error) || FAIL_IN(error, "%s", reader->file->path);
    free(floats.values);
    return ok;
}

bool joined_read_channels(Reader *reader, int *count, Error *error) {
    *count = (int)(end_of(&reader->files) - reader->file);
    Labels names = {0};
    for (int i = 0; i < *count; i++)
        matching_add(&names, sensor_of(reader, reader->file + i).text);
    reader_note(reader, "a table for each channel");
    int used = 0, *places = matching_place_channels(reader, &names, &used, error);
    labels_free(&names);
    if (!places)
        return FAIL_IN(error, "%s", reader->request.paths.items[0]);
    Channel *channels = NEW(Channel, used);
    size_t subjects = 0;
    bool ok = read_subjects(reader, &subjects, error);
    for (int c = 0; ok && c < used; c++) {
        channels[c].file = reader->file + places[c];
        ok = open_channel(&channels[c], reader, error);
    }
    ok = ok && read_cases(reader, channels, used, error);
    for (int c = 0; c < used; c++) {
        table_free(&channels[c].table);
        stream_close(&channels[c].stream);
    }
    free(reader->listed_groups);
    reader->listed_groups = NULL;
    free(channels);
    free(places);
    return ok;
}
