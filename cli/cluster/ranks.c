#include "cli/cluster/ranks.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "cli/interrupt.h"
#include "cli/terminal.h"

static struct {
    const transport *mpi; /* nullptr without other ranks */
    int number, count;
} ranks = {.count = 1};

int rank_count(void)
{
    return ranks.count;
}

int rank_number(void)
{
    return ranks.number;
}

/* ---- Joining ---- */

static int read_number(const char *variable)
{
    return (int)strtol(getenv(variable) ?: "0", nullptr, 10);
}

/* What Open MPI's mpirun, MPICH's and Slurm's srun tell their processes. The first come first, as
 * they may run inside the last. */
static void ask_launcher(int *number, int *count)
{
    static const struct {
        const char *count, *number;
    } variables[] = {
        {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
        {"PMI_SIZE", "PMI_RANK"},
        {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
    };
    *number = *count = 0;
    for (size_t i = 0; *count == 0 && i < COUNT_OF(variables); i++) {
        *count = read_number(variables[i].count);
        *number = read_number(variables[i].number);
    }
}

/* It lies beside the program where that was built, and in ../lib/buckler once it is installed. */
static const transport *load_module(error *err)
{
    static const char *const places[] = {"", "../lib/buckler/"};
    char folder[PATH_MAX] = "", path[2 * PATH_MAX];
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) > 0)
        *basename(folder) = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        snprintf(path, sizeof path, "%s%s" TRANSPORT_MODULE, folder, places[i]);
        if (access(path, F_OK) != 0)
            continue;
        void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* for MPI's own plug-ins */
        const transport *mpi = module ? dlsym(module, TRANSPORT_SYMBOL) : nullptr;
        if (!mpi)
            error_set(err, ERROR_UNSUPPORTED, "MPI cannot be loaded: %s", dlerror());
        return mpi;
    }
    error_set(err, ERROR_UNSUPPORTED,
              "this Buckler was built without MPI, and has no " TRANSPORT_MODULE
              ": install MPI's headers (Debian's package is libopenmpi-dev) and run make again, "
              "or use --shard");
    return nullptr;
}

bool ranks_join(error *err)
{
    int number, count;
    ask_launcher(&number, &count);
    if (getenv("OMPI_COMM_WORLD_SIZE")) /* its terminal stands for whatever mpirun writes to */
        setenv("NO_COLOR", "1", false);
    if (count <= 1 || strcmp(getenv("BUCKLER_MPI") ?: "", "off") == 0)
        return true;

    if (!(ranks.mpi = load_module(err))) {
        if (number > 0) /* if rank 0 says the same, the launcher ends this one meanwhile */
            sleep(3);
        return false;
    }
    setenv("BUCKLER_MPI", "off", true);                /* for the commands that this one starts */
    setenv("OMPI_MCA_orte_execute_quiet", "1", false); /* our message says why the run ends */
    ranks.mpi->start(&ranks.number, &ranks.count);
    if (ranks.count != count)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "the launcher started %d ranks, but MPI found %d: use the mpirun of the MPI "
                    "that Buckler was built with, or srun --mpi=pmix",
                    count, ranks.count);
    if (!is_leader())
        hush_notes();
    return true;
}

/* ---- Waiting ---- */

static void take(envelope from, buffer *bytes)
{
    error err;
    bytes->count = 0;
    if (!array_reserve(bytes, (size_t)from.size + 1, &err))
        ranks_abort(&err);
    ranks.mpi->receive(from, bytes->items);
    bytes->count = (size_t)from.size;
}

static bool leader_has_left(void)
{
    return !is_leader() && ranks.mpi->has_come(&(envelope){0, TOPIC_FAREWELL, 0});
}

/* MPI's own waits spin. This one sleeps for a hundredth of what it has waited so far, which leaves
 * the core to others and delays no one by much. Data comes in a quick stream that any sleep would
 * slow, so for that it stays awake at first. */
void rank_idle(topic awaited, double since)
{
    static constexpr double shortest_nap = 20e-6;
    static constexpr double longest_nap = 0.02;
    envelope from = {ANY_RANK, TOPIC_FAILURE, 0};
    if (is_leader() && ranks.mpi->has_come(&from)) {
        error err;
        ranks.mpi->receive(from, &err);
        error_locate(&err, "rank %d", from.rank);
        ranks_abort(&err);
    }
    const double nap = fmin((clock_seconds() - since) / 100, longest_nap);
    if (awaited == TOPIC_DATA && nap < shortest_nap)
        sched_yield();
    else
        usleep((useconds_t)(1e6 * fmax(nap, shortest_nap)));
}

/* ---- Messages ---- */

static void begin_sending(int to, topic about, const void *bytes, size_t size)
{
    if (size > INT_MAX)
        ranks_abort(&(error){ERROR_UNSUPPORTED, "a message between ranks is over 2 GiB"});
    ranks.mpi->begin_sending((envelope){to, (int)about, (int)size}, bytes);
}

static void finish_sending(topic about)
{
    for (const double since = clock_seconds(); !ranks.mpi->has_gone();)
        rank_idle(about, since);
}

void rank_send(int to, topic about, str bytes)
{
    begin_sending(to, about, bytes.data, bytes.size);
    finish_sending(about);
}

static bool await(envelope *from)
{
    for (const double since = clock_seconds(); !ranks.mpi->has_come(from);
         rank_idle((topic)from->tag, since))
        if (leader_has_left())
            return ranks.mpi->has_come(from); /* it may have come just before */
    return true;
}

bool rank_receive(int from, topic about, buffer *bytes)
{
    envelope found = {from, (int)about, 0};
    if (!await(&found))
        return false;
    take(found, bytes);
    return true;
}

int rank_poll(topic about, buffer *bytes)
{
    envelope found = {ANY_RANK, (int)about, 0};
    if (ranks.mpi->has_come(&found))
        take(found, bytes);
    return found.rank;
}

static bool swap(void *, size_t to, const void *sent, size_t sent_size, size_t from, void *received,
                 size_t received_size)
{
    if (sent_size > 0)
        begin_sending((int)to, TOPIC_DATA, sent, sent_size);
    envelope found = {(int)from, TOPIC_DATA, 0};
    if (received_size > 0) {
        if (!await(&found) || (size_t)found.size != received_size)
            ranks_abort(&(error){ERROR_IO, "the ranks are out of step"});
        ranks.mpi->receive(found, received);
    }
    if (sent_size > 0)
        finish_sending(TOPIC_DATA);
    return true;
}

buckler_team ranks_as_team(void)
{
    return (buckler_team){(size_t)ranks.number, (size_t)ranks.count, swap, nullptr};
}

/* ---- Leaving ---- */

static void await_farewell(void)
{
    buffer nothing = {};
    rank_receive(0, TOPIC_FAREWELL, &nothing);
    array_free(&nothing);
}

/* It returns only if the leader had left already, and so can tell nothing. */
void ranks_hand_over(const error *err)
{
    if (is_leader())
        return;
    begin_sending(0, TOPIC_FAILURE, err, sizeof *err);
    await_farewell();
}

void ranks_leave(int status)
{
    if (!ranks.mpi)
        return;
    if (status != EXIT_SUCCESS)
        ranks.mpi->abort(status);
    for (int other = 1; is_leader() && other < ranks.count; other++)
        rank_send(other, TOPIC_FAREWELL, str_of(""));
    if (!is_leader())
        await_farewell();
    ranks.mpi->stop();
}

void ranks_abort(const error *err)
{
    ranks_hand_over(err);
    partial_abandon();
    complain(err);
    ranks_leave(EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}
