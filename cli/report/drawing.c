#include "cli/report/drawing.h"

Phrase drawing_phrase_shape(Shape shape) {
    Phrase phrase = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        phrase_append(&phrase, "%s%d", axis ? "×" : "", shape.dims[axis]);
    return phrase;
}

Phrase drawing_phrase_outputs(const Arch *arch) {
    return task_count_outputs(arch->task, arch->outputs);
}

const char *drawing_colour(Kind kind) {
    return kind == KIND_ACTIVATION ? "#fde7bd"
           : kind == KIND_POOL     ? "#e6dafa"
           : kind == KIND_NORM     ? "#d5efdc"
           : kind == KIND_FEATURES ? "#d3f0f2"
           : kind == KIND_HEAD     ? "#fbd9d6"
                                   : "#cfe2fb";
}

Phrase drawing_phrase_cell(const Cell *cell) {
    return phrase_format("%s%s",
                         cell->is_single          ? ""
                         : cell->join == JOIN_SUM ? "+ "
                                                  : "× ",
                         cell->id);
}
