// Finds an unnamed label column, which must be the first or the last. A fraction rules an end out
// at once. If both hold whole numbers, all files are read, since the first rows often have a single
// class.
#include "base/numbers.h"
#include "search/data/io/value.h"
#include "search/data/table/table.h"

#include <math.h>

enum { MIN_STEPS = 32 }; // the fewest rows that show a column of a log to be a channel

typedef enum { END_FIRST, END_LAST, END_COUNT, END_UNCLEAR = END_COUNT, END_NEITHER } End;

static const char *const end_names[] = {"first", "last"};

typedef struct {
    Labels own, neighbours; // the distinct values in the column and in the one beside it
    long words, missing, rows;
    long changes; // from row to row
    float last;
    bool is_ruled_out;
} Evidence;

typedef struct {
    Reader *reader;
    bool may_be_missing;
    bool labels_last; // they stay the same for many rows, as in a log
    Evidence ends[END_COUNT];
} Survey;

static void collect(Labels *labels, const char *text) {
    Error ignored;
    int id;
    if (labels->count < MAX_CLASSES)
        labels_add(labels, text, &id, &ignored);
}

static void weigh(const Survey *survey, Evidence *end, char *text, char mark) {
    float value;
    ValueKind kind = value_parse(text, mark, &value);
    end->rows++;
    end->changes += kind == VALUE_NUMBER && value != end->last;
    end->last = value;
    end->words += kind == VALUE_WORD && !end->is_ruled_out && sample_kind(text, mark) == VALUE_WORD;
    if ((kind == VALUE_NUMBER && value != floorf(value)) || end->own.count == MAX_CLASSES)
        end->is_ruled_out = true;
    else if (!label_is_missing(text))
        collect(&end->own, label_with_point(text, mark));
    else
        end->missing += !survey->may_be_missing;
}

static bool has_words(const Evidence *end) {
    return !end->is_ruled_out && 2 * end->words > end->rows;
}

static bool is_settled(const Survey *survey) {
    const Evidence *first = &survey->ends[END_FIRST], *last = &survey->ends[END_LAST];
    if (first->is_ruled_out && last->is_ruled_out)
        return true;
    return first->rows >= SAMPLE_ROWS &&
           (first->is_ruled_out || last->is_ruled_out || has_words(first) || has_words(last));
}

static bool survey_rows(Survey *survey, Table *table, Error *error) {
    int first = columns_open_end(table, false), last = columns_open_end(table, true);
    while (first != NO_COLUMN && !is_settled(survey)) {
        if (!table_next(table, error))
            return false;
        if (table->rows.count == 0)
            break;
        char **fields = table->rows.fields;
        weigh(survey, &survey->ends[END_FIRST], fields[first], table->sample.mark);
        weigh(survey, &survey->ends[END_LAST], fields[last], table->sample.mark);
        collect(&survey->ends[END_FIRST].neighbours, fields[MIN(first + 1, last)]);
        collect(&survey->ends[END_LAST].neighbours, fields[MAX(last - 1, first)]);
    }
    return true;
}

// Surveys the remaining files too. Their errors are ignored here, and reported when they are read.
static void survey_later_files(Survey *survey) {
    Reader *reader = survey->reader;
    const File *end = reader->files.items + reader->files.count;
    for (const File *file = reader->file ? reader->file + 1 : end;
         file < end && !is_settled(survey); file++) {
        Error ignored;
        Stream stream;
        Table table = {0};
        if (reader_open_text(reader, &stream, file->path, &ignored) &&
            table_open(&table, reader, &stream, &ignored) && table.label == NO_COLUMN)
            survey_rows(survey, &table, &ignored);
        table_free(&table);
        stream_close(&stream);
    }
}

// Counts the distinct values that are classes of the model, minus those that are not.
static int count_known(const Evidence *end, const Preprocessing *model) {
    int balance = 0;
    for (int id = 0; id < end->own.count; id++)
        balance += labels_find(&model->classes, end->own.names[id]) >= 0 ? 1 : -1;
    return balance;
}

static bool is_out(const Evidence *end) {
    return end->is_ruled_out || 2 * end->missing > end->rows;
}

// True if the column holds words that hardly repeat, which are names of cases and not labels.
static bool has_names(const Evidence *end, const Preprocessing *model) {
    return has_words(end) && end->own.count > MANY_CLASSES && end->own.count > 0.9 * end->rows &&
           (!model || count_known(end, model) < 0);
}

// True if `end` looks more like the label than `other`. A label takes a few values, while a
// measurement takes one, or about as many as the column beside it.
static bool beats(const Evidence *end, const Evidence *other, const Preprocessing *model) {
    if (is_out(end) || is_out(other))
        return !is_out(end);
    if (has_names(end, model) != has_names(other, model))
        return has_names(other, model);
    if (has_words(end) != has_words(other))
        return has_words(end);
    if (!end->missing != !other->missing)
        return !end->missing;
    if (model)
        return count_known(end, model) > count_known(other, model);
    if (end->own.count < 2 || has_words(end))
        return false;
    return other->own.count < 2 || (2 * end->own.count <= other->own.count &&
                                    other->own.count <= 2 * other->neighbours.count);
}

static End judge(const Survey *survey) {
    const Evidence *ends = survey->ends;
    for (End end = END_FIRST; end < END_COUNT; end++)
        if (beats(&ends[end], &ends[!end], survey->reader->request.model))
            return end;
    return is_out(&ends[END_FIRST]) ? END_NEITHER : END_UNCLEAR;
}

// How many values the rows have beyond those that the model takes.
static long count_surplus(const Table *table, const Request *request) {
    Shape shape = request->model->shape;
    return columns_count(table, USE_FREE) -
           (options_cut_logs(&request->options) ? shape.dims[0] : (long)shape_count(shape));
}

// New cases may come without labels. Where their width does not tell, a column of classes does.
static End judge_new_cases(const Survey *survey, long surplus, End end) {
    const Request *request = &survey->reader->request;
    bool has_width = !request->model->any_length || options_cut_logs(&request->options);
    if (has_width && surplus == 1)
        return end;
    if (end >= END_COUNT)
        return END_NEITHER;
    const Evidence *found = &survey->ends[end];
    int known = count_known(found, request->model);
    if (surplus == 0) // no spare column, so it takes strong evidence to find a label
        return known >= 2 && known == found->own.count && survey->ends[!end].is_ruled_out &&
                       found->neighbours.count < known
                   ? end
                   : END_NEITHER;
    return known > 0 || has_words(found) ? end : END_NEITHER;
}

static bool run_survey(Table *table, Reader *reader, End given, End *end, Error *error) {
    const Request *request = &reader->request;
    long surplus = request->model ? count_surplus(table, request) : 0;
    Survey survey = {reader,
                     options_cut_logs(&request->options) ||
                         (request->model && request->skips_labels && !request->model->any_length),
                     table->is_log && !table->has_first_rules && table->track == NO_COLUMN};
    if (request->model && given < END_COUNT && request->skips_labels && surplus == 1 &&
        !(survey.labels_last &&
          sample_has_fractions(&table->sample, columns_open_end(table, given == END_LAST)))) {
        *end = given;
        return true;
    }
    bool ok = survey_rows(&survey, table, error);
    if (ok && (table->has_first_rules || !reader->is_described))
        survey_later_files(&survey);
    for (Evidence *each = survey.ends; each < survey.ends + END_COUNT; each++)
        each->is_ruled_out |=
            survey.labels_last && each->rows >= MIN_STEPS && 2 * each->changes > each->rows;
    *end = judge(&survey);
    // New cases may have been saved another way, but only if the given end cannot be the label.
    if (request->model && given < END_COUNT &&
        (*end == END_UNCLEAR ||
         (!is_out(&survey.ends[given]) && count_known(&survey.ends[given], request->model) > 0 &&
          survey.ends[given].own.count > 1)))
        *end = given;
    if (request->model && request->skips_labels)
        *end = judge_new_cases(&survey, surplus, *end);
    for (End each = END_FIRST; each < END_COUNT; each++) {
        labels_free(&survey.ends[each].own);
        labels_free(&survey.ends[each].neighbours);
    }
    return ok;
}

static bool choose_end(Table *table, Reader *reader, End *end, Error *error) {
    const Request *request = &reader->request;
    const char *wanted = reader->label_end              ? reader->label_end
                         : request->options.label.count ? request->options.label.items[0]
                                                        : request->label_end;
    End given = option_is(wanted, "first")  ? END_FIRST
                : option_is(wanted, "last") ? END_LAST
                                            : END_UNCLEAR;
    *end = columns_open_end(table, false) == columns_open_end(table, true) ? END_FIRST : given;
    if (!request->skips_labels && (reader->label_end || *end != given))
        return true;
    if (!run_survey(table, reader, given, end, error))
        return false;
    // The model stores data.label only if the survey could not have found the label by itself, so
    // that the model does not depend on how the table was saved.
    if (given < END_COUNT && *end == given && !reader->label_end &&
        !columns_name_other_label(table, columns_open_end(table, given == END_LAST)))
        reader->learnt.label = (Names){0};
    if (given < END_COUNT && !request->skips_labels && (!request->model || *end >= END_COUNT))
        *end = given;
    if (*end < END_COUNT)
        reader->label_end = end_names[*end];
    return true;
}

// Takes the target's column from data.label, since values alone cannot tell it from a measurement.
static bool place_target(Table *table, const Request *request, Error *error) {
    const ReadOptions *options = &request->options;
    if (!label_is_at_end(options))
        return request->skips_labels ||
               FAIL(error,
                    "no column is known to hold the target; set data.label to first, last, a "
                    "column's name or a list of them, or name their file in data.%s_labels",
                    part_names[request->part]);
    if (!request->model || !request->skips_labels || count_surplus(table, request) != 0) {
        table->label = columns_open_end(table, label_is(options, "last"));
        table->uses[table->label] = USE_OTHER;
    }
    return true;
}

bool survey_find_label(Table *table, Reader *reader, Stream *stream, Error *error) {
    const Request *request = &reader->request;
    if (table->label != NO_COLUMN || request->label_paths.count ||
        (request->skips_labels && table->value_count) || label_is(&request->options, "none"))
        return true;
    if (columns_open_end(table, false) == NO_COLUMN)
        return request->skips_labels || FAIL(error, "no column is left for the label");
    if (reader->task->has_targets)
        return place_target(table, request, error);
    End end;
    if (!choose_end(table, reader, &end, error) || !table_rewind(table, stream, error))
        return false;
    if (end == END_UNCLEAR)
        return FAIL(error, "the label could be the first column or the last; set data.label to "
                           "first, last or a column's name");
    if (end == END_NEITHER)
        return request->skips_labels ||
               FAIL(error,
                    "neither the first column nor the last holds only whole numbers or words, as "
                    "classes are; name the column in data.label (first or last will do for a "
                    "target of regression), or their file in data.%s_labels%s",
                    part_names[request->part],
                    reader->files.count > 1
                        ? ". If the files are named after their classes, set data.label: file"
                        : "");
    table->label = columns_open_end(table, end == END_LAST);
    table->uses[table->label] = USE_OTHER;
    return true;
}
