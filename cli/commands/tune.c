// nas tune. It is a run without a search, whose networks start from the weights of another run.
#include "base/numbers.h"
#include "cli/commands/drive.h"
#include "cli/commands/original.h"
#include "cli/commands/start.h"
#include "cli/config/schema.h"
#include "search/experiment/tuning.h"

#include <stdlib.h>

// What `--set` changes in place of a search's defaults.
static char *const defaults[] = {"retrain.weights.lr=0.001", "data.folds=1"};

// The keys that begin like this keep the original's values.
static const char *const inherited[] = {"budget.",
                                        "deploy.",
                                        "data.task",
                                        "data.class_weights",
                                        "search.metric",
                                        "retrain.label_smoothing",
                                        NULL};

static bool is_fixed(const Key *key) {
    static const char *const fixed[] = {"data.train",     "data.builtin",       "data.task",
                                        "retrain.graphs", "retrain.pretrained", NULL};
    static const char *const useful[] = {"search.metric", "search.time_limit", NULL};
    bool is_of_search = strncmp(key->path, "space.", strlen("space.")) == 0 ||
                        strncmp(key->path, "search.", strlen("search.")) == 0 ||
                        strncmp(key->path, "data.synthetic.", strlen("data.synthetic.")) == 0;
    return is_of_search ? text_find(useful, key->path) < 0 : text_find(fixed, key->path) >= 0;
}

static bool check_keys(const Arguments *arguments, Error *error) {
    Config config;
    bool ok = config_load_for_model(&config, &(ReadOptions){0}, arguments->overrides,
                                    arguments->override_count, error);
    for (const Key *key = schema; ok && key < schema + schema_count; key++)
        if (config.given[key - schema] && is_fixed(key))
            ok = FAIL(error, "%s cannot be set, since tuning keeps the run's networks%s", key->path,
                      key->path[0] == 'd' ? " and takes its data from the command line" : "");
    config_free(&config);
    return ok;
}

static Names absolute_paths(const char *const *paths, int count, Pool *pool) {
    Names names = {POOL_NEW(pool, const char *, count), count};
    for (int i = 0; i < count; i++)
        names.items[i] = pool_adopt(pool, path_absolute(".", paths[i]));
    return names;
}

// The run's own data is read and split as it was then, so that the same cases are held out.
static void choose_data(Config *config, Original *original, Source data) {
    Pretrained *pretrained = &original->pretrained;
    const DataSettings *own = &original->workspace.experiment.settings.data;
    if (pretrained->is_own_data) {
        config_inherit(config, &original->workspace.config.settings, "data.");
        pretrained->reads_like_model = own->model != NULL;
        pretrained->follows_first_release = own->follows_first_release;
        pretrained->has_first_rules = own->options.has_first_rules;
    } else {
        config->settings.data.sources[PART_TRAIN] = data;
        config->settings.data.options = pretrained->model.preprocessing.options;
        pretrained->reads_like_model = true;
        pretrained->has_first_rules = pretrained->model.preprocessing.options.has_first_rules;
    }
}

static bool make_config(Config *config, Original *original, Source data, const Arguments *arguments,
                        Error *error) {
    if (!config_load_defaults(config, arguments->operand, error))
        return false;
    for (int i = 0; inherited[i]; i++)
        config_inherit(config, &original->workspace.config.settings, inherited[i]);
    choose_data(config, original, data);
    config->settings.augment = original->augment;
    config->settings.pretrained = FOLDER_PRETRAINED;
    return config_override(config, defaults, COUNT_OF(defaults), error) &&
           config_override(config, arguments->overrides, arguments->override_count, error);
}

// A ridge graph is solved afresh, so it would know only the classes of the new data.
static void drop_ridges(Pretrained *pretrained) {
    for (int i = pretrained->best.count - 1; i >= 0 && pretrained->best.count > 1; i--)
        if (arch_is_ridge(&pretrained->best.archs[i]))
            pretrained_drop_network(pretrained, i);
}

static Phrase name_lacking(const Labels *classes, const bool *is_lacking, int count) {
    Phrase names = {0};
    for (int k = 0, named = 0; k < classes->count && named < 5; k++)
        if (is_lacking[k] && ++named)
            phrase_list(&names, phrase_format("'%.40s'", classes->names[k]).text);
    if (count > 5)
        phrase_append(&names, " and %d more", count - 5);
    return names;
}

// A network forgets a class that it no longer sees, unless it rehearses some of the old cases.
static bool protect_classes(Original *original, const Experiment *experiment, Error *error) {
    Pretrained *pretrained = &original->pretrained;
    const Labels *classes = &pretrained->model.preprocessing.classes;
    const Split *train = &experiment->partition.splits[PART_TRAIN];
    int lacking;
    bool *is_lacking = tuning_find_lacking(pretrained, train, &lacking);
    Phrase names = name_lacking(classes, is_lacking, lacking);
    free(is_lacking);
    if (!lacking)
        return true;
    if (original->has_data) {
        pretrained->rehearsal = tuning_draw_rehearsal(&original->workspace.experiment.partition,
                                                      classes->count, train->count);
        return true;
    }
    if (lacking == classes->count || experiment->dataset.outputs.count - lacking < 2)
        return FAIL(error,
                    "the data has no case of %s, and that of %s has moved or changed, so the model "
                    "would forget; add some cases of each class",
                    names.text, original->folder.root);
    drop_ridges(pretrained);
    warnings_add(
        &pretrained->warnings,
        "the data has no case of %s, and that of the original run has moved or changed, so "
        "the model will find %s less often; add some cases of each class",
        names.text, lacking == 1 ? "that class" : "those classes");
    return true;
}

// Cases that trained the original flatter both models.
static void check_held_out(Original *original, const Experiment *experiment) {
    Pretrained *pretrained = &original->pretrained;
    const Split *splits = experiment->partition.splits;
    bool has_test = splits[PART_TEST].count > 0;
    const Split *compared = &splits[has_test ? PART_TEST : PART_VALID];
    int known = original_count_known(original, compared);
    // A few cases may be equal by chance, or because the data has always repeated them.
    pretrained->knows_valid =
        original_count_known(original, &splits[PART_VALID]) > splits[PART_VALID].count / 20;
    if (known > compared->count / 20)
        warnings_add(&pretrained->warnings,
                     "the original run has trained on %d of the %d %s cases, so the scores before "
                     "and after are both too high; name other cases in data.test",
                     known, compared->count, has_test ? "test" : "validation");
    Phrase shared = original_find_shared(original, &compared->cases->reader.files);
    if (!original->has_data && shared.text[0])
        warnings_add(&pretrained->warnings,
                     "the original run may have trained on %s, so the scores before and after may "
                     "both be too high; name other cases in data.test",
                     shared.text);
}

// The data is read twice, since what it lacks or shares decides what the copy must hold.
static bool load(Workspace *workspace, const Arguments *arguments, void *state, Error *error) {
    Original *original = state;
    Experiment *experiment = &workspace->experiment;
    const Settings *settings = &workspace->config.settings;
    const char *labels = arguments->values[OPTION_LABELS];
    Source data = {absolute_paths((const char *const *)arguments->inputs, arguments->input_count,
                                  &original->pool),
                   absolute_paths(&labels, labels != NULL, &original->pool)};
    if (labels && !data.paths.count)
        return FAIL(error, "--labels needs DATA");
    if (!check_keys(arguments, error) ||
        !original_open(original, arguments->operand, arguments->values[OPTION_GRAPH], data,
                       error) ||
        !make_config(&workspace->config, original, data, arguments, error) ||
        !experiment_load_tuning(experiment, settings, &original->pretrained, error) ||
        !protect_classes(original, experiment, error))
        return false;
    check_held_out(original, experiment);
    experiment_free(&original->workspace.experiment);
    experiment_free(experiment);
    return experiment_load_tuning(experiment, settings, &original->pretrained, error);
}

static bool check_apart(const char *output, const char *run, Error *error) {
    char *path = path_resolve(output), *root = path_resolve(run);
    size_t length = strlen(root);
    bool is_inside = strncmp(path, root, length) == 0 && strchr("/", path[length]);
    free(path);
    free(root);
    return !is_inside ||
           FAIL(error, "tuning leaves %s as it is; choose a folder outside it with -o", run);
}

static int lead(const Arguments *arguments) {
    Error error;
    if (!check_apart(arguments->values[OPTION_OUTPUT] ?: "runs", arguments->operand, &error))
        return command_fail(STATUS_BAD_INPUT, &error);
    Original original = {0};
    Phrase name = phrase_format("%s-tuned", start_name_of(arguments->operand).text);
    int status = start_run(arguments, name.text, load, &original);
    original_free(&original);
    return status;
}

static int tune(const Arguments *arguments) {
    return drive_launch(arguments, lead);
}

const Command command_tune = {
    .name = "tune",
    .operand = "RUN [DATA]...",
    .summary = "Go on from a run's weights on new data, in a new run folder",
    .details =
        "DATA is read as the run's model reads it, and may have new classes. Without DATA,\n"
        "the run's own is used. The summary gives the score before and after, on cases that\n"
        "are held out. RUN stays as it is. Without -o, the new run goes to runs/NAME-tuned.\n\n"
        "Example: nas tune runs/walk anna.csv -o runs/anna --set data.test=anna-later.csv\n",
    .options = TAKES(OPTION_OUTPUT) | TAKES(OPTION_GRAPH) | TAKES(OPTION_LABELS) | CONFIG_OPTIONS,
    .run = tune,
    .prints_only_summary = true,
};
