// What lies above a table's data: titles, the header, and perhaps a row of units.
#include "base/numbers.h"
#include "search/data/io/value.h"
#include "search/data/table/names.h"
#include "search/data/table/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { JUDGED_UNITS = 64, MIN_AXIS = 8 }; // both count columns

typedef struct {
    Sample *sample;
    const ReadOptions *options;
    bool has_fractions; // the last rows hold a number with a fraction
} Profile;

// Returns the usual number of fields in the rows that hold numbers. Rows are weighted by their
// width, so that "key,value" lines above the data do not win.
static int usual_width(const Sample *sample) {
    int width = sample->rows[sample->count - 1].count;
    long most = 0;
    for (int a = 0; a < sample->count; a++) {
        if (a && sample->rows[a].count == sample->rows[a - 1].count)
            continue;
        long weight = 0;
        for (int b = 0; b < sample->count; b++)
            if (sample->rows[b].count == sample->rows[a].count)
                weight += sample->rows[b].numbers ? sample->rows[b].count : 0;
        if (weight > most) {
            most = weight;
            width = sample->rows[a].count;
        }
    }
    return width;
}

static ValueKind kind_at(const Sample *sample, const SampleRow *row, int column, float *value) {
    value_parse(sample_field(row, column), sample->mark, value);
    return sample_kind(sample_field(row, column), sample->mark);
}

static Profile profile_of(Sample *sample, const ReadOptions *options) {
    Profile profile = {sample, options};
    sample->numeric = POOL_NEW(&sample->pool, int, sample->width);
    for (int r = sample->count - 1, used = 0; r >= 0 && used < 16; r--) {
        const SampleRow *row = &sample->rows[r];
        if (row->count != sample->width || (used && (!row->numbers || r < sample->count / 2)))
            continue;
        used++;
        for (int i = 0; i < row->count; i++) {
            float value;
            ValueKind kind = kind_at(sample, row, i, &value);
            sample->numeric[i] += (kind == VALUE_NUMBER) - (kind == VALUE_WORD);
            profile.has_fractions |= kind == VALUE_NUMBER && value != floorf(value);
            sample->extent = row->fields[i][0] ? MAX(sample->extent, i + 1) : sample->extent;
        }
    }
    while (sample->first_numeric + 1 < sample->width && sample->numeric[sample->first_numeric] <= 0)
        sample->first_numeric++;
    return profile;
}

// A header may end in a column for remarks, which the rows lack.
static bool has_width(const Profile *profile, const SampleRow *row) {
    for (int i = profile->sample->width; i < row->count; i++)
        if (row->fields[i][0] &&
            (profile->options->has_first_rules || !name_is_remark(row->fields[i])))
            return false;
    return row->count >= profile->sample->extent;
}

// numpy.savetxt puts "# " before the header.
static void uncomment(const Sample *sample, SampleRow *row) {
    if (text_equal(row->fields[0], "#") && sample->delimiter == DELIMITER_SPACE && row->count > 1 &&
        row->count != sample->width) {
        row->fields++;
        row->count--;
        row->words--;
    } else if (strncmp(row->fields[0], "# ", 2) == 0 && row->numbers < row->words) {
        row->fields[0] += 2;
    }
}

static bool is_given_label(const ReadOptions *options, const char *name) {
    for (int i = 0; i < options->label.count; i++)
        if (strcasecmp(name, options->label.items[i]) == 0)
            return !strchr("0123456789", name[0]);
    return false;
}

// True if the row has a label column's name. A word such as "target" could also be a class, so it
// counts only if no later row repeats it.
static bool names_label(const Profile *profile, const SampleRow *row) {
    const Sample *sample = profile->sample;
    for (int i = 0; row->words && i < row->count; i++) {
        const char *name = row->fields[i];
        if (!is_given_label(profile->options, name) && name_kind(name) != NAME_LABEL)
            continue;
        bool recurs = false;
        for (const SampleRow *later = row + 1; later < sample->rows + sample->count; later++)
            recurs |= later->numbers && text_equal(sample_field(later, i), name);
        if (!recurs)
            return true;
    }
    return false;
}

// Counts the row's words minus its numbers, in the columns where the data has numbers.
static int count_names(const Profile *profile, const SampleRow *row) {
    int names = 0;
    for (int i = 0; i < MIN(row->count, profile->sample->width); i++) {
        float value;
        ValueKind kind = kind_at(profile->sample, row, i, &value);
        names +=
            profile->sample->numeric[i] > 0 ? (kind == VALUE_WORD) - (kind == VALUE_NUMBER) : 0;
    }
    return names;
}

// True if the row counts 0, 1, 2 and so on, as pandas names columns. It may also hold other names.
static bool counts_up(const Sample *sample, const SampleRow *row) {
    int next = -1;
    for (int i = 0; i < row->count; i++) {
        float value;
        if (kind_at(sample, row, i, &value) != VALUE_NUMBER)
            continue;
        if (next < 0 && (value == 0 || (value == 1 && row->numbers > 3)))
            next = (int)value;
        if (value != (float)next++ || row->fields[i][strspn(row->fields[i], "0123456789")])
            return false;
    }
    return row->numbers >= MAX(3, row->count - 3);
}

static int count_filled(const SampleRow *row) {
    return row->numbers + row->words;
}

static bool is_header(const Profile *profile, const SampleRow *row) {
    return has_width(profile, row) && 2 * count_filled(row) > profile->sample->extent &&
           (count_names(profile, row) > 0 || names_label(profile, row));
}

static bool has_word_above_numbers(const Profile *profile, const SampleRow *row) {
    float value;
    for (int i = 0; i < MIN(row->count, profile->sample->width); i++)
        if (profile->sample->numeric[i] > 0 &&
            kind_at(profile->sample, row, i, &value) == VALUE_WORD)
            return true;
    return false;
}

// A line of a preamble may have a number for each column, after a word that says what they are.
static bool is_full_data(const Profile *profile, const SampleRow *row) {
    return has_width(profile, row) && row->numbers &&
           2 * count_filled(row) > profile->sample->extent && !is_header(profile, row) &&
           (profile->options->has_first_rules || !has_word_above_numbers(profile, row));
}

static bool repeats_a_name(const SampleRow *row) {
    for (int i = 1; i < row->count; i++)
        if (row->fields[i][0] && text_equal(row->fields[i], row->fields[i - 1]))
            return true;
    return false;
}

// True for a row of units just below the header. Such a row looks like a header too, but mostly
// holds unit symbols, or repeats an entry.
static bool gives_units(const Profile *profile, const SampleRow *row, const SampleRow *header) {
    if (!header || row != header + 1 || names_label(profile, row))
        return false;
    int columns = MIN(row->count, JUDGED_UNITS), filled = 0, units = 0;
    for (int i = 0; i < columns; i++) {
        filled += row->fields[i][0] != '\0';
        units += name_is_unit(row->fields[i]);
    }
    return (units && 2 * units >= filled) || (repeats_a_name(row) && !repeats_a_name(header));
}

// Chooses among the rows that look like headers: the one that names the label, or else the last of
// those with the most fields filled.
static SampleRow *best_header(const Profile *profile) {
    Sample *sample = profile->sample;
    SampleRow *best = NULL;
    for (int r = 0, highest = 0; r < sample->count; r++) {
        SampleRow *row = &sample->rows[r];
        uncomment(sample, row);
        if (is_full_data(profile, row))
            break;
        int score = count_filled(row) + names_label(profile, row) * sample->width;
        if (is_header(profile, row) && score >= highest && !gives_units(profile, row, best)) {
            highest = score;
            best = row;
        }
    }
    return best;
}

static bool is_title(const Profile *profile, const SampleRow *row) {
    if (!has_width(profile, row))
        return row->numbers < row->words || row->fields[0][0] == '#';
    return row->words && !row->numbers && (count_filled(row) == 1 || count_names(profile, row) > 0);
}

// How far a row's numbers look like wavelengths or times that name the columns.
typedef struct {
    bool is_ordered, is_even; // strictly monotonic; also evenly spaced
} Axis;

static Axis axis_of(const Sample *sample, const SampleRow *row) {
    float before = NAN, least = INFINITY, most = -INFINITY, value;
    for (int i = 0; i < row->count; i++)
        if (kind_at(sample, row, i, &value) == VALUE_NUMBER) {
            least = fminf(least, value - before);
            most = fmaxf(most, value - before);
            before = value;
        }
    bool is_ordered = row->numbers >= MIN_AXIS && (least > 0 || most < 0);
    return (Axis){is_ordered, is_ordered && most - least <= fabsf(most + least) / 20};
}

static bool has_ordered_rows_below(const Sample *sample, const SampleRow *top) {
    for (const SampleRow *row = top + 1; row < sample->rows + sample->count; row++)
        if (axis_of(sample, row).is_ordered)
            return true;
    return false;
}

// True if each number in the row is over ten times as large as any below it.
static bool dwarfs_rows_below(const Sample *sample, const SampleRow *top) {
    float high, low;
    for (int i = 0; i < top->count; i++) {
        if (kind_at(sample, top, i, &high) != VALUE_NUMBER)
            continue;
        for (const SampleRow *row = top + 1; row < sample->rows + sample->count; row++)
            if (kind_at(sample, row, i, &low) == VALUE_NUMBER && fabsf(high) <= 10 * fabsf(low))
                return false;
    }
    return true;
}

typedef enum { TOP_CASE, TOP_HEADER, TOP_EITHER } Top;

static Top judge_numbers(const Profile *profile, const SampleRow *row) {
    const Sample *sample = profile->sample;
    if (sample->first + 1 == sample->count)
        return TOP_CASE;
    if (counts_up(sample, row) && !counts_up(sample, row + 1))
        return profile->has_fractions || row->numbers >= MIN_AXIS || !row->fields[0][0]
                   ? TOP_HEADER
                   : TOP_EITHER;
    Axis axis = axis_of(sample, row);
    if (!axis.is_ordered)
        return TOP_CASE;
    bool is_alone = !has_ordered_rows_below(sample, row);
    // If other rows are ordered too, it may be a case with a typo.
    if (has_word_above_numbers(profile, row))
        return is_alone ? TOP_HEADER : TOP_EITHER;
    if (!is_alone)
        return TOP_CASE;
    return dwarfs_rows_below(sample, row) ? TOP_HEADER : axis.is_even ? TOP_EITHER : TOP_CASE;
}

static bool find_unnamed_header(const Profile *profile, Error *error) {
    Sample *sample = profile->sample;
    SampleRow *row = &sample->rows[sample->first];
    Top top = profile->options->header == HEADER_AUTO ? judge_numbers(profile, row) : TOP_HEADER;
    if (top == TOP_HEADER)
        sample->header = &sample->rows[sample->first++];
    return top != TOP_EITHER ||
           FAIL(error,
                "line %ld may be a case or a header of numbers; set data.header to true or false",
                row->line);
}

// The names of pairs serve as the header. Whatever lies above them is stray.
static void take_names_of_pairs(Sample *sample) {
    const SampleRow *row = &sample->rows[sample->count / 2];
    for (int r = 0; row->count != sample->width; r++)
        row = &sample->rows[sample->count - 1 - r];
    sample->header = POOL_NEW(&sample->pool, SampleRow, 1);
    *sample->header = (SampleRow){row->names, row->count, .words = row->count};
}

bool sample_find_header(Sample *sample, const ReadOptions *options, Error *error) {
    sample->most_fields = sample->width = usual_width(sample);
    Profile profile = profile_of(sample, options);
    if (sample->dialect.has_pairs) {
        take_names_of_pairs(sample);
        return true;
    }
    sample->header = options->header == HEADER_ABSENT ? NULL : best_header(&profile);
    if (sample->header) {
        while (!options->has_first_rules &&
               name_is_remark(sample_field(sample->header, sample->most_fields)))
            sample->most_fields++;
        sample->first = (int)(sample->header - sample->rows) + 1;
        const SampleRow *next = &sample->rows[MIN(sample->first, sample->count - 1)];
        sample->first += count_names(&profile, next) > 0 &&
                         (!next->numbers || gives_units(&profile, next, sample->header));
    }
    for (; !sample->header && sample->first < sample->count; sample->first++) {
        const SampleRow *row = &sample->rows[sample->first];
        if (!is_title(&profile, row))
            break;
        bool is_last = sample->first + 1 < sample->count && !is_title(&profile, row + 1);
        if (is_last && !options->header && row->count > 2 && abs(row->count - sample->width) == 1 &&
            sample->delimiter != DELIMITER_SPACE)
            return FAIL(error,
                        "line %ld has %d names, but the rows have %d fields; mend it, or set "
                        "data.header: false to pass over it",
                        row->line, row->count, sample->width);
    }
    if (sample->first < sample->count && !sample->header && options->header != HEADER_ABSENT &&
        !find_unnamed_header(&profile, error))
        return false;
    return sample->first < sample->count ||
           FAIL(error, "it is empty: no line holds numbers, separated by tabs, semicolons, commas "
                       "or spaces");
}
