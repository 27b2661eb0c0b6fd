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
    {"seed", "1", "another gives other splits, graphs and weights"},
    {"data.valid", "0.2", "a fraction of the data, or a file; it chooses the network"},
    {"data.test", "0.2", "likewise; scored once, at the end, for an honest figure"},
    {"budget.params", "20k", "the largest model; there are also macs, ram and flash"},
    {"search.time_limit", "10m", "for the whole run, whose effort grows or shrinks to fill it"},
    {"search.graphs", "16", "how many random graphs to search"},
    {"retrain.epochs", "100", "for each of the best graphs"},
};

static int find_suggestion(const Key *key) {
    for (int i = 0; i < COUNT_OF(suggestions); i++)
        if (text_equal(suggestions[i].path, key->path))
            return i;
    return -1;
}

// Prints the sections of a path that the one before it did not lie in. Gives the path's last part.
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

// Nothing is printed unless all of it can be.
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
    "init",
    "[DATA]",
    "Print a short commented config that runs as it is",
    "DATA is a file, a folder or a quoted pattern; without it, the config uses the built-in "
    "digits.\n"
    "The data is read first, so that the config is known to work. Keys given by --set go into "
    "it.\n\n"
    "Example: nas init ecg_TRAIN.tsv --set data.test=ecg_TEST.tsv > ecg.yaml\n",
    CONFIG_OPTIONS,
    init,
};
