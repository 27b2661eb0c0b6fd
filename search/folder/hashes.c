#include "search/folder/hashes.h"

#include "base/numbers.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define SEALED_END "\"\n}\n"
enum { DIGITS = sizeof(Hash) - 1, SEAL_SIZE = DIGITS + sizeof SEALED_END - 1 };

Hash hash_of_number(uint64_t number) {
    Hash hash;
    snprintf(hash.text, sizeof hash.text, "%016" PRIx64, number);
    return hash;
}

Hash hash_of_bytes(Bytes bytes) {
    return hash_of_number(XXH64(bytes.data, bytes.size, 0));
}

Hash hash_of_file(const char *path) {
    Bytes bytes = {0};
    Error ignored;
    Hash hash = file_read_stored(path, &bytes, &ignored) ? hash_of_bytes(bytes) : (Hash){""};
    free(bytes.data);
    return hash;
}

cJSON *hashes_to_json(const Folder *folder, Hash config, bool finished) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, basename(folder->config), config.text);
    const char *results[] = {folder->best_json, folder->best_onnx, folder->metrics};
    for (int i = 0; finished && i < COUNT_OF(results); i++)
        cJSON_AddStringToObject(json, basename(results[i]), hash_of_file(results[i]).text);
    return json;
}

// Returns the hash that result.json records for a file, or "" if it has none.
static Phrase hash_in_result(const Folder *folder, const char *path) {
    Error ignored;
    cJSON *result = format_load_unchecked(folder->result, &ignored);
    Phrase hash =
        phrase_format("%s", json_text(json_get(json_get(result, "hashes"), basename(path))));
    cJSON_Delete(result);
    return hash;
}

// Prefers the hash in study.json, whose checksum shows that the hash itself is not damaged.
bool hashes_check_config(const Folder *folder, Error *error) {
    cJSON *experiment = sealed_load(folder->record, error);
    Phrase recorded = experiment
                          ? phrase_format("%s", json_text(json_get(experiment, "config_hash")))
                          : hash_in_result(folder, folder->config);
    bool has_copy = experiment != NULL;
    cJSON_Delete(experiment);
    if (!recorded.text[0] || text_equal(recorded.text, hash_of_file(folder->config).text))
        return true;
    if (has_copy && !file_exists(folder->config))
        return FAIL(error, "%s is missing; `nas resume` writes it again", folder->config);
    return FAIL(error, "%s is not as the run wrote it; %s", folder->config,
                has_copy ? "remove it, and `nas resume` writes it again" : "restore it");
}

bool hashes_check_file(const Folder *folder, const char *path, Error *error) {
    Phrase recorded = hash_in_result(folder, path);
    if (!file_check(path, error))
        return false;
    if (!recorded.text[0])
        return FAIL(error, "%s has no hash of %s", folder->result, basename(path));
    return text_equal(recorded.text, hash_of_file(path).text) ||
           FAIL(error, "%s is damaged: it does not have the hash in result.json", path);
}

bool hashes_verify_run(const Folder *folder, Error *error) {
    if (!folder_check_run(folder, error) || !hashes_check_config(folder, error))
        return false;
    if (!file_exists(folder->best_onnx) && !hash_in_result(folder, folder->best_onnx).text[0])
        return FAIL(error,
                    "%s has no model yet; finish the run with `nas resume`, or take the best so "
                    "far with `nas export`",
                    folder->root);
    Error cause;
    return (hashes_check_file(folder, folder->best_onnx, &cause) &&
            hashes_check_file(folder, folder->best_json, &cause)) ||
           FAIL(error, "%s; `nas resume` writes it again", cause.message);
}

bool sealed_save(const char *path, cJSON *json, Error *error) {
    cJSON_AddStringToObject(json, "checksum", "");
    char *body = cJSON_Print(json);
    *strrchr(body, '"') = '\0';
    char *text =
        text_format("%s%s" SEALED_END, body, hash_of_bytes((Bytes){body, strlen(body)}).text);
    bool ok = file_replace(path, text, strlen(text), error);
    free(body);
    free(text);
    return ok;
}

cJSON *sealed_load(const char *path, Error *error) {
    Bytes bytes;
    if (!file_read_stored(path, &bytes, error))
        return NULL;
    Bytes body = {bytes.data, bytes.size < SEAL_SIZE ? 0 : bytes.size - SEAL_SIZE};
    bool is_whole = text_equal(body.data + body.size,
                               phrase_format("%s" SEALED_END, hash_of_bytes(body).text).text);
    cJSON *json = is_whole ? cJSON_Parse(bytes.data) : NULL;
    free(bytes.data);
    if (!json)
        error_set(error, "%s is damaged: it does not match its checksum", path);
    return json;
}
