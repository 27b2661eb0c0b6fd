// Which of the retrained graphs the model averages.
#pragma once

#include "search/schedule/schedule.h"

// The ratio by which chance alone may set two validation losses apart.
double members_noise_ratio(const Schedule *schedule);

// True if a job has done about as well as the leader.
bool members_is_close(const Schedule *schedule, const Job *job, const Job *leader);

// True if the best member makes so few mistakes that an average has little to correct.
bool members_task_is_easy(const Job *best);

// Fills the schedule's members and their cost.
bool members_choose(Schedule *schedule, Error *error);
