#include "cli/config/config.h"

#include "cli/config/schema.h"
#include "cli/config/yaml.h"

#include <stdlib.h>
#include <strings.h>

#define AUTO_COMMENT "# These were auto:"

// The state of reading one tree into the settings.
typedef struct {
    Config *config;
    const char *folder;
    bool resumable_only;
    Fault fault;
} Walker;

static void *field_of(const Settings *settings, const Key *key) {
    return (char *)settings + key->offset;
}

static Phrase describe_item(const cJSON *item) {
    if (cJSON_IsString(item))
        return phrase_format("'%.60s'", item->valuestring);
    return phrase_format("%s", cJSON_IsArray(item) ? "this list" : "a section");
}

static bool read_value(Walker *walker, const Key *key, const cJSON *item) {
    Config *config = walker->config;
    Error *error = walker->fault.error;
    Reading reading = {
        .key = key, .folder = walker->folder, .pool = &config->pool, .fault = &walker->fault};
    walker->fault.item = item;
    error->message[0] = '\0';
    if (key->type->read(field_of(&config->settings, key), item, &reading))
        return true;
    const char *text = json_text(item);
    if (key->type->is_list && strchr(text, ',') && text[0] != '[')
        return FAIL(error, "%s takes a list in brackets, as [a, b]; write [%.200s]", key->path,
                    text);
    if (error->message[0])
        return FAIL_IN(error, "%s", key->path);
    return FAIL(error, "%s must be %s, not %s", key->path, key->type->describe(key).text,
                describe_item(item).text);
}

static cJSON *parse_text(Config *config, const char *text, Error *error) {
    int line;
    cJSON *tree = yaml_parse((Bytes){(char *)text, strlen(text)}, &line, error);
    if (tree) {
        yaml_forget_lines(tree);
        cJSON_AddItemToArray(config->trees, tree);
    }
    return tree;
}

static bool read_default(Walker *walker, const Key *key) {
    walker->config->given[key - schema] = false;
    if (key->fallback)
        return read_value(walker, key,
                          parse_text(walker->config, key->fallback, walker->fault.error));
    memset(field_of(&walker->config->settings, key), 0, key->type->size);
    return true;
}

static bool read_entry(Walker *walker, const char *section, const char *name, const cJSON *item);

static bool read_section(Walker *walker, const char *section, const cJSON *item) {
    if (!cJSON_IsObject(item) && !cJSON_IsNull(item))
        return FAULT(&walker->fault, item, "%s must hold keys, as in \"%s\", not %s",
                     section[0] ? section : "a config",
                     section[0] ? "key: value" : "data: {train: FILE}", describe_item(item).text);
    for (const cJSON *child = item->child; child; child = child->next)
        if (!read_entry(walker, section, child->string, child))
            return false;
    return true;
}

// A name with dots goes down as many levels. A key without a value takes its default.
static bool read_entry(Walker *walker, const char *section, const char *name, const cJSON *item) {
    const char *dot = strchr(name, '.');
    Phrase head = phrase_format("%.*s", (int)strcspn(name, "."), name);
    Phrase path = phrase_format("%s%s%s", section, section[0] ? "." : "", head.text);
    const Key *key = dot ? NULL : schema_find(path.text);
    walker->fault.item = item;
    if (key && walker->resumable_only && !key->resumable)
        return FAIL(walker->fault.error,
                    "%s cannot change in the middle of a run; start a new search", key->path);
    if (key && cJSON_IsNull(item))
        return read_default(walker, key);
    if (key) {
        walker->config->given[key - schema] = true;
        return read_value(walker, key, item);
    }
    if (head.text[0] && schema_is_section(path.text))
        return dot ? read_entry(walker, path.text, dot + 1, item)
                   : read_section(walker, path.text, item);
    schema_explain_unknown(section, name, walker->fault.error);
    return false;
}

bool config_locate(const Config *config, const Fault *fault) {
    if (!fault->item)
        return FAIL_IN(fault->error, "%s", config->path);
    if (yaml_line(fault->item) == 0)
        return FAIL_IN(fault->error, "on the command line");
    return FAIL_IN(fault->error, "%s:%d", config->path, yaml_line(fault->item));
}

static bool read_file(Config *config, Error *error) {
    Bytes text;
    if (!file_read(config->path, MAX_CONFIG_BYTES, &text, error))
        return false;
    int line;
    cJSON *tree = yaml_parse(text, &line, error);
    free(text.data);
    if (!tree)
        return FAIL_IN(error, "%s:%d", config->path, line);
    cJSON_AddItemToArray(config->trees, tree);
    Walker walker = {.config = config,
                     .folder = pool_adopt(&config->pool, path_folder(config->path)),
                     .resumable_only = false,
                     .fault = {error, NULL}};
    return read_section(&walker, "", tree) || config_locate(config, &walker.fault);
}

// Parses a value as YAML only if it is a list, a section, quoted or null. Anything else is taken
// literally, so that paths need no quoting.
static cJSON *parse_override(Config *config, const char *value, Error *error) {
    if (strchr("[{\"'", value[0]) || text_equal(value, "null"))
        return parse_text(config, value, error);
    cJSON *item = cJSON_CreateString(value);
    cJSON_AddItemToArray(config->trees, item);
    return item;
}

static bool read_override(Config *config, const char *override, bool resuming, Error *error) {
    const char *equals = strchr(override, '=');
    if (!equals)
        return FAIL(error, "--set needs key=value, as in search.epochs=5, not '%s'", override);
    const cJSON *value = parse_override(config, equals + 1, error);
    Phrase name = phrase_format("%.*s", (int)(equals - override), override);
    Walker walker = {
        .config = config, .folder = ".", .resumable_only = resuming, .fault = {error, NULL}};
    return (value && read_entry(&walker, "", name.text, value)) ||
           FAIL_IN(error, "--set %.80s", override);
}

static bool check_data_source(const Config *config, Error *error) {
    const DataSettings *data = &config->settings.data;
    for (Part part = PART_TRAIN; part < PART_COUNT; part++)
        if (data->sources[part].label_paths.count && !data->sources[part].paths.count)
            return FAIL(error, "%s: data.%s_labels needs a file in data.%s", config->path,
                        part_names[part], part_names[part]);
    if (data->options.stride && !data->options.window)
        return FAIL(error, "%s: data.stride needs data.window", config->path);
    if (!data->sources[PART_TRAIN].paths.count &&
        (options_cut_logs(&data->options) || data->options.group))
        return FAIL(error, "%s: data.window, data.id and data.group need data.train", config->path);
    int sources = (data->sources[PART_TRAIN].paths.count > 0) + (data->builtin != BUILTIN_NONE) +
                  (data->synthetic.shape.rank > 0);
    return sources == 1 ||
           FAIL(error, "%s: give %s of data.train, data.builtin and data.synthetic.shape",
                config->path, sources ? "only one" : "one");
}

bool config_load_defaults(Config *config, const char *path, Error *error) {
    *config =
        (Config){.path = path, .trees = cJSON_CreateArray(), .given = NEW(bool, schema_count)};
    Walker defaults = {
        .config = config, .folder = ".", .resumable_only = false, .fault = {error, NULL}};
    for (int i = 0; i < schema_count; i++)
        if (!read_default(&defaults, &schema[i]))
            return false;
    return true;
}

bool config_load_for_model(Config *config, const ReadOptions *options, char *const *overrides,
                           int override_count, Error *error) {
    bool ok = config_load_defaults(config, NULL, error);
    config->settings.data.options = *options;
    for (int i = 0; ok && i < override_count; i++)
        ok = read_override(config, overrides[i], false, error);
    return ok;
}

static bool complete(Config *config, char *const *overrides, int override_count, bool resuming,
                     Error *error) {
    for (int i = 0; i < override_count; i++)
        if (!read_override(config, overrides[i], resuming, error))
            return false;
    for (const Key *key = schema; key < schema + schema_count; key++)
        if (key->inherits && !config->given[key - schema])
            memcpy(field_of(&config->settings, key),
                   field_of(&config->settings, schema_find(key->inherits)), key->type->size);
    return check_data_source(config, error);
}

void config_inherit(Config *config, const Settings *settings, const char *prefix) {
    for (const Key *key = schema; key < schema + schema_count; key++)
        if (strncmp(key->path, prefix, strlen(prefix)) == 0) {
            memcpy(field_of(&config->settings, key), field_of(settings, key), key->type->size);
            config->given[key - schema] = true;
        }
}

bool config_override(Config *config, char *const *overrides, int override_count, Error *error) {
    return complete(config, overrides, override_count, false, error);
}

bool config_load(Config *config, const char *path, char *const *overrides, int override_count,
                 bool resuming, Error *error) {
    return config_load_defaults(config, path, error) && read_file(config, error) &&
           complete(config, overrides, override_count, resuming, error);
}

bool config_is_config(const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0))
        return true;
    Bytes text = {0};
    Error ignored;
    int line;
    cJSON *tree = file_read(path, MAX_CONFIG_BYTES, &text, &ignored)
                      ? yaml_parse(text, &line, &ignored)
                      : NULL;
    const char *name = tree && cJSON_IsObject(tree) && tree->child ? tree->child->string : "";
    bool is_known = name[0] && (schema_find(name) || schema_is_section(name));
    cJSON_Delete(tree);
    free(text.data);
    return is_known;
}

bool config_load_for_data(Config *config, const char *data, char *const *overrides,
                          int override_count, Error *error) {
    if (!config_load_defaults(config, data ? data : "the built-in digits", error))
        return false;
    cJSON *item = cJSON_CreateString(data ? data : "digits");
    cJSON_AddItemToArray(config->trees, item);
    Walker walker = {
        .config = config, .folder = ".", .resumable_only = false, .fault = {error, NULL}};
    return read_entry(&walker, "", data ? "data.train" : "data.builtin", item) &&
           complete(config, overrides, override_count, false, error);
}

static void put_at(cJSON *section, const char *path, cJSON *value) {
    for (const char *dot = strchr(path, '.'); dot; path = dot + 1, dot = strchr(path, '.')) {
        Phrase name = phrase_format("%.*s", (int)(dot - path), path);
        cJSON *inner = json_get(section, name.text);
        section = inner ? inner : cJSON_AddObjectToObject(section, name.text);
    }
    cJSON_AddItemToObject(section, path, value);
}

// Returns a key's value as JSON, or NULL if the key is not set or not in use.
static cJSON *value_of(const Settings *settings, const Key *key) {
    bool unused = strstr(key->path, "data.synthetic.") && settings->data.synthetic.shape.rank == 0;
    return unused ? NULL : key->type->write(field_of(settings, key), key);
}

bool config_format(const Settings *settings, Bytes *text, Error *error) {
    cJSON *tree = cJSON_CreateObject();
    for (const Key *key = schema; key < schema + schema_count; key++) {
        cJSON *value = value_of(settings, key);
        if (value)
            put_at(tree, key->path, value);
    }
    bool ok = yaml_format(tree, text, error);
    cJSON_Delete(tree);
    return ok;
}

char *config_value_text(const Settings *settings, const char *path) {
    cJSON *value = value_of(settings, schema_find(path));
    char *text = !value || cJSON_IsString(value) ? text_format("%s", json_text(value))
                                                 : cJSON_PrintUnformatted(value);
    cJSON_Delete(value);
    return text;
}

static bool is_auto(const Settings *settings, const Key *key) {
    char *text = config_value_text(settings, key->path);
    bool found = text_equal(text, "auto");
    free(text);
    return found;
}

bool config_format_resolved(const Config *config, const Settings *resolved, Bytes *text,
                            Error *error) {
    Bytes yaml;
    if (!config_format(resolved, &yaml, error))
        return false;
    Phrase keys = {0};
    for (const Key *key = schema; key < schema + schema_count; key++)
        if (is_auto(&config->settings, key) && !is_auto(resolved, key))
            phrase_append(&keys, " %s", key->path);
    text->data = text_format(AUTO_COMMENT "%s\n%.*s", keys.text, (int)yaml.size, yaml.data);
    text->size = strlen(text->data);
    free(yaml.data);
    return true;
}

bool config_was_auto(Bytes text, const char *path) {
    Phrase line = phrase_format("%.*s ", (int)strcspn(text.data, "\n"), text.data);
    return strstr(line.text, AUTO_COMMENT) == line.text &&
           strstr(line.text, phrase_format(" %s ", path).text);
}

cJSON *config_fixed_values(const Settings *settings) {
    cJSON *values = cJSON_CreateObject();
    for (const Key *key = schema; key < schema + schema_count; key++) {
        if (key->resumable)
            continue;
        cJSON *value = value_of(settings, key);
        cJSON_AddItemToObject(values, key->path, value ? value : cJSON_CreateNull());
    }
    return values;
}

bool config_check_fixed(const Config *config, const cJSON *stored, Error *error) {
    cJSON *values = config_fixed_values(&config->settings);
    const cJSON *changed = NULL;
    for (const cJSON *value = values->child; value && !changed; value = value->next) {
        const cJSON *earlier = json_get(stored, value->string);
        if (earlier && !cJSON_Compare(earlier, value, true))
            changed = earlier;
    }
    cJSON_Delete(values);
    if (!changed)
        return true;
    char *text = cJSON_PrintUnformatted(changed);
    error_set(error,
              "%s: %s cannot change in the middle of a run; start a new search, or set it "
              "back to %s",
              config->path, changed->string, text);
    free(text);
    return false;
}

void config_keep_stored_rules(Config *config) {
    if (!config->given[schema_find("retrain.warm_start") - schema]) {
        config->settings.warm_start = false;
        config->settings.has_old_schedule = config->settings.space.is_fine = true;
    }
    if (!config->given[schema_find("space.ensembles.features") - schema])
        config->settings.space.ensembles[KIND_FEATURES] = ensemble_of(KIND_FEATURES, "raw");
    if (!config->given[schema_find("search.ridge") - schema])
        config->settings.ridge = RIDGE_NO;
    if (!config->given[schema_find("retrain.pilot") - schema])
        config->settings.pilot = PILOT_NO;
    if (!config->given[schema_find("data.skip_rows") - schema])
        config->settings.data.options.has_first_rules = true;
    if (config->given[schema_find("data.folds") - schema])
        return;
    config->settings.data.follows_first_release = true;
    config->settings.data.folds = 1;
}

void config_free(Config *config) {
    cJSON_Delete(config->trees);
    free(config->given);
    pool_free(&config->pool);
}
