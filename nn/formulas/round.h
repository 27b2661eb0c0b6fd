// The op ROUND, which lets training feel the steps of int8. The includer defines FORMULA.
#pragma once

#include <math.h>

// The distance between two codes, for values between a `low` of at most 0 and a `high` of at least
// 0. A weight's codes lie evenly about 0.
FORMULA float round_step(float low, float high, bool is_weight) {
    return fmaxf(is_weight ? fmaxf(high, -low) / 127 : (high - low) / 255, 1e-20f);
}

FORMULA float round_to_step(float x, float step) {
    return rintf(x / step) * step;
}
