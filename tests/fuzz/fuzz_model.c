// An exported model: its ONNX graph, and the metadata that says how to read data.
#include "search/model/model.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error;
    Model model;
    model_decode(&model, (Bytes){(char *)data, size}, &error);
    model_free(&model);
    return 0;
}
