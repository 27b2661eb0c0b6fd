// Trained networks whose outputs another learns to match. They can label any case, so it learns
// from blends of different classes too, which lie where the decisions are hard.
//
// The teachers take turns, a step each. Both losses have gradients that are linear in the targets,
// so this comes to the same as learning from their average, at the cost of one.
#pragma once

#include "search/model/feeder.h"
#include "search/train/recipe.h"

#define TEACHER_SHARE 0.75f // of a target; the rest comes from the labels

typedef struct {
    Store store;
    Plan *plan;
    Feeder feeder; // a view of the student's
    const float *share;
    Recording *recording;
} Teacher;

// It holds pointers into itself, so it must not be moved.
typedef struct {
    Teacher items[MAX_TEACHERS];
    int count;
    DevicePool memory;
} Teachers;

// Loads a recipe's teachers onto the device of the student's feeder. Release them also after a
// failure.
bool teachers_open(Teachers *teachers, const Experiment *experiment, const Recipe *recipe,
                   const Feeder *feeder, int threads, Error *error);

// Adds a teacher's share to the targets that the feeder has just sent, if there are teachers.
void teachers_mark(Teachers *teachers, int step);

void teachers_free(Teachers *teachers);
