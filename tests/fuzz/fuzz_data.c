// The readers. An input is a byte that chooses the keys, a training file and, after "\n==\n", a
// second file: its labels, or new cases. What loads must be finite, and is read again for a model.
#include "base/numbers.h"
#include "search/data/partition.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

#define ONE(name) \
    { (const char *[]){name}, 1 }

// tests/fuzz/seeds.py goes by this order.
static const ReadOptions choices[] = {
    {0},
    {.axes = AXES_AUTO}, // the second file holds the labels
    {.label = ONE("last"), .shape = {3, {1, 2, 3}}},
    {.window = 3, .stride = 1},
    {.window = 2, .group = "g", .channels = {(const char *[]){"a", "3"}, 2}},
    {.id = "run"},
    {.id = "1", .group = "1", .time = "none", .label = ONE("first")},
    {.label = ONE("2"), .header = HEADER_PRESENT, .decimal = DECIMAL_COMMA, .group = "1"},
    {.header = HEADER_ABSENT, .delimiter = DELIMITER_SPACE, .axes = AXES_CHANNELS_LAST},
    {.window = 4, .id = "run", .max_step = 2, .group = "file"},
    {.label = {(const char *[]){"a", "1"}, 2}},
    {.label = {(const char *[]){"a", "b"}, 2}, .window = 2},
    {.window = 8},
    {.window = 4, .rate = 50},
    {.id = "run", .rate = 3, .skip_rows = 1},
    {.window = 4, .encoding = "windows-1252", .label = ONE("last")},
    {.encoding = "utf-16"},
    {.window = 3, .has_first_rules = true},
};

static void require_finite(const float *values, Shape shape) {
    for (size_t i = 0; i < shape_count(shape); i++)
        if (!isfinite(values[i]))
            abort();
}

static bool check_case(void *dataset, const Reader *reader, const Case *item, Error *error) {
    if (!item->values)
        return true;
    if (!shape_equal(item->shape, ((Dataset *)dataset)->shape))
        abort();
    require_finite(item->values, item->shape);
    if (item->targets)
        require_finite(item->targets, SHAPE(reader->targets.count));
    return true;
}

// Through the metadata, as nas predict and nas eval do.
static void read_for_model(Dataset *dataset, Names paths) {
    Error error;
    Preprocessing model;
    cJSON *json = preprocessing_to_json(&dataset->preprocessing);
    cJSON *outputs = preprocessing_outputs_to_json(&dataset->preprocessing);
    if (!preprocessing_from_json(&model, dataset->task, json, outputs, &error))
        abort();
    for (int skips_labels = 0; skips_labels < 2; skips_labels++) {
        Reader reader;
        reader_run(&reader,
                   &(Request){paths, .part = PART_TEST, model.options, &model,
                              .skips_labels = skips_labels, .sink = check_case, .state = dataset},
                   &error);
        free(reader_describe(&reader));
        reader_free(&reader);
    }
    preprocessing_free(&model);
    cJSON_Delete(json);
    cJSON_Delete(outputs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int descriptors[2];
    if (size < 2)
        return 0;
    int choice = *data++ % COUNT_OF(choices);
    const uint8_t *end = data + size - 1, *cut = memmem(data, end - data, "\n==\n", 4);
    Phrase first = file_with(&descriptors[0], data, (cut ? cut : end) - data);
    Phrase second = cut ? file_with(&descriptors[1], cut + 4, end - cut - 4) : first;
    Names train = {(const char *[]){first.text}, 1}, other = {(const char *[]){second.text}, 1};
    DataSettings settings = {{{train}, {.fraction = AUTO}, {.fraction = AUTO}},
                             .options = choices[choice]};
    if (choice == 1)
        settings.sources[PART_TRAIN].label_paths = other;
    Error error;
    Dataset dataset;
    Partition partition;
    if (partition_load(&partition, &dataset, &settings, &error)) {
        for (Part part = PART_TRAIN; part < PART_COUNT; part++)
            for (int n = 0; n < partition.splits[part].count; n++)
                require_finite(split_values(&partition.splits[part], n), dataset.shape);
        read_for_model(&dataset, choice == 1 ? train : other);
    }
    partition_free(&partition);
    dataset_free(&dataset);
    return 0;
}
