// Muon's steps on filters of awkward shapes, for comparing back ends with a plain reference.
#pragma once

#include "nn/backend.h"

// Fails the test unless the back end's steps match those computed in double precision.
void assert_muon_is_right(const Backend *backend, int threads);
