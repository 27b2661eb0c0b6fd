// Keeps OpenBLAS within a limit on memory, such as `ulimit -v`. It maps a large buffer for each
// call that is in progress, and if that fails it tries again for ever.
#pragma once

#include "base/error.h"

// Under such a limit, maps the buffers now, and fails if there is no room for one. Only the first
// call that succeeds does anything.
bool blas_reserve_buffers(Error *error);

// These go around every call to OpenBLAS. The first waits until a reserved buffer is free.
void blas_begin(void);
void blas_end(void);
