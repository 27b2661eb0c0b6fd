// nas compare
#include "cli/commands/command.h"
#include "cli/config/schema.h"
#include "cli/output/spreadsheet.h"
#include "cli/output/terminal.h"
#include "search/data/reader/files.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { VALID, TEST, PARAMS, MACS, SECONDS, FIGURE_COUNT };
static const char *const figure_names[] = {"valid", "test", "params", "macs", "seconds"};

typedef struct {
    const char *used, *asked; // the value that the run used, and the one given, which may be auto
    bool is_inherited;
} Setting;

// A finished run.
typedef struct {
    const char *root, *score;
    Setting *settings;            // indexed like the schema
    double figures[FIGURE_COUNT]; // the test score is NaN if the run has none
} Entry;

typedef struct {
    Entry *entries;
    int count;
    bool *is_column; // for each key of the schema, whether the table shows it
    Pool pool;
} Comparison;

static bool read_settings(Entry *entry, const char *path, Pool *pool, Error *error) {
    Config config;
    Bytes text = {0};
    bool ok =
        config_load(&config, path, NULL, 0, false, error) && file_read(path, INT_MAX, &text, error);
    if (ok)
        config_keep_stored_rules(&config);
    Setting *settings = entry->settings = POOL_NEW(pool, Setting, schema_count);
    for (int k = 0; ok && k < schema_count; k++) {
        const char *used = pool_adopt(pool, config_value_text(&config.settings, schema[k].path));
        settings[k] = (Setting){used, config_was_auto(text, schema[k].path) ? "auto" : used};
    }
    for (int k = 0; ok && k < schema_count; k++)
        settings[k].is_inherited =
            schema[k].inherits &&
            text_equal(settings[k].used, settings[schema_find(schema[k].inherits) - schema].used);
    free(text.data);
    config_free(&config);
    return ok;
}

static bool read_figures(Entry *entry, const cJSON *result, const Folder *folder, Error *error) {
    const cJSON *best = json_get(result, "best");
    const char *status = json_text(json_get(result, "status"));
    if (text_equal(status, "running"))
        return FAIL(error, "it has not finished");
    if (text_equal(status, "failed"))
        return FAIL(error, "it failed: %s", json_text(json_get(result, "error")));
    double *figures = entry->figures;
    Score valid;
    bool has_score = score_from_json(&valid, json_get(best, "valid"));
    entry->score = has_score ? metric_names[valid.task->headline] : "";
    figures[VALID] = json_number(json_get(best, "valid"), entry->score);
    figures[TEST] = json_number(json_get(best, "test"), entry->score);
    figures[PARAMS] = json_number(best, "params");
    figures[MACS] = json_number(best, "macs");
    figures[SECONDS] = json_number(result, "seconds");
    return isfinite(figures[VALID] + figures[PARAMS] + figures[MACS] + figures[SECONDS]) ||
           FAIL(error, "%s is damaged: it lacks a score, a size or the time", folder->result);
}

static bool add_run(Comparison *comparison, const char *root, Error *error) {
    for (int i = 0; i < comparison->count; i++)
        if (files_are_one(root, comparison->entries[i].root))
            return FAIL(error, "it is given twice");
    Entry entry = {root};
    Folder folder = folder_at(root);
    cJSON *result = folder_check_run(&folder, error) ? format_load(folder.result, error) : NULL;
    bool ok = result && read_figures(&entry, result, &folder, error) &&
              hashes_check_config(&folder, error) &&
              read_settings(&entry, folder.config, &comparison->pool, error);
    if (ok)
        APPEND(comparison->entries, comparison->count, entry);
    cJSON_Delete(result);
    folder_free(&folder);
    return ok;
}

// A key gets a column if the runs' configs gave it different values, and the values that they used
// also differ. Seeds, and keys that only inherit their value, get none.
static bool tells_apart(const Comparison *comparison, int key) {
    const char *path = schema[key].path, *dot = strrchr(path, '.');
    const Setting *first = &comparison->entries[0].settings[key];
    bool asked_differs = false, used_differs = false, always_inherited = true;
    for (int i = 0; i < comparison->count; i++) {
        const Setting *setting = &comparison->entries[i].settings[key];
        asked_differs |= !text_equal(setting->asked, first->asked);
        used_differs |= !text_equal(setting->used, first->used);
        always_inherited &= setting->is_inherited;
    }
    return asked_differs && used_differs && !always_inherited &&
           !text_equal(dot ? dot + 1 : path, "seed");
}

static bool share_row(const Comparison *comparison, const Entry *a, const Entry *b) {
    for (int k = 0; k < schema_count; k++)
        if (comparison->is_column[k] && !text_equal(a->settings[k].asked, b->settings[k].asked))
            return false;
    return text_equal(a->score, b->score);
}

static void print_number(double number) {
    putchar(',');
    if (isfinite(number))
        printf("%.*g", fabs(number) < 1e5 ? 6 : 12, number);
}

static void print_spread(const Entry *const *row, int count, int figure) {
    double origin = row[0]->figures[figure], sum = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        double difference = row[i]->figures[figure] - origin;
        sum += difference;
        squares += difference * difference;
    }
    print_number(origin + sum / count);
    print_number(count > 1 ? sqrt((squares - sum * sum / count) / (count - 1)) : NAN);
}

static void print_row(const Comparison *comparison, const Entry *const *row, int count) {
    for (int k = 0; k < schema_count; k++)
        if (comparison->is_column[k]) {
            spreadsheet_write(stdout, "", row[0]->settings[k].asked);
            putchar(',');
        }
    printf("%d,%s", count, row[0]->score);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        print_spread(row, count, figure);
    putchar('\n');
}

// Rows come in the order of their first runs.
static void print_table(Comparison *comparison) {
    comparison->is_column = POOL_NEW(&comparison->pool, bool, schema_count);
    for (int k = 0; k < schema_count; k++)
        if ((comparison->is_column[k] = tells_apart(comparison, k)))
            printf("%s,", schema[k].path);
    fputs("runs,score", stdout);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        printf(",%s_mean,%s_sd", figure_names[figure], figure_names[figure]);
    putchar('\n');
    const Entry *entries = comparison->entries;
    const Entry **row = POOL_NEW(&comparison->pool, const Entry *, comparison->count);
    for (int first = 0; first < comparison->count; first++) {
        int count = 0;
        for (int i = 0; i < comparison->count; i++)
            if (share_row(comparison, &entries[first], &entries[i]))
                row[count++] = &entries[i];
        if (row[0] == &entries[first])
            print_row(comparison, row, count);
    }
}

static int compare(const Arguments *arguments) {
    Comparison comparison = {0};
    for (int i = 0; i <= arguments->input_count; i++) {
        const char *root = i ? arguments->inputs[i - 1] : arguments->operand;
        Error error;
        if (!add_run(&comparison, root, &error))
            terminal_line(stderr, "nas: leaving out %s: %s", root, error.message);
    }
    if (comparison.count)
        print_table(&comparison);
    free(comparison.entries);
    pool_free(&comparison.pool);
    return comparison.count
               ? STATUS_DONE
               : command_fail(STATUS_BAD_INPUT, &(Error){"there is no finished run to compare"});
}

const Command command_compare = {
    .name = "compare",
    .operand = "DIR...",
    .summary = "Tabulate the score, size and time of many runs as CSV",
    .details =
        "Runs whose configs differ only in their seeds share a row, which has each figure's mean "
        "and\n"
        "standard deviation. Folders that are unfinished or damaged are named, and left out.\n\n"
        "Example: nas compare runs/* > methods.csv\n",
    .run = compare,
};
