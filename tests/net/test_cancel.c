#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "buckler.h"
#include "io/file.h"
#include "tests/support/fixed_models.h"
#include "tests/support/testing.h"

static bool cancel_at_the_third_report(void *context, const char *what, uint64_t, uint64_t)
{
    assert_string_equal(what, "owner/model/config.json");
    return ++*(int *)context < 3;
}

static void a_download_from_a_silent_server_can_be_cancelled(void **)
{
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
    assert_int_equal(buckler_download("owner/model", true, &progress, nullptr),
                     BUCKLER_ERROR_CANCELLED);
    assert_int_equal(reports, 3);
    assert_false(is_folder(scratch_path("hub")));
    close(server);
}

/* Describes a model to the first client, and then says nothing more. */
static void *describe_once(void *server)
{
    static const char model[] = "{\"fingerprint\": \"00000000000000ab\", \"output_names\": "
                                "[\"no\", \"yes\"], \"max_texts\": 8}";
    char request[4096];
    const int client = accept(*(int *)server, nullptr, nullptr);
    if (read(client, request, sizeof request) > 0)
        dprintf(client, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
                strlen(model), model);
    close(client);
    return nullptr;
}

static bool cancel_after_the_start(void *reports, const char *, uint64_t, uint64_t)
{
    return ++*(int *)reports < 3;
}

static void a_question_to_a_silent_victim_can_be_cancelled(void **)
{
    int port, server = listen_on_loopback(&port);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, describe_once, &server), 0);
    char address[32];
    snprintf(address, sizeof address, "http://127.0.0.1:%d", port);
    const buckler_connection connection = {.token = "", .timeout = 30, .tries = 1};
    buckler_victim *victim;
    buckler_error err;
    assert_status(buckler_victim_open(address, nullptr, &victim, &err), BUCKLER_ERROR_USAGE,
                  "buckler_victim_connect");
    assert_done(buckler_victim_connect(address, &connection, nullptr, &victim, &err));
    pthread_join(thread, nullptr);
    assert_string_equal(buckler_victim_describe(victim)->label_names[1], "yes");

    const buckler_progress progress = {cancel_after_the_start, &(int){}};
    buckler_prediction answer;
    const double started = clock_seconds();
    assert_status(buckler_predict_watched(victim, &TEXT("a film"), (buckler_partners){}, 1,
                                          &progress, &answer, nullptr, nullptr, &err),
                  BUCKLER_ERROR_CANCELLED, "cancelled");
    assert_true(clock_seconds() - started < (double)connection.timeout);
    assert_int_equal(buckler_victim_count(victim).queries, 1);
    buckler_victim_close(victim);
    close(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_download_from_a_silent_server_can_be_cancelled),
        cmocka_unit_test(a_question_to_a_silent_victim_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
