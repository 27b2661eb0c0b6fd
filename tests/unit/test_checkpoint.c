// No damage to a checkpoint goes unnoticed and changes what is read.
#include "base/file.h"
#include "nn/cpu/cpu.h"
#include "search/folder/checkpoint.h"
#include "tests/support/check.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void create_store(Store *store, int seed) {
    Graph graph = {0};
    Error error;
    graph_parameter(&graph, "c1.weight", SHAPE(2, 3), GROUP_WEIGHTS, (Initial){.spread = 1});
    graph_parameter(&graph, "c3.weight", SHAPE(2, 3), GROUP_WEIGHTS, (Initial){.spread = 1});
    assert_ok(store_create(store, &graph, cpu_variant(0), rng_seed(seed), &error), &error);
    graph_free(&graph);
}

// True if it passes the check, and then it must load in full, and be the original.
static bool passes(Bytes bytes, const cJSON *state, const Store *original) {
    int file = memfd_create("checkpoint", 0);
    assert_int_equal(write(file, bytes.data, bytes.size), bytes.size);
    Phrase path = phrase_format("/proc/self/fd/%d", file);
    Error error;
    cJSON *read = checkpoint_load_state(path.text, &error);
    bool passed = read != NULL;
    if (passed) {
        assert_true(cJSON_Compare(read, state, true));
        Store store;
        create_store(&store, 2);
        assert_ok(checkpoint_load_store(path.text, &store, CONTENTS_VALUES, &error), &error);
        assert_memory_equal(store.groups[GROUP_WEIGHTS].planes[PLANE_VALUE],
                            original->groups[GROUP_WEIGHTS].planes[PLANE_VALUE],
                            store.groups[GROUP_WEIGHTS].length * sizeof(float));
        store_free(&store);
    }
    cJSON_Delete(read);
    close(file);
    return passed;
}

static void every_cut_and_flip_is_caught_or_harmless(void **unused) {
    Store store;
    create_store(&store, 1);
    cJSON *state = cJSON_Parse("{\"format\": 1, \"step\": 25}");
    Phrase path = phrase_format("checkpoint-%d.npz", getpid());
    Error error;
    Bytes bytes = {0};
    assert_ok(checkpoint_save(path.text, state, &store, CONTENTS_VALUES, &error) &&
                  file_read(path.text, 1 << 20, &bytes, &error),
              &error);
    unlink(path.text);
    assert_true(passes(bytes, state, &store));
    for (size_t at = 0; at < bytes.size; at++) {
        assert_false(passes((Bytes){bytes.data, at}, state, &store));
        for (int bit = 0; bit <= 8; bit++) {
            char flip = (char)(bit < 8 ? 1 << bit : 0xff);
            bytes.data[at] ^= flip;
            passes(bytes, state, &store);
            bytes.data[at] ^= flip;
        }
    }
    free(bytes.data);
    cJSON_Delete(state);
    store_free(&store);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_cut_and_flip_is_caught_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
