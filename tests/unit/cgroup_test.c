/* Checks which limit is found in the layouts of cgroups that machines and containers have. */
#include <ftw.h>
#include <stdio.h>

#include "server/memory_monitor.h"

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

/* `files` alternates between a path and its content, and ends with NULL. */
static size_t limit_in(const char *membership, const char *const *files)
{
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    for (; *files; files += 2) {
        g_autofree char *path = g_build_filename(root, files[0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
        g_assert_true(g_file_set_contents(path, files[1], -1, NULL));
    }
    size_t limit = ks_cgroup_memory_limit(membership, root);
    g_assert_cmpint(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), ==, 0);
    return limit;
}

static void test_a_parent_may_have_the_lower_limit(void)
{
    const char *const files[] = {"pods/memory.max",
                                 "9000\n",
                                 "pods/a/memory.max",
                                 "5000\n",
                                 "pods/a/b:c/memory.max",
                                 "max\n",
                                 "pods/z/memory.max",
                                 "10\n",
                                 NULL};
    g_assert_cmpuint(limit_in("0::/pods/a/b:c\n", files), ==, 5000);
}

static void test_the_soft_limit_counts(void)
{
    const char *const files[] = {"memory.max", "5000\n", "memory.high", "4000\n", NULL};
    g_assert_cmpuint(limit_in("0::/\n", files), ==, 4000);
}

static void test_version_1(void)
{
    const char *const files[] = {"memory/memory.limit_in_bytes",
                                 "9223372036854771712\n",
                                 "memory/a/b/memory.limit_in_bytes",
                                 "7000\n",
                                 "memory/z/memory.limit_in_bytes",
                                 "10\n",
                                 NULL};
    g_assert_cmpuint(limit_in("5:pids:/z\n4:memory:/a/b\n0::/\n", files), ==, 7000);
}

static void test_a_container_sees_its_cgroup_as_the_root(void)
{
    const char *const files[] = {"memory/memory.limit_in_bytes", "6000\n", NULL};
    g_assert_cmpuint(limit_in("4:memory:/docker/0123\n", files), ==, 6000);
}

static void test_no_limit(void)
{
    const char *const files[] = {"a/memory.max", "max\n", NULL};
    g_assert_cmpuint(limit_in("0::/a\n", files), ==, SIZE_MAX);
    g_assert_cmpuint(limit_in("", files), ==, SIZE_MAX);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cgroup/a-parent-may-have-the-lower-limit",
                    test_a_parent_may_have_the_lower_limit);
    g_test_add_func("/cgroup/the-soft-limit-counts", test_the_soft_limit_counts);
    g_test_add_func("/cgroup/version-1", test_version_1);
    g_test_add_func("/cgroup/a-container-sees-its-cgroup-as-the-root",
                    test_a_container_sees_its_cgroup_as_the_root);
    g_test_add_func("/cgroup/no-limit", test_no_limit);
    return g_test_run();
}
