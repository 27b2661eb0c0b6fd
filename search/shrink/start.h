// Draws the graphs that shrinking starts from.
#pragma once

#include "search/space/space.h"

// As fit_draw, for a lean space. The graph need only fit the space's budget at some width.
bool start_draw(const Space *space, int id, int networks, Arch *arch, Fault *fault);
