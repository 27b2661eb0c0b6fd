// Prepares the process for the limits and the descriptors that it was started with.
#pragma once

// Call this first in main.
void process_prepare(void);
