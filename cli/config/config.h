// Reads a config file and the command line's overrides into Settings, and writes them out again.
#pragma once

#include "base/file.h"
#include "search/experiment/settings.h"

typedef struct {
    Settings settings;
    const char *path;
    cJSON *trees; // the parsed file and overrides, which the settings point into
    bool *given;  // for each key of the schema, whether the user set it
    Pool pool;
} Config;

// Each override is "key.path=value". With `resuming`, they may only touch keys that leave the
// result alone. Release the config also after a failure.
bool config_load(Config *config, const char *path, char *const *overrides, int override_count,
                 bool resuming, Error *error);

// True if the file is named like YAML, or begins with a key of the schema. Anything else is data.
bool config_is_config(const char *path);

// Builds a config for a data path: applies the defaults, sets data.train to the path (or uses the
// built-in digits if it is NULL), and applies the overrides.
bool config_load_for_data(Config *config, const char *data, char *const *overrides,
                          int override_count, Error *error);

// Builds a config for a trained model: applies the defaults, the model's options for reading data,
// and then the overrides.
bool config_load_for_model(Config *config, const ReadOptions *options, char *const *overrides,
                           int override_count, Error *error);

// These three build a config in steps: from the defaults, with the keys that begin with `prefix` as
// other settings have them, and with overrides. Those settings must outlive the config.
bool config_load_defaults(Config *config, const char *path, Error *error);
void config_inherit(Config *config, const Settings *settings, const char *prefix);
bool config_override(Config *config, char *const *overrides, int override_count, Error *error);

// Puts the file and line of a fault's item, if it has one, before its message. Returns false.
bool config_locate(const Config *config, const Fault *fault);

// Writes the settings as YAML. Paths are absolute, so the text works from any folder.
bool config_format(const Settings *settings, Bytes *text, Error *error);

// Writes a run's resolved settings as YAML, below a comment that lists the keys that were auto.
bool config_format_resolved(const Config *config, const Settings *resolved, Bytes *text,
                            Error *error);

// True if the comment from config_format_resolved lists the key.
bool config_was_auto(Bytes text, const char *path);

// A key's value as text, which is empty if it is not set. Release with free().
char *config_value_text(const Settings *settings, const char *path);

// The values of the keys that cannot change during a run, by their paths.
cJSON *config_fixed_values(const Settings *settings);

// Fails if a key differs from its stored value. Keys that were not stored pass, so that a run
// outlives the release that began it.
bool config_check_fixed(const Config *config, const cJSON *stored, Error *error);

// For a run folder's own config.yaml, which spells out every key that its release knew. If it is
// from the first release, this keeps the rules that the run began with.
void config_keep_stored_rules(Config *config);

void config_free(Config *config);
