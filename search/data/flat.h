// Notices inputs that carry nothing to learn from: they are constant, or float32 has too few digits
// for their variation.
#pragma once

#include "base/warnings.h"
#include "search/data/split.h"

void flat_warn(const Split *train, Warnings *warnings);
