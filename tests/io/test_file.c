#include "tests/support/testing.h"

#include <glob.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "io/file.h"

static size_t count_drafts(const char *pattern)
{
    glob_t found = {};
    glob(scratch_path(pattern), 0, nullptr, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void assert_holds(const char *path, const char *expected)
{
    error err;
    str bytes;
    assert_ok(file_map(path, &bytes, &err));
    assert_str_is(bytes, expected);
    file_unmap(&bytes);
}

static void a_killed_writers_draft_goes_with_the_next_write(void **)
{
    error err;
    const char *path = scratch_file("killed", str_of("old"));
    const pid_t writer = fork();
    if (writer == 0) {
        draft_open(&(draft_file){}, path, &err);
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(writer, nullptr, 0), writer);
    assert_int_equal(count_drafts("killed.*"), 1);
    assert_holds(path, "old");

    assert_ok(file_write(path, str_of("new"), &err));
    assert_int_equal(count_drafts("killed.*"), 0);
    assert_holds(path, "new");
}

static void a_live_draft_and_other_files_stay(void **)
{
    const char *const others[] = {"a.incomplete", "a.0123abc.incomplete", "a.0123abcd.incomplete~",
                                  "ab.0123abcd.incomplete", "b.0123abcd.incomplete"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        scratch_file(others[i], str_of("mine"));
    error err;
    draft_file slow;
    const char *path = scratch_path("a");
    assert_ok(draft_open(&slow, path, &err));
    fputs("slow", slow.stream);
    assert_ok(file_write(path, str_of("quick"), &err) && draft_commit(&slow, &err));
    assert_holds(path, "slow");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_holds(scratch_path(others[i]), "mine");
}

static bool write_often(const char *path, error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < 100; i++)
        ok = file_write(path, str_of("whole"), err);
    return ok;
}

static void two_processes_may_write_one_path(void **)
{
    error err;
    const char *path = scratch_path("shared");
    const pid_t other = fork();
    const bool ok = write_often(path, &err);
    if (other == 0)
        _exit(!ok);
    int status;
    assert_int_equal(waitpid(other, &status, 0), other);
    assert_ok(ok);
    assert_int_equal(status, 0);
    assert_holds(path, "whole");
    assert_int_equal(count_drafts("shared.*"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_writers_draft_goes_with_the_next_write),
        cmocka_unit_test(a_live_draft_and_other_files_stay),
        cmocka_unit_test(two_processes_may_write_one_path),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
