// What the generators share whose graphs are a spine of [pool] → conv → norm → activation.
// Shapes are [channels, size...].
#pragma once

#include "search/space/space.h"

int spine_longest_axis(Shape shape);

// Halves the axes that are long enough, and counts how often that can be done.
Shape spine_halved(Shape shape);
int spine_halvings(Shape shape);

// The factor by which the first cell usually pools a signal, and the shape after such pooling.
int spine_stride(Shape input);
Shape spine_strided(Shape input, int stride);

// A chain from a cell to a shape: a whole block of the `kinds`, or else a shortcut.
Chain spine_chain(const Arch *arch, int from, Shape target, const Ensemble *kinds, bool is_block);

// The first of the named candidates that the space offers, or else the first that it does offer.
Ensemble spine_single(const Space *space, Kind kind, const char *names);

// Returns the candidates of a family if `wanted` is set, and otherwise all the others.
Ensemble spine_family(const Ensemble *all, Family family, bool wanted);
