#include "search/data/wild.h"

#include "base/numbers.h"
#include "search/data/spread.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_WARNINGS = 5, MAX_NAMED = 3 }; // for a source, and the values in each warning

// The wild values of one channel or target.
typedef struct {
    Phrase named[MAX_NAMED]; // the first few, each with its place
    long count;
} Finds;

static void add_find(Finds *finds, float value, Phrase place) {
    Phrase text = phrase_format("%s (%s)", range_spell_value(value).text, place.text);
    for (int i = 0; i < finds->count; i++)
        if (text_equal(finds->named[i].text, text.text)) // overlapping windows share their rows
            return;
    finds->named[finds->count++] = text;
}

static void warn(Mending mending, const Finds *finds, const char *noun, Range tame,
                 const char *fate) {
    bool is_one = finds->count == 1;
    Phrase rest = {0};
    if (finds->count > MAX_NAMED)
        rest = phrase_format(" and %ld more", finds->count - MAX_NAMED);
    warnings_add(
        mending.warnings, "the %s%s %s%s%s%s%s%s %s far from all others, which run from %s; %s",
        noun, is_one ? "" : "s", finds->named[0].text, is_one ? "" : ", ", finds->named[1].text,
        finds->count > 2 ? ", " : "", finds->named[2].text, rest.text, is_one ? "lies" : "lie",
        range_phrase(tame).text,
        mending.only_warns ? "this run began with that, but a new one would mend it" : fate);
}

// `trained` may be NULL.
static bool is_wild(float value, Range tame, const Range *trained) {
    return (value < tame.low || value > tame.high) && (!trained || range_is_far(*trained, value));
}

static Finds clear_channel(const Split *split, int channel, Range tame, Mending mending) {
    const Cases *cases = split->cases;
    const Range *trained = mending.trained ? &mending.trained->channel_ranges[channel] : NULL;
    Series series = series_of_channel(split, channel);
    Finds finds = {0};
    for (int n = 0; n < split->count; n++) {
        float *values = series_values(&series, n);
        Origin origin = cases->records[split->places[n]].origin;
        for (size_t i = 0; i < series.length; i++) {
            if (!is_wild(values[i], tame, trained))
                continue;
            if (finds.count < MAX_NAMED)
                add_find(&finds, values[i],
                         place_of_value(&cases->reader, origin, cases->shape,
                                        channel * series.length + i));
            else
                finds.count++;
            values[i] = mending.only_warns ? values[i] : NAN;
        }
    }
    return finds;
}

// Returns the number of windows that one row of a log can lie in.
static int count_repeats(const Cases *cases) {
    const ReadOptions *options = &cases->reader.request.options;
    return cases->starts ? divide_up(options->window, options_stride(options)) : 1;
}

void wild_clear_values(Cases *cases, const Split *judged, const Split *mended, Mending mending) {
    int channels = 0;
    for (int c = 0; c < cases->shape.dims[0]; c++) {
        Series series = series_of_channel(judged, c);
        Range tame;
        if (!series_find_wild(&series, count_repeats(cases), &tame))
            continue;
        Finds finds = clear_channel(mended, c, tame, mending);
        cases->reader.repairs.wild_values += mending.only_warns ? 0 : finds.count;
        if (finds.count && channels++ < MAX_WARNINGS)
            warn(mending, &finds, "value", tame,
                 "such values are taken for missing, and filled like gaps");
    }
    if (channels > MAX_WARNINGS)
        warnings_add(mending.warnings, "there are such values in %d more of the channels",
                     channels - MAX_WARNINGS);
}

static Finds mark_cases(const Cases *cases, int target, Range tame, Mending mending,
                        bool *is_marked) {
    const Range *trained = mending.trained ? &mending.trained->target_ranges[target] : NULL;
    Names names = cases->reader.targets;
    Finds finds = {0};
    for (int n = 0; n < cases->count; n++) {
        float value = cases->targets[(size_t)n * names.count + target];
        if (!is_wild(value, tame, trained))
            continue;
        is_marked[n] = true;
        Phrase place = place_of_case(&cases->reader, cases->records[n].origin);
        if (names.count > 1)
            phrase_append(&place, ", target '%.60s'", names.items[target]);
        if (finds.count < MAX_NAMED)
            add_find(&finds, value, place);
        else
            finds.count++;
    }
    return finds;
}

void wild_remove_targets(Cases *cases, Mending mending) {
    Split all = split_of_all(cases);
    bool *is_marked = NEW(bool, cases->count);
    int targets = 0;
    for (int k = 0; k < cases->reader.targets.count; k++) {
        Series series = series_of_target(&all, k);
        Range tame;
        if (!series_find_wild(&series, 1, &tame))
            continue;
        Finds finds = mark_cases(cases, k, tame, mending, is_marked);
        if (finds.count && targets++ < MAX_WARNINGS)
            warn(mending, &finds, "target", tame, "cases with such a target are left out");
    }
    if (targets > MAX_WARNINGS)
        warnings_add(mending.warnings, "there are such values in %d more of the targets",
                     targets - MAX_WARNINGS);
    if (targets && !mending.only_warns)
        cases->reader.repairs.wild_cases += cases_remove(cases, is_marked);
    free(is_marked);
    split_free(&all);
}
