#include "search/experiment/pretrained.h"

#include "nn/cpu/cpu.h"
#include "search/data/io/npz.h"
#include "search/folder/checkpoint.h"
#include "search/folder/hashes.h"
#include "search/space/lower.h"

#include <limits.h>
#include <stdlib.h>

// The paths of a pretrained model's files.
typedef struct {
    const char *record, *model, *cases;
    Pool pool;
} Paths;

static Paths paths_in(const char *folder) {
    Paths paths = {0};
    paths.record = pool_adopt(&paths.pool, text_format("%s/pretrained.json", folder));
    paths.model = pool_adopt(&paths.pool, text_format("%s/model.onnx", folder));
    paths.cases = pool_adopt(&paths.pool, text_format("%s/cases.npz", folder));
    return paths;
}

static const char *place_network(Pretrained *pretrained, int index, const char *folder) {
    free(pretrained->checkpoints[index]);
    return pretrained->checkpoints[index] = text_format("%s/network-%d.npz", folder, index + 1);
}

bool pretrained_create(Pretrained *pretrained, Bytes best_json, Bytes *onnx, Error *error) {
    *pretrained = (Pretrained){.onnx = *onnx};
    *onnx = (Bytes){0};
    return model_decode(&pretrained->model, pretrained->onnx, error) &&
           best_parse(&pretrained->best, best_json, error);
}

void pretrained_drop_network(Pretrained *pretrained, int index) {
    Best *best = &pretrained->best;
    cJSON_DeleteItemFromArray(json_get(best->json, "networks"), index);
    arch_free(&best->archs[index]);
    store_free(&pretrained->weights[index]);
    for (best->count--; index < best->count; index++) {
        best->graphs[index] = best->graphs[index + 1];
        best->archs[index] = best->archs[index + 1];
        pretrained->weights[index] = pretrained->weights[index + 1];
    }
    pretrained->weights[best->count] = (Store){0};
}

static bool save_rehearsal(const Pretrained *pretrained, const char *path, Error *error) {
    const Rehearsal *rehearsal = &pretrained->rehearsal;
    Shape cases = SHAPE(rehearsal->count);
    NpzWriter writer = npz_begin();
    npz_add_floats(&writer, "x", shape_join(cases, pretrained->model.preprocessing.shape),
                   rehearsal->values);
    npz_add_array(&writer, "y",
                  &(Array){.type = {'i', sizeof(int), IS_BIG_ENDIAN},
                           .shape = cases,
                           .data = (char *)rehearsal->classes});
    return npz_finish(&writer, path, error);
}

// The state names the network as a finished job's does, so that the file can serve as a teacher.
static bool save_network(Pretrained *pretrained, int index, const char *folder, Error *error) {
    cJSON *state = format_new_object();
    arch_to_json(&pretrained->best.archs[index], cJSON_AddObjectToObject(state, "derived"));
    bool ok = checkpoint_save(place_network(pretrained, index, folder), state,
                              &pretrained->weights[index], CONTENTS_VALUES, error);
    cJSON_Delete(state);
    return ok;
}

static cJSON *record_of(const Pretrained *pretrained) {
    cJSON *json = format_new_object();
    cJSON_AddStringToObject(json, "run", pretrained->run.text);
    cJSON_AddStringToObject(json, "model_hash", hash_of_bytes(pretrained->onnx).text);
    cJSON_AddItemReferenceToObject(json, "best", pretrained->best.json);
    cJSON_AddNumberToObject(json, "rehearsed", pretrained->rehearsal.count);
    cJSON_AddBoolToObject(json, "reads_like_model", pretrained->reads_like_model);
    cJSON_AddBoolToObject(json, "follows_first_release", pretrained->follows_first_release);
    cJSON_AddBoolToObject(json, "has_first_rules", pretrained->has_first_rules);
    cJSON_AddBoolToObject(json, "is_own_data", pretrained->is_own_data);
    cJSON_AddBoolToObject(json, "knows_valid", pretrained->knows_valid);
    cJSON *warnings = cJSON_AddArrayToObject(json, "warnings");
    for (int i = 0; i < pretrained->warnings.count; i++)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(pretrained->warnings.items[i]));
    return json;
}

bool pretrained_save(Pretrained *pretrained, const char *folder, Error *error) {
    Paths paths = paths_in(folder);
    cJSON *record = record_of(pretrained);
    bool ok = folder_create(folder, error) &&
              file_replace(paths.model, pretrained->onnx.data, pretrained->onnx.size, error) &&
              (!pretrained->rehearsal.count || save_rehearsal(pretrained, paths.cases, error));
    for (int i = 0; ok && i < pretrained->best.count; i++)
        ok = save_network(pretrained, i, folder, error);
    ok = ok && sealed_save(paths.record, record, error);
    cJSON_Delete(record);
    pool_free(&paths.pool);
    return ok;
}

static bool load_model(Pretrained *pretrained, const cJSON *record, const char *path,
                       Error *error) {
    Bytes onnx = {0};
    char *best = cJSON_PrintUnformatted(json_get(record, "best"));
    bool ok = file_read(path, INT_MAX, &onnx, error) &&
              (text_equal(hash_of_bytes(onnx).text, json_text(json_get(record, "model_hash"))) ||
               FAIL(error, "%s is damaged: it does not have its recorded hash", path)) &&
              pretrained_create(pretrained, (Bytes){best, best ? strlen(best) : 0}, &onnx, error);
    free(onnx.data);
    free(best);
    return ok;
}

static bool load_weights(Store *store, const Arch *arch, const char *path, Error *error) {
    Network network;
    bool ok = lower(&network, arch, &(Scaling){0}, LOWER_FUSED, error) &&
              store_create_values(store, &network.graph, cpu_variant(0), rng_seed(0), error) &&
              checkpoint_load_store(path, store, CONTENTS_VALUES, error);
    graph_free(&network.graph);
    return ok;
}

static bool take_rehearsal(Pretrained *pretrained, int count, const Array *x, const Array *y) {
    const Preprocessing *model = &pretrained->model.preprocessing;
    if (!shape_equal(x->shape, shape_join(SHAPE(count), model->shape)) || x->type.kind != 'f' ||
        !shape_equal(y->shape, SHAPE(count)) || y->type.kind != 'i')
        return false;
    pretrained->rehearsal = (Rehearsal){count, NEW(float, shape_count(x->shape)), NEW(int, count)};
    for (int n = 0; n < count; n++) {
        if (array_integer(y, n) < 0 || array_integer(y, n) >= model->classes.count)
            return false;
        pretrained->rehearsal.classes[n] = (int)array_integer(y, n);
    }
    return array_to_floats(x, shape_count(x->shape), pretrained->rehearsal.values);
}

static bool load_rehearsal(Pretrained *pretrained, int count, const char *path, Error *error) {
    zip_t *archive = npz_open(path, error);
    if (!archive)
        return false;
    Array x = {0}, y = {0};
    bool ok = npz_read_array(archive, "x", &x, error) && npz_read_array(archive, "y", &y, error) &&
              (take_rehearsal(pretrained, count, &x, &y) ||
               FAIL(error, "its cases do not fit the model"));
    zip_discard(archive);
    free(x.data);
    free(y.data);
    return ok || FAIL_IN(error, "%s", path);
}

static void take_record(Pretrained *pretrained, const cJSON *record) {
    pretrained->run = phrase_format("%s", json_text(json_get(record, "run")));
    pretrained->reads_like_model = cJSON_IsTrue(json_get(record, "reads_like_model"));
    pretrained->follows_first_release = cJSON_IsTrue(json_get(record, "follows_first_release"));
    pretrained->has_first_rules = cJSON_IsTrue(json_get(record, "has_first_rules"));
    pretrained->is_own_data = cJSON_IsTrue(json_get(record, "is_own_data"));
    pretrained->knows_valid = cJSON_IsTrue(json_get(record, "knows_valid"));
    const cJSON *warnings = json_get(record, "warnings"), *warning;
    cJSON_ArrayForEach(warning, warnings) {
        warnings_add(&pretrained->warnings, "%s", json_text(warning));
    }
}

bool pretrained_load(Pretrained *pretrained, const char *folder, Error *error) {
    *pretrained = (Pretrained){0};
    Paths paths = paths_in(folder);
    cJSON *record = sealed_load(paths.record, error);
    bool ok = record && format_check(record, paths.record, error) &&
              load_model(pretrained, record, paths.model, error);
    for (int i = 0; ok && i < pretrained->best.count; i++)
        ok = load_weights(&pretrained->weights[i], &pretrained->best.archs[i],
                          place_network(pretrained, i, folder), error);
    int rehearsed;
    if (ok && json_to_int(json_get(record, "rehearsed"), 1, INT_MAX, &rehearsed))
        ok = load_rehearsal(pretrained, rehearsed, paths.cases, error);
    take_record(pretrained, record);
    cJSON_Delete(record);
    pool_free(&paths.pool);
    return ok || FAIL_IN(error, "the copy of the run that this one goes on from cannot be read");
}

float *pretrained_read(const Pretrained *pretrained, int network, const char *name) {
    const Tensor *tensor = store_find(&pretrained->weights[network], name);
    return tensor ? store_read(&pretrained->weights[network], tensor, PLANE_VALUE) : NULL;
}

void pretrained_free(Pretrained *pretrained) {
    free(pretrained->onnx.data);
    model_free(&pretrained->model);
    best_free(&pretrained->best);
    for (int i = 0; i < MAX_ENSEMBLE; i++) {
        store_free(&pretrained->weights[i]);
        free(pretrained->checkpoints[i]);
    }
    free(pretrained->rehearsal.values);
    free(pretrained->rehearsal.classes);
    warnings_free(&pretrained->warnings);
    *pretrained = (Pretrained){0};
}
