#include "base/system.h"

#include "base/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// Reads the first or second number in a cgroup file. Returns infinity if there is no limit, which
// the file shows as "max" or −1, or by not existing.
static double limit_in(const char *path, bool is_second) {
    char text[64] = "", *rest = text;
    FILE *file = fopen(path, "re");
    double limit = file && fgets(text, sizeof text, file) ? strtod(text, &rest) : 0;
    if (is_second)
        limit = strtod(rest, NULL);
    if (file)
        fclose(file);
    return limit > 0 ? limit : INFINITY;
}

double system_memory(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0)
        bytes = fmin(bytes, (double)address_space.rlim_cur);
    return fmin(bytes, fmin(limit_in("/sys/fs/cgroup/memory.max", false),
                            limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", false)));
}

// Without a quota this is ∞/∞ or ∞, and fmin passes over NaN.
double system_cpu_quota(void) {
    const char *unified = "/sys/fs/cgroup/cpu.max";
    double version2 = limit_in(unified, false) / limit_in(unified, true);
    double version1 = limit_in("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", false) /
                      limit_in("/sys/fs/cgroup/cpu/cpu.cfs_period_us", false);
    return fmin(fmin(version2, version1), INFINITY);
}

bool system_check_memory(double bytes, Error *error) {
    double limit = system_memory();
    return bytes <= limit || FAIL(error, "not enough memory: %s are needed, and there are %s",
                                  system_phrase_bytes(bytes).text, system_phrase_bytes(limit).text);
}

Phrase system_phrase_bytes(double bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    int unit = 0;
    for (bytes /= 1024; bytes >= 1024 && unit < COUNT_OF(units) - 1; unit++)
        bytes /= 1024;
    return phrase_format("%.1f %s", bytes, units[unit]);
}
