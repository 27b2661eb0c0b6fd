#include "search/data/reader/preprocessing.h"

#include "base/numbers.h"
#include "search/data/reader/gaps.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// The names of the rules in gaps.h. A model with other rules is refused.
#define GAP_RULE "interpolate"
#define LENGTH_RULE "pad_or_squeeze"

enum { RULES = 2 }; // the version of the rules for reading; models of the first have no number

static bool fit_length(Case *item, int length, Floats *room, Error *error) {
    Shape padded = item->shape;
    padded.dims[1] = MAX(length, gaps_trimmed_length(item->values, item->shape));
    if (!floats_reserve(room, shape_count(padded), error))
        return false;
    gaps_set_length(room->values, item->values, item->shape, padded.dims[1]);
    item->values = room->values;
    item->shape.dims[1] = length;
    if (padded.dims[1] > length) {
        gaps_interpolate(item->values, padded);
        gaps_squeeze(item->values, padded, length);
    }
    return true;
}

bool preprocessing_apply(const Preprocessing *preprocessing, Case *item, Floats *room,
                         Error *error) {
    Shape shape = preprocessing->shape;
    if (!shape_equal(item->shape, shape)) {
        if (!preprocessing->any_length || item->shape.rank != 2 ||
            item->shape.dims[0] != shape.dims[0])
            return FAIL(error, "the case has the shape %s, but the training cases have %s",
                        shape_phrase(item->shape).text, shape_phrase(shape).text);
        if (!fit_length(item, shape.dims[1], room, error))
            return false;
    }
    if (gaps_count(item->values, shape_count(shape)) == 0)
        return true;
    gaps_interpolate(item->values, shape);
    if (preprocessing->channel_means)
        gaps_fill(item->values, shape, preprocessing->channel_means);
    return true;
}

Names preprocessing_channel_names(const Preprocessing *preprocessing) {
    Names names = preprocessing->options.channels;
    bool are_channels = options_cut_logs(&preprocessing->options) ||
                        preprocessing->options.arrangement == FILES_ARE_CHANNELS;
    return are_channels && names.count == preprocessing->shape.dims[0] ? names : (Names){0};
}

static void add_text(cJSON *json, const char *key, const char *text) {
    if (text && !text_equal(text, "auto"))
        cJSON_AddStringToObject(json, key, text);
}

static void add_number(cJSON *json, const char *key, double number) {
    if (number > 0)
        cJSON_AddNumberToObject(json, key, number);
}

static void add_names(cJSON *json, const char *key, Names names) {
    if (names.count)
        cJSON_AddItemToObject(json, key, cJSON_CreateStringArray(names.items, names.count));
}

// Writes the options, under the names of their config keys where they have one.
static cJSON *options_to_json(const ReadOptions *options) {
    cJSON *json = cJSON_CreateObject();
    if (options->label.count == 1)
        add_text(json, "label", options->label.items[0]);
    else
        add_names(json, "label", options->label);
    add_text(json, "time", options->time);
    add_text(json, "group", options->group);
    add_text(json, "id", options->id);
    add_names(json, "channels", options->channels);
    add_number(json, "window", options->window);
    add_number(json, "stride", options->stride);
    add_number(json, "max_step", options->max_step);
    if (options->shape.rank)
        cJSON_AddItemToObject(json, "shape",
                              cJSON_CreateIntArray(options->shape.dims, options->shape.rank));
    add_text(json, "layout", axes_names[options->axes]);
    add_text(json, "delimiter", delimiter_names[options->delimiter]);
    add_text(json, "decimal", decimal_names[options->decimal]);
    add_text(json, "header", header_names[options->header]);
    add_number(json, "skip_rows", options->skip_rows);
    add_number(json, "rate", options->rate);
    if (options->is_sound)
        cJSON_AddTrueToObject(json, "sound");
    add_text(json, "encoding", options->encoding);
    add_text(json, "files", arrangement_names[options->arrangement]);
    add_names(json, "columns", options->columns);
    add_text(json, "roles", options->roles);
    add_number(json, "rules", options->has_first_rules ? 0 : RULES);
    return json;
}

Names preprocessing_output_names(const Preprocessing *preprocessing) {
    const Labels *classes = &preprocessing->classes;
    return preprocessing->task->has_targets
               ? preprocessing->targets
               : (Names){(const char **)classes->names, classes->count};
}

cJSON *preprocessing_outputs_to_json(const Preprocessing *preprocessing) {
    Names names = preprocessing_output_names(preprocessing);
    return cJSON_CreateStringArray(names.items, names.count);
}

static void add_ranges(cJSON *json, const char *key, const Range *ranges, int count) {
    if (ranges)
        cJSON_AddItemToObject(json, key, ranges_to_json(ranges, count));
}

cJSON *preprocessing_to_json(const Preprocessing *preprocessing) {
    Shape shape = preprocessing->shape;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "shape", cJSON_CreateIntArray(shape.dims, shape.rank));
    cJSON_AddStringToObject(json, "gaps", GAP_RULE);
    cJSON_AddStringToObject(json, "lengths", preprocessing->any_length ? LENGTH_RULE : "equal");
    cJSON *means = cJSON_AddArrayToObject(json, "channel_means");
    for (int c = 0; c < shape.dims[0]; c++)
        cJSON_AddItemToArray(means, json_of_float(preprocessing->channel_means[c]));
    add_ranges(json, "channel_ranges", preprocessing->channel_ranges, shape.dims[0]);
    add_ranges(json, "target_ranges", preprocessing->target_ranges, preprocessing->targets.count);
    Range steps = preprocessing->time_steps;
    if (steps.high > 0) {
        cJSON_AddItemToObject(json, "least_time_step", json_of_float(steps.low));
        cJSON_AddItemToObject(json, "greatest_time_step", json_of_float(steps.high));
    }
    cJSON_AddItemToObject(json, "data", options_to_json(&preprocessing->options));
    return json;
}

static const char *copy_text(const cJSON *item, Pool *pool) {
    return item ? pool_adopt(pool, text_format("%s", json_text(item))) : NULL;
}

// Copies one name, or a list of names, into the pool.
static Names copy_names(const cJSON *item, Pool *pool) {
    Names names = {POOL_NEW(pool, const char *, cJSON_GetArraySize(item) + 1)};
    if (cJSON_IsString(item))
        names.items[names.count++] = copy_text(item, pool);
    const cJSON *name;
    cJSON_ArrayForEach(name, item) {
        names.items[names.count++] = copy_text(name, pool);
    }
    return names;
}

static bool read_count(const cJSON *item, int *count) {
    return !item || json_to_int(item, 1, MAX_CASE_VALUES, count);
}

static bool read_word(const cJSON *item, const char *const *words, unsigned *choice) {
    int index = item ? text_find(words, json_text(item)) : 0;
    *choice = MAX(index, 0);
    return index >= 0;
}

static bool read_shape(const cJSON *list, Shape *shape) {
    const cJSON *size;
    cJSON_ArrayForEach(size, list) {
        if (shape->rank > MAX_SPATIAL || !read_count(size, &shape->dims[shape->rank++]))
            return false;
    }
    return shape->rank >= 2 && shape_is_valid(*shape) && shape_count(*shape) <= MAX_CASE_VALUES;
}

static bool options_from_json(ReadOptions *options, const cJSON *json, Pool *pool) {
    options->label = copy_names(json_get(json, "label"), pool);
    options->time = copy_text(json_get(json, "time"), pool);
    options->group = copy_text(json_get(json, "group"), pool);
    options->id = copy_text(json_get(json, "id"), pool);
    options->max_step = fmax(0, json_number(json, "max_step"));
    options->channels = copy_names(json_get(json, "channels"), pool);
    options->rate = fmax(0, json_number(json, "rate"));
    options->is_sound = cJSON_IsTrue(json_get(json, "sound"));
    options->encoding = copy_text(json_get(json, "encoding"), pool);
    options->columns = copy_names(json_get(json, "columns"), pool);
    options->roles = copy_text(json_get(json, "roles"), pool);
    options->has_first_rules = !json_get(json, "rules");
    const cJSON *shape = json_get(json, "shape");
    return (options->has_first_rules || json_number(json, "rules") == RULES) &&
           read_count(json_get(json, "skip_rows"), &options->skip_rows) &&
           read_word(json_get(json, "files"), arrangement_names, &options->arrangement) &&
           read_count(json_get(json, "window"), &options->window) &&
           read_count(json_get(json, "stride"), &options->stride) &&
           (!shape || read_shape(shape, &options->shape)) &&
           read_word(json_get(json, "layout"), axes_names, &options->axes) &&
           read_word(json_get(json, "delimiter"), delimiter_names, &options->delimiter) &&
           read_word(json_get(json, "decimal"), decimal_names, &options->decimal) &&
           read_word(json_get(json, "header"), header_names, &options->header);
}

static bool read_means(Preprocessing *preprocessing, const cJSON *list) {
    if (cJSON_GetArraySize(list) != preprocessing->shape.dims[0])
        return false;
    float *next = POOL_NEW(&preprocessing->pool, float, preprocessing->shape.dims[0]);
    preprocessing->channel_means = next;
    const cJSON *mean;
    cJSON_ArrayForEach(mean, list) {
        *next = (float)cJSON_GetNumberValue(mean);
        if (!isfinite(*next++))
            return false;
    }
    return true;
}

static bool read_classes(Labels *classes, const cJSON *list, Error *error) {
    const cJSON *name;
    cJSON_ArrayForEach(name, list) {
        int id;
        if (!labels_add_name(classes, json_text(name), &id, error))
            return false;
    }
    return classes->count > 0 && classes->count == cJSON_GetArraySize(list);
}

static bool read_outputs(Preprocessing *preprocessing, const cJSON *list, Error *error) {
    if (!preprocessing->task->has_targets)
        return read_classes(&preprocessing->classes, list, error);
    preprocessing->targets = copy_names(list, &preprocessing->pool);
    return preprocessing->targets.count > 0 && preprocessing->targets.count <= MAX_TARGETS;
}

// The ranges only serve warnings, so a model works without them.
static void read_ranges(Preprocessing *preprocessing, const cJSON *json) {
    Pool *pool = &preprocessing->pool;
    preprocessing->channel_ranges =
        ranges_from_json(json_get(json, "channel_ranges"), preprocessing->shape.dims[0], pool);
    preprocessing->target_ranges =
        ranges_from_json(json_get(json, "target_ranges"), preprocessing->targets.count, pool);
    preprocessing->time_steps = (Range){(float)fmax(0, json_number(json, "least_time_step")),
                                        (float)fmax(0, json_number(json, "greatest_time_step"))};
}

bool preprocessing_from_json(Preprocessing *preprocessing, const Task *task, const cJSON *json,
                             const cJSON *outputs, Error *error) {
    const char *lengths = json_text(json_get(json, "lengths"));
    *preprocessing = (Preprocessing){.task = task, .any_length = text_equal(lengths, LENGTH_RULE)};
    bool ok =
        task && text_equal(json_text(json_get(json, "gaps")), GAP_RULE) &&
        read_shape(json_get(json, "shape"), &preprocessing->shape) &&
        (preprocessing->any_length ? preprocessing->shape.rank == 2
                                   : text_equal(lengths, "equal")) &&
        read_means(preprocessing, json_get(json, "channel_means")) &&
        options_from_json(&preprocessing->options, json_get(json, "data"), &preprocessing->pool) &&
        read_outputs(preprocessing, outputs, error);
    if (ok)
        read_ranges(preprocessing, json);
    return ok || FAIL(error, "its metadata is damaged, or from a newer nas");
}

void preprocessing_free(Preprocessing *preprocessing) {
    labels_free(&preprocessing->classes);
    pool_free(&preprocessing->pool);
}
