// nas init
#include "base/numbers.h"
#include "cli/commands/command.h"
#include "cli/config/schema.h"
#include "cli/config/yaml.h"
#include "cli/output/summary.h"

#include <stdlib.h>

// The keys that are worth a first look. Unless they are given, they appear as comments.
static const struct {
    const char *path, *example, *remark;
} suggestions[] = {
    {.path = "seed",
     .example = "1",
     .remark = "a different seed gives different splits, graphs and weights"},
    {.path = "data.valid",
     .example = "0.2",
     .remark = "the fraction of the data, or the file, used to choose the network"},
    {.path = "data.test",
     .example = "0.2",
     .remark = "the fraction of the data, or the file, that is scored once at the end"},
    {.path = "budget.params",
     .example = "20k",
     .remark = "the most parameters allowed; macs, ram and flash can be limited too"},
    {.path = "search.time_limit",
     .example = "10m",
     .remark = "the time for the whole run; graphs and epochs are adjusted to fill it"},
    {.path = "search.graphs", .example = "16", .remark = "how many random graphs to search"},
    {.path = "retrain.epochs",
     .example = "100",
     .remark = "how many epochs to retrain each of the best graphs for"},
};

static int find_suggestion(const Key *key) {
    for (int i = 0; i < COUNT_OF(suggestions); i++)
        if (text_equal(suggestions[i].path, key->path))
            return i;
    return -1;
}

// Prints a heading for each section of `path` that the previous key, `before`, was not in. Returns
// the last part of the path.
static const char *enter_sections(FILE *out, const char *path, const char *before, int *indent) {
    const char *name = path;
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1, *indent += 2)
        if (strncmp(path, before, dot - path + 1) != 0)
            fprintf(out, "%*s%.*s:\n", *indent, "", (int)(dot - name), name);
    return name;
}

static bool print_value(FILE *out, int indent, const char *name, cJSON *value, Error *error) {
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddItemToObject(entry, name, value);
    Bytes yaml = {0};
    bool ok = yaml_format(entry, &yaml, error);
    for (char *rest = yaml.data; ok && rest && *rest;)
        fprintf(out, "%*s%s\n", indent, "", strsep(&rest, "\n"));
    free(yaml.data);
    cJSON_Delete(entry);
    return ok;
}

static bool print_config(FILE *out, const Config *config, Error *error) {
    fputs("# Run this with `nas search FILE`. To set a key, remove the # before it;\n"
          "# `nas help config` lists them all.\n",
          out);
    const char *before = "";
    for (const Key *key = schema; key < schema + schema_count; key++) {
        const void *field = (const char *)&config->settings + key->offset;
        cJSON *value = config->given[key - schema] ? key->type->write(field, key) : NULL;
        int suggestion = find_suggestion(key), indent = 0;
        if (!value && suggestion < 0)
            continue;
        const char *name = enter_sections(out, key->path, before, &indent);
        before = key->path;
        if (value && !print_value(out, indent, name, value, error))
            return false;
        if (!value)
            fprintf(out, "%-22s# %s\n",
                    phrase_format("%*s# %s: %s", indent, "", name, suggestions[suggestion].example)
                        .text,
                    suggestions[suggestion].remark);
    }
    return true;
}

// Formats the config in memory first, so that a failure prints no partial config.
static bool write_config(const Config *config, Error *error) {
    Bytes text = {0};
    FILE *out = open_memstream(&text.data, &text.size);
    if (!out)
        return FAIL(error, "not enough memory to write the config");
    bool ok = print_config(out, config, error);
    fclose(out);
    if (ok)
        fputs(text.data, stdout);
    free(text.data);
    return ok;
}

static int init(const Arguments *arguments) {
    Error error;
    Workspace workspace = {0};
    const char *data = arguments->operand;
    bool ok = (!data || !config_is_config(data) ||
               FAIL(&error, "%s is a config already; give the data", data)) &&
              workspace_open(&workspace, data, arguments, &error) &&
              workspace_draw_graphs(&workspace, &error);
    if (ok)
        summary_warn(&workspace.experiment);
    if (ok && !arguments->values[OPTION_QUIET])
        summary_print_data(stderr, &workspace.experiment);
    ok = ok && write_config(&workspace.config, &error);
    workspace_free(&workspace);
    return ok ? STATUS_DONE : command_fail(STATUS_BAD_INPUT, &error);
}

const Command command_init = {
    .name = "init",
    .operand = "[DATA]",
    .summary = "Print a short commented config that runs as it is",
    .details =
        "DATA is a file, a folder or a quoted pattern; without it, the config uses the built-in "
        "digits.\n"
        "The data is read first, so that the config is known to work. Keys given by --set go into "
        "it.\n\n"
        "Example: nas init ecg_TRAIN.tsv --set data.test=ecg_TEST.tsv > ecg.yaml\n",
    .options = CONFIG_OPTIONS,
    .run = init,
};
