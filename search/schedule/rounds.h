// Which jobs each phase has, given the results of the phases before it.
#pragma once

#include "search/schedule/schedule.h"

// Adds the jobs of the schedule's present phase.
bool rounds_add_jobs(Schedule *schedule, Error *error);
