#include "base/cgroup.h"

#include "base/numbers.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// One kind of limit, and the tree of groups that holds it.
typedef struct {
    const char *controller; // its name in version 1; "" for version 2, which has a single tree
    const char *usual_mount;
    double (*read)(const char *folder); // the limit of one group
} Hierarchy;

static FILE *open_in(const char *folder, const char *name) {
    char *path = text_format("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

// Reads the number after the first `skipped` ones. Returns infinity if there is no limit, which the
// file shows as "max" or −1, or by not existing.
static double number_in(const char *folder, const char *name, int skipped) {
    char text[64] = "", *rest = text;
    double number = 0;
    FILE *file = open_in(folder, name);
    if (!file)
        return INFINITY;
    if (fgets(text, sizeof text, file))
        for (int i = 0; i <= skipped; i++)
            number = strtod(rest, &rest);
    fclose(file);
    return number > 0 ? number : INFINITY;
}

static double read_memory_1(const char *folder) {
    return number_in(folder, "memory.limit_in_bytes", 0);
}

// Above memory.high a process is not killed, but slowed down until it all but stands still.
static double read_memory_2(const char *folder) {
    return fmin(number_in(folder, "memory.max", 0), number_in(folder, "memory.high", 0));
}

static double cores_of(double quota, double period) {
    return isinf(period) ? INFINITY : quota / period;
}

static double read_cores_1(const char *folder) {
    return cores_of(number_in(folder, "cpu.cfs_quota_us", 0),
                    number_in(folder, "cpu.cfs_period_us", 0));
}

static double read_cores_2(const char *folder) {
    return cores_of(number_in(folder, "cpu.max", 0), number_in(folder, "cpu.max", 1));
}

// True if a list such as "cpu,cpuacct" has the word. An empty list has the empty word.
static bool lists(const char *list, const char *word) {
    return strstr(phrase_format(",%s,", list).text, phrase_format(",%s,", word).text) != NULL;
}

// Finds the process's group in lines such as "4:memory:/slurm/job_7". Release it with free().
static char *find_own_group(const char *root, const Hierarchy *hierarchy) {
    FILE *file = open_in(root, "proc/self/cgroup");
    char *line = NULL, *group = NULL;
    for (size_t room = 0; file && !group && getline(&line, &room, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && lists(controllers, hierarchy->controller))
            group = text_format("%s", strsep(&rest, "\n"));
    }
    free(line);
    if (file)
        fclose(file);
    return group ? group : text_format("/");
}

// Returns the least limit from a group up to the mount point, which shows the group `top`. In a
// container that is often the container's own group, and not the root of the tree.
static double limit_under_mount(const char *root, const Hierarchy *hierarchy, const char *group,
                                const char *top, const char *mount) {
    size_t shared = text_equal(top, "/") ? 0 : strlen(top);
    if (strncmp(group, top, shared) != 0 || (group[shared] && group[shared] != '/'))
        return INFINITY;
    char *folder = text_format("%s%s%s", root, mount, group + shared);
    char *below_mount = folder + strlen(root) + strlen(mount);
    double limit = hierarchy->read(folder);
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        limit = fmin(limit, hierarchy->read(folder));
    }
    free(folder);
    return limit;
}

// Decodes a path of mountinfo in place, where a space is written as \040 and a backslash as \134.
static char *unescape(char *path) {
    char *end = path;
    for (const char *at = path; *at; at++) {
        if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
            *end++ = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
            at += 3;
        } else {
            *end++ = *at;
        }
    }
    *end = '\0';
    return path;
}

// A line is like "40 36 0:36 TOP MOUNT rw,relatime shared:9 - TYPE SOURCE OPTIONS".
static double limit_of_mount_line(const char *root, const Hierarchy *hierarchy, const char *group,
                                  char *line) {
    char *before[5], *after[3], *rest = strstr(line, " - ");
    if (!rest)
        return INFINITY;
    *rest = '\0';
    rest += strlen(" - ");
    for (int i = 0; i < COUNT_OF(before); i++)
        before[i] = strsep(&line, " ");
    for (int i = 0; i < COUNT_OF(after); i++)
        after[i] = strsep(&rest, " \n");
    char *top = before[3], *mount = before[4], *type = after[0], *options = after[2];
    if (!mount || !options)
        return INFINITY;
    bool holds_hierarchy = hierarchy->controller[0]
                               ? text_equal(type, "cgroup") && lists(options, hierarchy->controller)
                               : text_equal(type, "cgroup2");
    return holds_hierarchy
               ? limit_under_mount(root, hierarchy, group, unescape(top), unescape(mount))
               : INFINITY;
}

// The usual mount point is always read, since a sandbox may hide or misreport its mounts.
static double limit_of(const char *root, const Hierarchy *hierarchy) {
    char *group = find_own_group(root, hierarchy), *line = NULL;
    double limit = limit_under_mount(root, hierarchy, group, "/", hierarchy->usual_mount);
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    for (size_t room = 0; mounts && getline(&line, &room, mounts) > 0;)
        limit = fmin(limit, limit_of_mount_line(root, hierarchy, group, line));
    if (mounts)
        fclose(mounts);
    free(line);
    free(group);
    return limit;
}

double cgroup_memory(const char *root) {
    return fmin(limit_of(root, &(Hierarchy){"memory", "/sys/fs/cgroup/memory", read_memory_1}),
                limit_of(root, &(Hierarchy){"", "/sys/fs/cgroup", read_memory_2}));
}

double cgroup_cores(const char *root) {
    return fmin(limit_of(root, &(Hierarchy){"cpu", "/sys/fs/cgroup/cpu", read_cores_1}),
                limit_of(root, &(Hierarchy){"", "/sys/fs/cgroup", read_cores_2}));
}
