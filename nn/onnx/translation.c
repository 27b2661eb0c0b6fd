#include "nn/onnx/translation.h"

#include <stdlib.h>

void translation_free(Translation *translation) {
    graph_free(&translation->graph);
    free(translation->nodes);
    free(translation->outputs);
    free(translation->check_messages);
    free(translation->masks);
    free(translation->decides_shape);
    *translation = (Translation){0};
}
