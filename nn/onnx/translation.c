#include "nn/onnx/translation.h"

#include <stdlib.h>

void translation_free(Translation *translation) {
    graph_free(&translation->graph);
    free(translation->nodes);
    free(translation->outputs);
    free(translation->complaints);
    free(translation->masks);
    free(translation->decisive);
    *translation = (Translation){0};
}
