#include "cli/commands/original.h"

#include "cli/commands/chosen.h"
#include "cli/commands/record.h"
#include "search/codegen/trained.h"

#include <stdlib.h>

static bool read_pretrained(Pretrained *pretrained, const Folder *folder, const char *graph,
                            Error *error) {
    Chosen chosen = {0};
    Trained trained = {0};
    bool ok = hashes_verify_run(folder, error) &&
              chosen_read_model(&chosen, folder, graph, error) &&
              trained_open(&trained, chosen.json, chosen.onnx, error) &&
              pretrained_create(pretrained, chosen.json, &chosen.onnx, error) &&
              trained_load_weights(&trained, folder, pretrained->weights, error);
    trained_free(&trained);
    chosen_clear(&chosen);
    char *path = path_resolve(folder->root), *text = text_escape(path);
    pretrained->run = phrase_format("%s", text);
    free(path);
    free(text);
    return ok;
}

static AugmentSet read_augment(const Folder *folder) {
    Error ignored;
    cJSON *result = format_load(folder->result, &ignored);
    const cJSON *names = json_get(json_get(result, "best"), "augment"), *name;
    AugmentSet set = 0;
    cJSON_ArrayForEach(name, names) {
        int augment = text_find(augment_names, json_text(name));
        set |= augment < 0 ? 0 : 1 << augment;
    }
    cJSON_Delete(result);
    return set;
}

// Reads the run's cases again, with those of data.train from `data` if that has paths. If they
// are the same, its config names those paths from then on.
static bool load_data(Original *original, const cJSON *record, Source data, Error *error) {
    Experiment *experiment = &original->workspace.experiment;
    Settings settings = original->workspace.config.settings;
    Source *train = &settings.data.sources[PART_TRAIN];
    if (data.paths.count)
        *train =
            (Source){data.paths, data.label_paths.count ? data.label_paths : train->label_paths};
    experiment_free(experiment);
    if (!experiment_load(experiment, &settings, error))
        return false;
    experiment_identify(experiment, (Hash){""});
    if (!text_equal(json_text(json_get(record, "data_hash")), experiment->data_hash.text))
        return record ? FAIL(error, "it has changed")
                      : FAIL(error, "%s is missing or damaged", original->folder.record);
    original->workspace.config.settings.data.sources[PART_TRAIN] = *train;
    return true;
}

bool original_open(Original *original, const char *root, const char *graph, Source data,
                   Error *error) {
    original->folder = folder_at(root);
    const Folder *folder = &original->folder;
    if (!read_pretrained(&original->pretrained, folder, graph, error))
        return false;
    original->augment = read_augment(folder);
    Error cause;
    cJSON *record = record_load(folder, &cause);
    bool ok = record_open_config(&original->workspace, record, folder, &(Arguments){0}, error);
    original->pretrained.is_own_data = ok && load_data(original, record, data, &cause);
    original->has_data =
        original->pretrained.is_own_data ||
        (ok && data.paths.count && load_data(original, record, (Source){0}, &cause));
    cJSON_Delete(record);
    return ok && (original->pretrained.is_own_data || data.paths.count ||
                  FAIL(error, "the data of %s cannot be read again (%s); name the data to tune on",
                       root, cause.message));
}

static Hash hash_of_case(const Split *split, int n) {
    size_t size = shape_count(split->cases->shape) * sizeof(float);
    return hash_of_bytes((Bytes){(char *)split_values(split, n), size});
}

int original_count_known(const Original *original, const Split *split) {
    const Experiment *experiment = &original->workspace.experiment;
    Part last = experiment->settings.final_fit ? PART_VALID : PART_TRAIN;
    Labels known = {0};
    for (Part part = PART_TRAIN; original->has_data && part <= last; part++)
        for (int n = 0; n < experiment->partition.splits[part].count; n++)
            labels_intern(&known, hash_of_case(&experiment->partition.splits[part], n).text);
    int count = 0;
    for (int n = 0; n < split->count; n++)
        count += labels_find(&known, hash_of_case(split, n).text) >= 0;
    labels_free(&known);
    return count;
}

Phrase original_find_shared(const Original *original, const Files *files) {
    const DataSettings *data = &original->workspace.config.settings.data;
    Files own;
    Error ignored;
    const char *shared =
        files_expand(&own, data->sources[PART_TRAIN].paths, data->options.has_first_rules, &ignored)
            ? files_find_shared(&own, files)
            : NULL;
    files_free(&own);
    return phrase_format("%s", shared ?: "");
}

void original_free(Original *original) {
    workspace_free(&original->workspace);
    pretrained_free(&original->pretrained);
    if (original->folder.root)
        folder_free(&original->folder);
    pool_free(&original->pool);
}
