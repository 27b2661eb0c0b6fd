// Which jobs each phase has, given the results of the phases before it.
#pragma once

#include "search/schedule/schedule.h"

// Adds the jobs of the schedule's present phase. Every job takes up its checkpoint, if it has one,
// and no file changes. The model's members are chosen before the first phase that trains on the
// validation cases.
bool assign_jobs(Schedule *schedule, Error *error);

// Adds the ridge graphs to the phase of retraining. They depend on no other job, so a run can solve
// them before its first phase.
bool assign_ridges(Schedule *schedule, Error *error);
