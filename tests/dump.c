// Shows the Python tests how a config's data is read. It writes an .npz with:
//
//     x          the cases of data.train, in their order, and `targets` if it has those
//     test       the cases of data.test, if that has files of its own or lists groups
//     data.json  data.train's labels and groups, each split's places among its cases and their
//                groups, the names of the classes or targets, and the notes
//
// Usage: dump CONFIG OUTPUT. Data that is refused gives 2.
#include "cli/config/config.h"
#include "search/data/io/npz.h"
#include "search/data/partition.h"
#include "search/data/reader/groups.h"

#include <stdio.h>
#include <stdlib.h>

static void add_values(NpzWriter *writer, const char *name, const Cases *cases) {
    if (cases->count)
        npz_add_floats(writer, name, shape_join(SHAPE(cases->count), cases->shape), cases->values);
}

static cJSON *describe(const Dataset *dataset, const Partition *partition) {
    const Cases *train = &dataset->sources[PART_TRAIN];
    const Reader *reader = &train->reader;
    cJSON *json = cJSON_CreateObject(), *labels = cJSON_AddArrayToObject(json, "labels");
    cJSON *groups = cJSON_AddArrayToObject(json, "groups");
    for (int n = 0; !train->targets && n < train->count; n++)
        cJSON_AddItemToArray(labels, cJSON_CreateString(reader->labels.names[train->label_ids[n]]));
    for (int n = 0; train->group_ids && n < train->count; n++)
        cJSON_AddItemToArray(groups, cJSON_CreateString(group_name(reader, train->group_ids[n])));
    for (Part part = PART_TRAIN; part < PART_COUNT; part++) {
        const Split *split = &partition->splits[part];
        cJSON *names =
            cJSON_AddArrayToObject(json, phrase_format("%s_groups", part_names[part]).text);
        for (int n = 0; n < split->count && split_group(split, n) != NO_GROUP; n++)
            cJSON_AddItemToArray(names, cJSON_CreateString(group_name(&split->cases->reader,
                                                                      split_group(split, n))));
        cJSON *places = cJSON_AddArrayToObject(json, phrase_format("in_%s", part_names[part]).text);
        for (int n = 0; n < partition->splits[part].count; n++)
            cJSON_AddItemToArray(places, cJSON_CreateNumber(partition->splits[part].places[n]));
    }
    cJSON_AddItemToObject(json, "outputs", preprocessing_outputs_to_json(&dataset->preprocessing));
    char *notes = reader_describe(reader);
    cJSON_AddStringToObject(json, "notes", notes);
    free(notes);
    cJSON_AddItemToObject(
        json, "warnings",
        cJSON_CreateStringArray((const char *const *)reader->warnings.items, reader->warnings.count)
            ?: cJSON_CreateArray());
    return json;
}

static bool save(const Dataset *dataset, const Partition *partition, const char *path,
                 Error *error) {
    const Cases *train = &dataset->sources[PART_TRAIN];
    NpzWriter writer = npz_begin();
    add_values(&writer, "x", train);
    add_values(&writer, "test", &dataset->sources[PART_TEST]);
    if (train->targets)
        npz_add_floats(&writer, "targets", SHAPE(train->count, dataset->outputs.count),
                       train->targets);
    cJSON *json = describe(dataset, partition);
    char *text = cJSON_PrintUnformatted(json);
    npz_add_text(&writer, "data.json", text);
    free(text);
    cJSON_Delete(json);
    return npz_finish(&writer, path, error);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 1;
    Error error;
    Config config;
    Dataset dataset = {0};
    Partition partition = {0};
    bool ok = config_load(&config, argv[1], NULL, 0, false, &error) &&
              partition_load(&partition, &dataset, &config.settings.data, &error) &&
              save(&dataset, &partition, argv[2], &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    partition_free(&partition);
    dataset_free(&dataset);
    config_free(&config);
    return ok ? 0 : 2;
}
