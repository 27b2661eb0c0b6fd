#include "base/system.h"

#include "base/cgroup.h"
#include "base/numbers.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

static double soft_limit(int resource) {
    struct rlimit limit;
    bool is_limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_limited ? (double)limit.rlim_cur : INFINITY;
}

double system_mapping_limit(void) {
    return fmin(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA));
}

double system_memory(void) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return fmin(installed, fmin(cgroup_memory(""), system_mapping_limit()));
}

double system_cpu_quota(void) {
    return cgroup_cores("");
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
