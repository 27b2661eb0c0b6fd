#include "cli/config/values.h"

#include "base/file.h"
#include "base/numbers.h"
#include "nn/cuda/cards.h"

#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool is_word(const cJSON *item, const char *word) {
    return text_equal(json_text(item), word);
}

static bool read_integer(void *field, const cJSON *item, const Reading *reading) {
    return json_to_int(item, (int)reading->key->lowest, (int)reading->key->highest, field);
}

static cJSON *write_integer(const void *field, const Key *key) {
    int value = *(const int *)field;
    return value < key->lowest ? NULL : cJSON_CreateNumber(value);
}

static Phrase describe_integer(const Key *key) {
    return phrase_format("a whole number from %.0f to %.0f", key->lowest, key->highest);
}

static bool read_effort(void *field, const cJSON *item, const Reading *reading) {
    *(int *)field = AUTO;
    return is_word(item, "auto") || read_integer(field, item, reading);
}

static cJSON *write_effort(const void *field, const Key *key) {
    return *(const int *)field == AUTO ? cJSON_CreateString("auto") : write_integer(field, key);
}

static Phrase describe_effort(const Key *key) {
    return phrase_format("auto, or %s", describe_integer(key).text);
}

static bool read_number(void *field, const cJSON *item, const Reading *reading) {
    double *number = field;
    return text_to_number(json_text(item), number) && isfinite(*number) &&
           *number >= reading->key->lowest && *number <= reading->key->highest;
}

static cJSON *write_number(const void *field, const Key *key) {
    return cJSON_CreateNumber(*(const double *)field);
}

static Phrase describe_number(const Key *key) {
    return isinf(key->highest)
               ? phrase_format("a number from %g up", key->lowest)
               : phrase_format("a number from %.9g to %.9g", key->lowest, key->highest);
}

static bool read_epochs(void *field, const cJSON *item, const Reading *reading) {
    *(double *)field = AUTO;
    return is_word(item, "auto") || read_number(field, item, reading);
}

static cJSON *write_epochs(const void *field, const Key *key) {
    return *(const double *)field == AUTO ? cJSON_CreateString("auto") : write_number(field, key);
}

static Phrase describe_epochs(const Key *key) {
    return phrase_format("auto, or %s", describe_number(key).text);
}

// A key's `words` are its units, in the order of their sizes here.
static bool read_amount(void *field, const cJSON *item, const Reading *reading) {
    const double sizes[] = {1, 1e3, 1e3, 1e6, 1e9, 1, 1e3, 1e6, 1 << 10, 1 << 20, 1 << 30};
    double *amount = field;
    char *unit;
    *amount = strtod(json_text(item), &unit);
    int index = text_find(reading->key->words, unit + strspn(unit, " "));
    *amount = index < 0 ? 0 : floor(*amount * sizes[index] + 1e-6);
    return is_word(item, "none") || (isfinite(*amount) && *amount >= 1);
}

static cJSON *write_amount(const void *field, const Key *key) {
    return *(const double *)field ? write_number(field, key) : cJSON_CreateString("none");
}

static Phrase describe_amount(const Key *key) {
    return phrase_format("none, or %s",
                         text_find(key->words, "KiB") < 0
                             ? "a count such as 3000, 20k or 1.5M"
                             : "bytes, as in 8000, 30KiB (of 1,024) or 30kB (of 1,000)");
}

static bool read_augment(void *field, const cJSON *item, const Reading *reading) {
    AugmentSet *set = field;
    *set = is_word(item, "auto") ? AUTO : 0;
    if (is_word(item, "auto") || is_word(item, "none"))
        return true;
    bool is_list = cJSON_IsArray(item);
    for (const cJSON *name = is_list ? item->child : item; name;
         name = is_list ? name->next : NULL) {
        int augment = text_find(augment_names, json_text(name));
        if (augment < 0)
            return false;
        *set |= 1 << augment;
    }
    return true;
}

static cJSON *write_augment(const void *field, const Key *key) {
    AugmentSet set = *(const AugmentSet *)field;
    return set > 0 ? augment_to_json(set) : cJSON_CreateString(set ? "auto" : "none");
}

static Phrase describe_augment(const Key *key) {
    return phrase_format("auto, none, or a list of: %s", phrase_of_words(augment_names).text);
}

static bool read_flag(void *field, const cJSON *item, const Reading *reading) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(json_text(item), words[i]) == 0) {
            *(bool *)field = i % 2;
            return true;
        }
    return false;
}

static cJSON *write_flag(const void *field, const Key *key) {
    return cJSON_CreateBool(*(const bool *)field);
}

static Phrase describe_flag(const Key *key) {
    return (Phrase){"true or false"};
}

static bool read_choice(void *field, const cJSON *item, const Reading *reading) {
    int index = text_find(reading->key->words, json_text(item));
    *(unsigned *)field = index;
    return index >= 0;
}

static cJSON *write_choice(const void *field, const Key *key) {
    return cJSON_CreateString(key->words[*(const unsigned *)field]);
}

static Phrase describe_choice(const Key *key) {
    return phrase_format("one of: %s", phrase_of_words(key->words).text);
}

static bool read_device(void *field, const cJSON *item, const Reading *reading) {
    DeviceChoice *device = field;
    const char *text = json_text(item), *prefix = "cuda:";
    int kind = text_find(reading->key->words, text);
    *device = (DeviceChoice){kind >= 0 ? kind : DEVICE_CUDA};
    if (kind >= 0 || strncmp(text, prefix, strlen(prefix)) != 0)
        return kind >= 0;
    for (text += strlen(prefix);; text++) {
        size_t digits = strspn(text, "0123456789");
        long index = strtol(text, NULL, 10);
        if (digits == 0 || index >= MAX_CARDS)
            return false;
        device->cards |= UINT64_C(1) << index;
        text += digits;
        if (*text != ',')
            return !*text;
    }
}

static cJSON *write_device(const void *field, const Key *key) {
    const DeviceChoice *device = field;
    return cJSON_CreateString(device->cards ? cards_name(device->cards).text
                                            : key->words[device->kind]);
}

static Phrase describe_device(const Key *key) {
    return phrase_format("%s, cuda:N, or a list as in cuda:0,2", describe_choice(key).text);
}

static bool read_duration(void *field, const cJSON *item, const Reading *reading) {
    static const char *const units[] = {"s", "m", "h", NULL};
    char *unit;
    double count = strtod(json_text(item), &unit);
    int index = unit == json_text(item) ? -1 : text_find(units, unit + strspn(unit, " "));
    *(double *)field = count * pow(60, index);
    return isfinite(*(double *)field) && count >= 0 && (index >= 0 || is_word(item, "0"));
}

static cJSON *write_duration(const void *field, const Key *key) {
    return cJSON_CreateString(
        phrase_format("%ss", text_of_number(*(const double *)field).text).text);
}

static Phrase describe_duration(const Key *key) {
    return (Phrase){"a time such as 30s, 5m or 1.5h"};
}

static bool read_limit(void *field, const cJSON *item, const Reading *reading) {
    *(double *)field = 0;
    return is_word(item, "none") || (read_duration(field, item, reading) && *(double *)field > 0);
}

static cJSON *write_limit(const void *field, const Key *key) {
    return *(const double *)field ? write_duration(field, key) : cJSON_CreateString("none");
}

static Phrase describe_limit(const Key *key) {
    return phrase_format("none, or %s", describe_duration(key).text);
}

const char *reading_path(const Reading *reading, const char *text) {
    const char *home = getenv("HOME");
    char *path = home && strncmp(text, "~/", 2) == 0 ? path_absolute(home, text + 2)
                                                     : path_absolute(reading->folder, text);
    return pool_adopt(reading->pool, path);
}

// Reads one word, or a list of words.
static bool read_names(void *field, const cJSON *item, const Reading *reading) {
    Names *names = field;
    bool is_list = cJSON_IsArray(item);
    *names = (Names){POOL_NEW(reading->pool, const char *, cJSON_GetArraySize(item) + 1)};
    for (const cJSON *name = is_list ? item->child : item; name; name = is_list ? name->next : NULL)
        if (!(names->items[names->count++] = json_text(name))[0])
            return false;
    return names->count > 0;
}

static bool read_paths(void *field, const cJSON *item, const Reading *reading) {
    Names *paths = field;
    if (!read_names(paths, item, reading))
        return false;
    for (int i = 0; i < paths->count; i++)
        paths->items[i] = reading_path(reading, paths->items[i]);
    return true;
}

static cJSON *write_names(const void *field, const Key *key) {
    const Names *names = field;
    return names->count ? cJSON_CreateStringArray(names->items, names->count) : NULL;
}

static cJSON *write_paths(const void *field, const Key *key) {
    const Names *paths = field;
    return paths->count == 1 ? cJSON_CreateString(paths->items[0]) : write_names(field, key);
}

static Phrase describe_paths(const Key *key) {
    return (Phrase){"a file, a folder, a pattern such as logs/*.csv, or a list of them"};
}

static bool read_columns(void *field, const cJSON *item, const Reading *reading) {
    return !strchr(json_text(item), ',') && read_names(field, item, reading);
}

static Phrase describe_columns(const Key *key) {
    return (Phrase){"a list of columns' names, or of their numbers from 1"};
}

static bool read_column(void *field, const cJSON *item, const Reading *reading) {
    *(const char **)field = is_word(item, "auto") ? NULL : json_text(item);
    return json_text(item)[0] != '\0';
}

static cJSON *write_column(const void *field, const Key *key) {
    const char *name = *(const char *const *)field;
    return cJSON_CreateString(name ? name : "auto");
}

static Phrase describe_column(const Key *key) {
    return phrase_format("%s, a column's name, or its number from 1",
                         phrase_of_words(key->words).text);
}

static bool read_encoding(void *field, const cJSON *item, const Reading *reading) {
    *(const char **)field = json_text(item);
    iconv_t converter = iconv_open("UTF-8", json_text(item));
    return (intptr_t)converter != -1 && iconv_close(converter) == 0 && json_text(item)[0];
}

static cJSON *write_encoding(const void *field, const Key *key) {
    const char *name = *(const char *const *)field;
    return name ? cJSON_CreateString(name) : NULL;
}

static Phrase describe_encoding(const Key *key) {
    return (Phrase){"an encoding that `iconv -l` lists"};
}

static bool read_label(void *field, const cJSON *item, const Reading *reading) {
    *(Names *)field = (Names){0};
    return is_word(item, "auto") || read_names(field, item, reading);
}

static cJSON *write_label(const void *field, const Key *key) {
    return write_paths(field, key) ?: cJSON_CreateString("auto");
}

static Phrase describe_label(const Key *key) {
    return phrase_format("%s; or a list of columns", describe_column(key).text);
}

// Reads data.valid or data.test. A key whose `lowest` is 0 also accepts `none`.
static bool read_source(void *field, const cJSON *item, const Reading *reading) {
    Source *source = field;
    bool may_be_none = reading->key->lowest == 0;
    const char *text = json_text(item);
    *source =
        (Source){.label_paths = source->label_paths, .fraction = is_word(item, "auto") ? AUTO : 0};
    if (is_word(item, "auto") || is_word(item, "none"))
        return may_be_none || source->fraction == AUTO;
    if (text_to_number(text, &source->fraction))
        return source->fraction >= reading->key->lowest && source->fraction < 1;
    source->fraction = 0;
    bool is_miswritten_number = text[0] && text[strspn(text, "0123456789.,% ")] == '\0';
    return !is_miswritten_number && read_names(&source->groups, item, reading) &&
           read_paths(&source->paths, item, reading);
}

// Until the data is read, each word of a source is stored both as a group and as a path. This tells
// whether they are all paths.
static bool names_files(const Source *source) {
    for (int i = 0; i < MIN(source->groups.count, source->paths.count); i++)
        if (!file_exists(source->paths.items[i]) && !strpbrk(source->groups.items[i], "*?["))
            return false;
    return source->paths.count > 0;
}

static cJSON *write_source(const void *field, const Key *key) {
    const Source *source = field;
    if (names_files(source))
        return write_paths(&source->paths, key);
    if (source->groups.count)
        return write_names(&source->groups, key);
    if (source->fraction <= 0)
        return cJSON_CreateString(source->fraction ? "auto" : "none");
    return cJSON_CreateNumber(source->fraction);
}

static Phrase describe_source(const Key *key) {
    return phrase_format("auto, %sa fraction such as 0.2, files as in data.train, or a list of "
                         "groups such as [3, 7]",
                         key->lowest ? "" : "none, ");
}

// A single number is the length of a signal with one channel.
static bool read_shape(void *field, const cJSON *item, const Reading *reading) {
    Shape *shape = field;
    if (!shape_from_json(shape, item, 1 + MAX_SPATIAL))
        return false;
    if (shape->rank == 1)
        *shape = shape_join(SHAPE(1), *shape);
    return true;
}

static cJSON *write_shape(const void *field, const Key *key) {
    const Shape *shape = field;
    return shape->rank ? shape_to_json(*shape) : NULL;
}

static Phrase describe_shape(const Key *key) {
    return (Phrase){"channels and then sizes, as in [3, 256] or [1, 8, 8]"};
}

static bool read_candidates(void *field, const cJSON *item, const Reading *reading) {
    *(Ensemble *)field = (Ensemble){0};
    return is_word(item, "auto") ||
           ensemble_from_json(field, reading->key->kind, item, reading->fault);
}

static cJSON *write_candidates(const void *field, const Key *key) {
    if (((const Ensemble *)field)->count == 0)
        return cJSON_CreateString("auto");
    cJSON *names = ensemble_to_json(field),
          *list = cJSON_IsArray(names) ? names : cJSON_CreateArray();
    if (list != names)
        cJSON_AddItemToArray(list, names);
    return list;
}

static Phrase describe_candidates(const Key *key) {
    return phrase_format("auto, or a list of: %s", candidate_list(key->kind).text);
}

static bool read_joins(void *field, const cJSON *item, const Reading *reading) {
    Joins *joins = field;
    *joins = (Joins){0};
    if (is_word(item, "auto"))
        return true;
    bool is_list = cJSON_IsArray(item);
    for (const cJSON *name = is_list ? item->child : item; name;
         name = is_list ? name->next : NULL) {
        int join = text_find(join_names, json_text(name));
        if (join < 0 || joins->count == JOIN_COUNT ||
            (joins->count && (int)joins->joins[0] == join))
            return false;
        joins->joins[joins->count++] = join;
    }
    return joins->count > 0;
}

static cJSON *write_joins(const void *field, const Key *key) {
    const Joins *joins = field;
    if (joins->count == 0)
        return cJSON_CreateString("auto");
    cJSON *names = cJSON_CreateArray();
    for (int i = 0; i < joins->count; i++)
        cJSON_AddItemToArray(names, cJSON_CreateString(join_names[joins->joins[i]]));
    return names;
}

static Phrase describe_joins(const Key *key) {
    return phrase_format("auto, or a list of: %s", phrase_of_words(join_names).text);
}

// The cells themselves are checked once the data's shape is known.
static bool read_cells(void *field, const cJSON *item, const Reading *reading) {
    *(const cJSON **)field = item;
    return cJSON_IsArray(item) && item->child;
}

static cJSON *write_cells(const void *field, const Key *key) {
    return cJSON_Duplicate(*(const cJSON *const *)field, true);
}

static Phrase describe_cells(const Key *key) {
    return (Phrase){"a list of cells"};
}

#define DURATION "^[0-9.eE+-]+ *[smh]$"

const ValueType type_integer = {.read = read_integer,
                                .write = write_integer,
                                .describe = describe_integer,
                                .size = sizeof(int),
                                .forms = FORM_INTEGER};
const ValueType type_effort = {.read = read_effort,
                               .write = write_effort,
                               .describe = describe_effort,
                               .size = sizeof(int),
                               .forms = FORM_INTEGER | FORM_AUTO};
const ValueType type_number = {.read = read_number,
                               .write = write_number,
                               .describe = describe_number,
                               .size = sizeof(double),
                               .forms = FORM_NUMBER};
const ValueType type_epochs = {.read = read_epochs,
                               .write = write_epochs,
                               .describe = describe_epochs,
                               .size = sizeof(double),
                               .forms = FORM_NUMBER | FORM_AUTO};
const ValueType type_amount = {.read = read_amount,
                               .write = write_amount,
                               .describe = describe_amount,
                               .size = sizeof(double),
                               .forms = FORM_NUMBER | FORM_NONE | FORM_TEXT,
                               .pattern = "^[0-9.]"};
const ValueType type_limit = {.read = read_limit,
                              .write = write_limit,
                              .describe = describe_limit,
                              .size = sizeof(double),
                              .forms = FORM_NONE | FORM_TEXT,
                              .pattern = DURATION};
const ValueType type_augment = {.read = read_augment,
                                .write = write_augment,
                                .describe = describe_augment,
                                .size = sizeof(AugmentSet),
                                .is_list = true,
                                .forms = FORM_AUTO | FORM_NONE | FORM_LIST,
                                .items = augment_names};
const ValueType type_flag = {.read = read_flag,
                             .write = write_flag,
                             .describe = describe_flag,
                             .size = sizeof(bool),
                             .forms = FORM_BOOLEAN};
const ValueType type_choice = {.read = read_choice,
                               .write = write_choice,
                               .describe = describe_choice,
                               .size = sizeof(unsigned),
                               .forms = FORM_WORDS};
const ValueType type_device = {.read = read_device,
                               .write = write_device,
                               .describe = describe_device,
                               .size = sizeof(DeviceChoice),
                               .forms = FORM_WORDS | FORM_TEXT,
                               .pattern = "^cuda:[0-9]+(,[0-9]+)*$"};
const ValueType type_duration = {.read = read_duration,
                                 .write = write_duration,
                                 .describe = describe_duration,
                                 .size = sizeof(double),
                                 .forms = FORM_INTEGER | FORM_TEXT,
                                 .pattern = DURATION};
const ValueType type_paths = {.read = read_paths,
                              .write = write_paths,
                              .describe = describe_paths,
                              .size = sizeof(Names),
                              .forms = FORM_TEXT | FORM_LIST};
const ValueType type_column = {.read = read_column,
                               .write = write_column,
                               .describe = describe_column,
                               .size = sizeof(char *),
                               .forms = FORM_WORDS | FORM_INTEGER | FORM_TEXT};
const ValueType type_encoding = {.read = read_encoding,
                                 .write = write_encoding,
                                 .describe = describe_encoding,
                                 .size = sizeof(char *),
                                 .forms = FORM_TEXT};
const ValueType type_label = {.read = read_label,
                              .write = write_label,
                              .describe = describe_label,
                              .size = sizeof(Names),
                              .forms = FORM_WORDS | FORM_INTEGER | FORM_TEXT | FORM_LIST};
const ValueType type_columns = {.read = read_columns,
                                .write = write_names,
                                .describe = describe_columns,
                                .size = sizeof(Names),
                                .is_list = true,
                                .forms = FORM_INTEGER | FORM_TEXT | FORM_LIST};
const ValueType type_source = {.read = read_source,
                               .write = write_source,
                               .describe = describe_source,
                               .size = sizeof(Source),
                               .forms = FORM_AUTO | FORM_NUMBER | FORM_TEXT | FORM_LIST};
const ValueType type_shape = {.read = read_shape,
                              .write = write_shape,
                              .describe = describe_shape,
                              .size = sizeof(Shape),
                              .is_list = true,
                              .forms = FORM_INTEGER | FORM_LIST};
const ValueType type_candidates = {.read = read_candidates,
                                   .write = write_candidates,
                                   .describe = describe_candidates,
                                   .size = sizeof(Ensemble),
                                   .is_list = true,
                                   .forms = FORM_AUTO | FORM_TEXT | FORM_LIST};
const ValueType type_joins = {.read = read_joins,
                              .write = write_joins,
                              .describe = describe_joins,
                              .size = sizeof(Joins),
                              .is_list = true,
                              .forms = FORM_AUTO | FORM_LIST,
                              .items = join_names};
const ValueType type_cells = {.read = read_cells,
                              .write = write_cells,
                              .describe = describe_cells,
                              .size = sizeof(cJSON *),
                              .forms = FORM_LIST};
