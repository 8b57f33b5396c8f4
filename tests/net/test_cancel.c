#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "buckler.h"
#include "io/file.h"
#include "tests/support/testing.h"

static bool cancel_at_the_third_report(void *context, const char *what, uint64_t done,
                                       uint64_t total)
{
    (void)done, (void)total;
    assert_string_equal(what, "owner/model/config.json");
    return ++*(int *)context < 3;
}

static void a_download_from_a_silent_server_can_be_cancelled(void **state)
{
    (void)state;
    int port;
    const int server = listen_on_loopback(&port);
    char endpoint[32];
    snprintf(endpoint, sizeof endpoint, "http://127.0.0.1:%d", port);
    setenv("HF_ENDPOINT", endpoint, 1);
    setenv("HF_HUB_CACHE", scratch_path("hub"), 1);
    setenv("HF_HUB_OFFLINE", "0", 1);
    setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", 1);

    int reports = 0;
    const buckler_progress progress = {cancel_at_the_third_report, &reports};
    assert_int_equal(buckler_download("owner/model", true, &progress, NULL),
                     BUCKLER_ERROR_CANCELLED);
    assert_int_equal(reports, 3);
    assert_false(is_folder(scratch_path("hub")));
    close(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_download_from_a_silent_server_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
