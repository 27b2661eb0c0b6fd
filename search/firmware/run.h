// Runs a Routine here, through the very functions that the C export copies.
#pragma once

#include "search/firmware/routine.h"

// Writes the outputs [count][output_size] for raw cases. There is a workspace for each thread.
void routine_run(const Routine *routine, const float *const *cases, int count, float *outputs,
                 float *workspaces, int threads);

// An activation, as the C export computes it.
float routine_activate(Activation activation, float x);

// The input of the C export's self-test, of the shape [channels][count].
void routine_make_noise(float *x, const float *mean, const float *factor, int channels, int count);
