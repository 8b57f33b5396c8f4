/* buckler_train_together with a team of threads, whose messages go through sockets. */
#include "tests/support/testing.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/numbers.h"
#include "buckler.h"

static const buckler_text texts[] = {
    {"good film", 9}, {"bad film", 8}, {"good cast", 9}, {"bad cast", 8}, {"so good", 7}};
static const int labels[] = {1, 0, 1, 0, 1};
static const char *const classes[] = {"bad", "good"};

typedef struct {
    buckler_team team;
    const char *output;
    int socket;
    size_t reports_left; /* until it cancels */
    double loss;
    buckler_status status;
    buckler_error err;
} member;

static bool transfer(int socket, bool sending, const void *sent, size_t sent_size, void *received,
                     size_t received_size)
{
    return sending
               ? sent_size == 0 || send(socket, sent, sent_size, MSG_NOSIGNAL) == (ssize_t)sent_size
               : received_size == 0 ||
                     recv(socket, received, received_size, MSG_WAITALL) == (ssize_t)received_size;
}

/* Rank 0 sends first, and rank 1 receives first. */
static bool swap(void *context, size_t to, const void *sent, size_t sent_size, size_t from,
                 void *received, size_t received_size)
{
    const int socket = ((const member *)context)->socket;
    return transfer(socket, to == 1, sent, sent_size, received, received_size) &&
           transfer(socket, from == 0, sent, sent_size, received, received_size);
}

static bool report(void *context, const char *, uint64_t, uint64_t)
{
    return ((member *)context)->reports_left-- > 0;
}

static void keep_loss(void *context, const buckler_epoch *epoch)
{
    ((member *)context)->loss = epoch->loss;
}

static void *take_part(void *context)
{
    member *m = context;
    buckler_training job = buckler_training_defaults("lstm", false);
    job.output = m->output;
    job.training = (buckler_examples){texts, labels, COUNT_OF(texts)};
    job.class_names = classes;
    job.classes = COUNT_OF(classes);
    job.epochs = 2;
    job.progress = (buckler_progress){report, m};
    job.on_epoch = keep_loss;
    m->status = buckler_train_together(&job, &m->team, &(buckler_options){.threads = 1}, &m->err);
    if (m->team.size == 2)
        close(m->socket);
    return nullptr;
}

static void train_pair(member pair[2], const char *output, size_t second_reports)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    for (size_t i = 0; i < 2; i++)
        pair[i] = (member){{i, 2, swap, &pair[i]},
                           i == 0 ? output : nullptr,
                           sockets[i],
                           .reports_left = i == 0 ? SIZE_MAX : second_reports};
    pthread_t second;
    assert_int_equal(pthread_create(&second, nullptr, take_part, &pair[1]), 0);
    take_part(&pair[0]);
    pthread_join(second, nullptr);
}

static void any_rank_stops_all_and_they_resume_to_the_loss_of_one(void **)
{
    member alone = {{.size = 1}, scratch_path("alone"), .reports_left = SIZE_MAX}, pair[2];
    take_part(&alone);
    assert_int_equal(alone.status, BUCKLER_OK);

    train_pair(pair, scratch_path("pair"), 2);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(pair[i].status, BUCKLER_ERROR_CANCELLED);
    train_pair(pair, scratch_path("pair"), SIZE_MAX);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(pair[i].status, BUCKLER_OK);
        assert_float_equal(pair[i].loss, alone.loss, 1e-6);
    }
}

static void a_failure_of_one_fails_the_other(void **)
{
    member pair[2];
    train_pair(pair, scratch_file("a file", str_of("")), SIZE_MAX);
    assert_contains(pair[0].err.message, "a file");
    assert_contains(pair[1].err.message, "rank 1 lost touch");
}

static void a_rank_outside_its_team_is_refused(void **)
{
    member stray = {.team = {3, 3, swap, nullptr}};
    take_part(&stray);
    assert_int_equal(stray.status, BUCKLER_ERROR_USAGE);
    assert_contains(stray.err.message, "rank 3 of 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_rank_stops_all_and_they_resume_to_the_loss_of_one),
        cmocka_unit_test(a_failure_of_one_fails_the_other),
        cmocka_unit_test(a_rank_outside_its_team_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
