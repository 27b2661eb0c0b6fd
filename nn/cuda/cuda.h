// Opens the CUDA back end. It lives in a module, so that a run on the CPU never loads NVIDIA's
// libraries.
#pragma once

#include "nn/cuda/module.h"

enum { ANY_CARD = -1 }; // the first that is new enough

// A queue on a card. On failure it is NULL, and the message has the cause and the remedy.
const Backend *cuda_open(int index, CudaOptions options, Error *error);

// Trains a small network for three steps on the card and on the host, and fails if they disagree.
// This catches faults in rounding and ordering that only a real card can show. The network is too
// small to use cuDNN and cuBLAS, which are slow to start, unless the card `prefers_libraries`.
bool cuda_compare(const Backend *device, const Backend *host, Error *error);

// Opens a card and compares it with the host. NULL if either fails. If the comparison does, `fault`
// gets the message too, unless it is NULL.
const Backend *cuda_open_checked(int index, CudaOptions options, const Backend *host, Error *fault,
                                 Error *error);
