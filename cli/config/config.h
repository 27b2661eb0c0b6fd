// Reads a config file and the command line's overrides into Settings, and writes them out again.
#pragma once

#include "base/file.h"
#include "search/experiment/settings.h"

typedef struct {
    Settings settings;
    const char *path;
    cJSON *trees; // the file's and the overrides', which the settings point into
    bool *given;  // by key
    Pool pool;
} Config;

// Each override is "key.path=value". With `resuming`, they may only touch keys that leave the
// result alone. Release the config also after a failure.
bool config_load(Config *config, const char *path, char *const *overrides, int override_count,
                 bool resuming, Error *error);

// True if the file is named like YAML, or begins with a key of the schema. Anything else is data.
bool config_is_config(const char *path);

// Without a file: the defaults, then this path as data.train or else the built-in digits, then the
// overrides.
bool config_load_for_data(Config *config, const char *data, char *const *overrides,
                          int override_count, Error *error);

// Without a file: the defaults, then a model's options for reading data, then the overrides.
bool config_load_for_model(Config *config, const ReadOptions *options, char *const *overrides,
                           int override_count, Error *error);

// Puts the file and line of a fault's item, if it has one, before its message. Returns false.
bool config_locate(const Config *config, const Fault *fault);

// YAML that gives these very settings, wherever it is kept.
bool config_format(const Settings *settings, Bytes *text, Error *error);

// The same for what a run has made of a config, after a comment that lists the keys that were auto.
bool config_format_resolved(const Config *config, const Settings *resolved, Bytes *text,
                            Error *error);

// True if that comment lists a key.
bool config_was_auto(Bytes text, const char *path);

// A key's value as text, which is empty if it is not set. Release with free().
char *config_value_text(const Settings *settings, const char *path);

// The values of the keys that cannot change during a run, by their paths.
cJSON *config_fixed_values(const Settings *settings);

// Fails if a key differs from its stored value. Keys that were not stored pass, so that a run
// outlives the release that began it.
bool config_check_fixed(const Config *config, const cJSON *stored, Error *error);

void config_free(Config *config);
