// What a look at the training cases says about the views that may suit them.
#pragma once

#include "search/data/split.h"

// Images have none of these.
typedef struct {
    bool is_sound;
    bool vibrates;        // a case has far more cycles than a stack of short filters can tell apart
    bool varies_in_level; // a channel is almost still in some cases, and lively in others
    bool trends; // in most channels, a case is little more than a straight line in white noise
} Character;

Character character_of(const Split *train);
