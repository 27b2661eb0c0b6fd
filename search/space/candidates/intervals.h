// The views that give statistics of each channel over equal intervals of time. Shapes are
// [channels, size], and a view's is [statistics · channels, intervals].
#pragma once

#include "search/space/candidates/site.h"

// A view has the first few of these, in this order.
typedef enum { STATISTIC_MEAN, STATISTIC_SLOPE, STATISTIC_SPREAD, STATISTIC_COUNT } Statistic;

int intervals_usual_count(int length);

// The message goes on from the view's name.
bool intervals_check(int statistics, Shape input, Shape shape, Error *error);

NodeId intervals_build(const Site *site);
