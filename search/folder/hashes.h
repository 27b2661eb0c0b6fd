// The hashes that a run records of its files, and the checks against them.
#pragma once

#include "base/file.h"
#include "search/folder/folder.h"

#include <stdint.h>

// XXH64 with seed 0, in hexadecimal.
typedef struct {
    char text[17];
} Hash;

Hash hash_of_number(uint64_t number);
Hash hash_of_bytes(Bytes bytes);

// Returns an empty hash if the file cannot be read.
Hash hash_of_file(const char *path);

// The `hashes` of result.json. Only a finished run has more than the config's.
cJSON *hashes_to_json(const Folder *folder, Hash config, bool finished);

// Fails if config.yaml is not as the run wrote it.
bool hashes_check_config(const Folder *folder, Error *error);

// Fails unless the file has the hash that result.json records for it.
bool hashes_check_file(const Folder *folder, const char *path, Error *error);

// What a command that uses a run's model checks first: that this is a finished run of a known
// format, whose config.yaml, best.json and best.onnx are as it wrote them.
bool hashes_verify_run(const Folder *folder, Error *error);

// Saves JSON with a last field `checksum`, which is the hash of all the text before its digits.
bool sealed_save(const char *path, cJSON *json, Error *error);

// Loads a file from sealed_save. Returns NULL if it is unreadable or fails its checksum.
cJSON *sealed_load(const char *path, Error *error);
