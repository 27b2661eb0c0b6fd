// The words and colours that the drawings of a network share.
#pragma once

#include "search/space/arch.h"

// As in "16×8×8".
Phrase drawing_phrase_shape(Shape shape);

// As in "10 classes" or "1 target".
Phrase drawing_phrase_outputs(const Arch *arch);

// The cell's id, after the sign of its join if it has two chains.
Phrase drawing_phrase_cell(const Cell *cell);

// The colour in which drawings fill a step of that kind.
const char *drawing_colour(Kind kind);
