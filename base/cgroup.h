// The limits of the control groups that this process is in, as containers, Slurm and systemd set
// them. Versions 1 and 2 are both read, and a group is also bound by the groups above it.
#pragma once

// Each returns infinity if there is no limit. `root` goes before every path, and is "" except in
// tests.
double cgroup_memory(const char *root); // in bytes
double cgroup_cores(const char *root);  // how many cores' time the process may use
