// A config file: YAML, the schema's values, and hand-written cells. No data is opened.
#include "cli/config/config.h"
#include "search/space/lower.h"
#include "tests/fuzz/fuzz.h"

static void draw_graph(Settings *settings) {
    Error error;
    Network network = {0};
    Arch arch = {.input = SHAPE(2, 16), .task = &task_classification, .outputs = 3};
    space_fill_defaults(&settings->space, arch.input);
    if (space_draw(&settings->space, 1, &arch, &(Fault){&error})) {
        arch_prune(&arch);
        lower(&network, &arch, NULL, LOWER_FUSED, &error);
    }
    Bytes text = {0};
    config_format(settings, &text, &error);
    free(text.data);
    graph_free(&network.graph);
    arch_free(&arch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static int descriptor;
    Phrase path = file_with(&descriptor, data, size);
    Error error;
    Config config;
    if (config_load(&config, path.text, NULL, 0, false, &error))
        draw_graph(&config.settings);
    config_free(&config);
    return 0;
}
