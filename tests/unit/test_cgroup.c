// The limits of control groups, in mock copies of /proc and /sys.
#include "base/cgroup.h"
#include "base/file.h"
#include "base/text.h"
#include "tests/support/check.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Phrase root;

static int create_root(void **state) {
    root = phrase_format("%s/cgroup-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    return mkdtemp(root.text) == NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static int remove_root(void **state) {
    return nftw(root.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text) {
    Error error;
    Phrase whole = phrase_format("%s%s", root.text, path);
    char *folder = path_folder(whole.text);
    assert_ok(folder_create(folder, &error) && file_replace(whole.text, text, strlen(text), &error),
              &error);
    free(folder);
}

static void assert_limits(double memory, double cores) {
    assert_string_equal(
        phrase_format("%g %g", cgroup_memory(root.text), cgroup_cores(root.text)).text,
        phrase_format("%g %g", memory, cores).text);
}

static void version_2_takes_the_least_of_all_ancestors(void **state) {
    put("/proc/self/cgroup", "0::/user.slice/job:7/step\n");
    put("/proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    put("/sys/fs/cgroup/user.slice/job:7/step/memory.max", "max\n");
    put("/sys/fs/cgroup/user.slice/job:7/step/cpu.max", "max 100000\n");
    put("/sys/fs/cgroup/user.slice/other/memory.max", "10\n");
    assert_limits(INFINITY, INFINITY);
    put("/sys/fs/cgroup/user.slice/job:7/step/memory.max", "9000\n");
    put("/sys/fs/cgroup/user.slice/job:7/step/cpu.max", "400000 100000\n");
    assert_limits(9000, 4);
    put("/sys/fs/cgroup/user.slice/memory.max", "8000\n");
    put("/sys/fs/cgroup/user.slice/job:7/cpu.max", "75000 50000\n");
    assert_limits(8000, 1.5);
    put("/sys/fs/cgroup/user.slice/job:7/memory.high", "7000\n");
    assert_limits(7000, 1.5);
}

static void version_1_has_a_group_for_each_controller(void **state) {
    put("/proc/self/cgroup", "5:cpuset:/other\n4:memory:/slurm/job_7/step_0\n"
                             "3:cpuacct,cpu:/batch\n1:name=systemd:/other\n0::/\n");
    put("/proc/self/mountinfo", "35 25 0:31 / /groups/set rw - cgroup cgroup rw,cpuset\n"
                                "36 25 0:32 / /groups/the\\040memory rw - cgroup none rw,memory\n"
                                "37 25 0:33 / /groups/both rw - cgroup cgroup rw,cpuacct,cpu\n");
    put("/groups/the memory/slurm/job_7/step_0/memory.limit_in_bytes", "9223372036854771712\n");
    put("/groups/the memory/slurm/job_7/memory.limit_in_bytes", "5000\n");
    put("/groups/the memory/other/memory.limit_in_bytes", "10\n");
    put("/groups/both/cpu.cfs_quota_us", "-1\n");
    put("/groups/both/cpu.cfs_period_us", "100000\n");
    put("/groups/both/batch/cpu.cfs_quota_us", "300000\n");
    put("/groups/both/batch/cpu.cfs_period_us", "100000\n");
    assert_limits(5000, 3);
}

static void a_container_mounts_its_own_group(void **state) {
    put("/proc/self/cgroup", "4:memory:/docker/abc/inner\n");
    put("/proc/self/mountinfo",
        "36 25 0:32 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
        "37 25 0:32 /docker/ab /neighbour ro - cgroup cgroup rw,memory\n");
    put("/neighbour/memory.limit_in_bytes", "10\n");
    put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "6000\n");
    assert_limits(6000, INFINITY);
    put("/sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "4000\n");
    assert_limits(4000, INFINITY);
}

static void the_usual_place_is_read_if_proc_does_not_help(void **state) {
    assert_limits(INFINITY, INFINITY);
    put("/sys/fs/cgroup/memory.max", "3000\n");
    put("/sys/fs/cgroup/cpu.max", "200000 100000\n");
    assert_limits(3000, 2);
    put("/proc/self/cgroup", "\nnonsense\n0:\n");
    put("/proc/self/mountinfo", "\n - \n1 2 - cgroup2\n");
    assert_limits(3000, 2);
}

#define IN_MOCK(test) cmocka_unit_test_setup_teardown(test, create_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {IN_MOCK(version_2_takes_the_least_of_all_ancestors),
                                       IN_MOCK(version_1_has_a_group_for_each_controller),
                                       IN_MOCK(a_container_mounts_its_own_group),
                                       IN_MOCK(the_usual_place_is_read_if_proc_does_not_help)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
